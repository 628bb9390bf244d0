package contracts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"bcode/messages"
)

const (
	// batchBytes is how much text is read at once.
	batchBytes = 4 << 20
	// keepFor is how long a Scanner keeps what it has found in a repository that it does not read again.
	keepFor = 10 * time.Minute
)

// Found is an endpoint, with what pairing and checking it take.
type Found struct {
	messages.ServiceEndpoint
	// Tentative is true of what is an endpoint only if a definition bears it out.
	Tentative bool
	// Aliases are the other names by which a dependent may know it.
	Aliases []string
	// Stubs is the Go import path of the generated code that it uses or defines.
	Stubs string
	// Code changes with the code around it: its function in Go, and else its file.
	Code uint32
	// LastLine is where a Go handler ends.
	LastLine int
}

// unit is the files that are read together: a Go package, or any other one file.
type unit struct {
	files []File
	size  int64
	found []Found
	// unsettled is true if the versions of its files do not vouch for found.
	unsettled bool
}

type unitKey [sha256.Size]byte

func (u *unit) key() unitKey {
	sum := sha256.New()
	for _, f := range u.files {
		_, _ = io.WriteString(sum, f.Name+"\x00"+f.Version+"\x00")
	}
	return unitKey(sum.Sum(nil))
}

// Scanner reads again only what has changed since it last read a repository. Its zero value is ready for use by several goroutines.
type Scanner struct {
	mu    sync.Mutex
	known map[string]*memory
}

// memory is what was last found in one checkout.
type memory struct {
	units  map[unitKey][]Found
	expiry *time.Timer
}

// Scan finds the endpoints in a tree, or in those of its files that only accepts.
func (s *Scanner) Scan(ctx context.Context, t *Tree, only func(name string) bool) ([]Found, error) {
	units, known := unitsOf(t, only), s.recall(t.Root)
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	var batch []*unit
	var size int64
	for i, u := range units {
		var cached bool
		if u.found, cached = known[u.key()]; !cached {
			batch, size = append(batch, u), size+u.size
		}
		if full := batch; len(full) > 0 && (size > batchBytes || i == len(units)-1) {
			workers.Go(func() error { return extractAll(ctx, t, full) })
			batch, size = nil, 0
		}
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	var all []Found
	known = make(map[unitKey][]Found, len(units))
	for _, u := range units {
		if all = append(all, u.found...); !u.unsettled {
			known[u.key()] = u.found
		}
	}
	s.remember(t.Root, known)
	for i := range all {
		all[i].Repo, all[i].Commit = t.Repo, t.Commit
	}
	sortByPlace(all)
	return all, nil
}

func sortByPlace(all []Found) {
	slices.SortStableFunc(all, func(a, b Found) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
}

func (s *Scanner) recall(root string) map[unitKey][]Found {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.known[root], &memory{}).units
}

func (s *Scanner) remember(root string, units map[unitKey][]Found) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[string]*memory{}
	} else if earlier := s.known[root]; earlier != nil {
		earlier.expiry.Stop()
	}
	s.known[root] = &memory{units, time.AfterFunc(keepFor, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.known, root)
	})}
}

// Forget gives back the memory.
func (s *Scanner) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.known {
		m.expiry.Stop()
	}
	s.known = nil
}

func unitsOf(t *Tree, only func(string) bool) (units []*unit) {
	packages, paths := map[string]*unit{}, pathRules{}
	for _, f := range t.Files {
		if (only != nil && !only(f.Name)) || !paths.reads(f.Name) {
			continue
		}
		u := packages[path.Dir(f.Name)]
		if isGo := formatOf(f.Name) == goFormat; u == nil || !isGo {
			u = &unit{}
			if units = append(units, u); isGo {
				packages[path.Dir(f.Name)] = u
			}
		}
		u.files, u.size, u.unsettled = append(u.files, f), u.size+min(f.Size, MaxFile), u.unsettled || f.Version == ""
	}
	return units
}

// extractAll survives a panic of a parser, which here would end the daemon at each scan.
func extractAll(ctx context.Context, t *Tree, units []*unit) (err error) {
	var reading string
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: cannot read %s in %s: %v", reading, t.Repo, cause)
		}
	}()
	var files []File
	for _, u := range units {
		files = append(files, u.files...)
	}
	texts, err := t.Texts(ctx, files)
	for _, u := range units {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			break
		}
		reading = u.files[0].Name
		u.found = extract(u.files, texts[:len(u.files)], func(name string) (string, error) {
			u.unsettled = true // it now depends on a file that its key does not cover
			return t.Read(ctx, name)
		})
		texts = texts[len(u.files):]
	}
	return err
}
