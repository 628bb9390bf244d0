// Package legacy takes over a state folder of agentcodehandoff. It only reads the
// folder, and adds only what the store lacks, so it can be run again.
package legacy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store"
)

// maxDamaged bounds the report on a file that is not an inbox at all.
const maxDamaged = 1000

type importer struct {
	dir string
	// repo is where requests and claims belong, which the old files do not say. It may be empty.
	repo   string
	store  *store.Store
	report messages.ImportReport
}

// Import reads dir. Without a repo, it takes the one that dir's sessions and profiles name.
func Import(ctx context.Context, st *store.Store, dir, repo string) (messages.ImportReport, error) {
	im := &importer{dir: dir, repo: repo, store: st, report: messages.ImportReport{Damaged: []string{}}}
	if !slices.ContainsFunc([]string{"inbox.jsonl", "claims.json", "sessions.json"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	}) {
		return im.report, fmt.Errorf("cannot import %s: it has no inbox.jsonl, claims.json or sessions.json", dir)
	}
	sessions, profiles := readList[oldSession](im, "sessions.json"), im.readProfiles()
	var named []string
	for _, session := range sessions {
		named = append(named, session.RepoRoot)
	}
	for _, profile := range profiles {
		named = append(named, profile.Repo)
	}
	slices.Sort(named)
	if named = slices.Compact(named); repo == "" && len(named) == 1 && filepath.IsAbs(named[0]) {
		im.repo, _ = git.Root(named[0])
	}
	err := cmp.Or(im.importInbox(ctx), im.importClaims(), im.importSessions(sessions), im.importSettings(profiles))
	return im.report, err
}

func (im *importer) damaged(file string, line int, cause error) {
	if len(im.report.Damaged) < maxDamaged {
		im.report.Damaged = append(im.report.Damaged, fmt.Sprintf("%s:%d: %s", file, line, messages.Brief(cause.Error(), 200)))
	} else if len(im.report.Damaged) == maxDamaged {
		im.report.Damaged = append(im.report.Damaged, "and more")
	}
}

// add commits one record, unless a look-up of it gave no NotFound error.
func (im *importer) add(lookUpErr error, count *int, put func(store.Batch)) error {
	if messages.KindOf(lookUpErr) != messages.NotFound {
		im.report.Unchanged++
		return lookUpErr
	}
	batch := store.Batch{}
	put(batch)
	*count++
	return im.store.Commit(batch)
}

// idFrom names a record that has no usable id by its content.
func idFrom(kind, id string, content ...string) string {
	if messages.CheckLabel("id", id) == nil {
		return id
	}
	return fmt.Sprintf("%s-%.7x", kind, sha256.Sum256([]byte(strings.Join(content, "\x00"))))
}

// stamp is a time as the old tool wrote it. One that cannot be read is zero.
type stamp struct{ time.Time }

func (s *stamp) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		// These are the forms of ISO 8601 that the old tool reads too.
		text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
		for _, zone := range []string{"Z07:00", "Z0700", ""} {
			if at, err := time.Parse("2006-01-02T15:04:05"+zone, text); err == nil && storable(at) {
				s.Time = at.UTC()
				break
			}
		}
	}
	return nil
}

// storable is false of a time that its zone takes beyond the years that JSON can hold.
func storable(at time.Time) bool {
	_, err := at.UTC().MarshalJSON()
	return err == nil
}

// number orders a record among ours, which are numbered by their time too.
func (s stamp) number() int64 { return max(1, min(s.UnixMicro(), time.Now().UnixMicro())) }
