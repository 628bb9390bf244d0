package gate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
)

// slot is two copies of a repository and a build cache, kept between runs so that
// git and the compilers redo only what differs. One run at a time holds it.
//
// Only the base, when it is the user's own history, writes to the lasting cache. All
// else writes to a layer over it, which goes with the run.
type slot struct {
	dir  string
	lock *flock.Flock
	// candidate always holds the change. other holds the base, and each tree made from it.
	candidate, other *worktree
}

// SlotsOf is the folder of a repository's slots.
func SlotsOf(host sandbox.Host, repo string) string {
	// A container's compilers are not the host's.
	return filepath.Join(host.Home.Cache(), "gate", fmt.Sprintf("%.8x", sha256.Sum256([]byte(git.Main(repo)+"\x00"+host.Kind()))))
}

func takeSlot(host sandbox.Host, repo string) (*slot, error) {
	for n := 0; ; n++ {
		s := &slot{dir: filepath.Join(SlotsOf(host, repo), fmt.Sprint(n))}
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, err
		}
		s.lock = flock.New(filepath.Join(s.dir, "lock"))
		if free, err := s.lock.TryLock(); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		s.candidate, s.other = &worktree{dir: filepath.Join(s.dir, "candidate")}, &worktree{dir: filepath.Join(s.dir, "other")}
		// After a run that was cut short, the copies may be in any state.
		if _, err := os.Stat(s.busyMark()); err == nil {
			if err := s.discard(s.candidate.dir, s.other.dir, s.objects()); err != nil {
				return nil, errors.Join(err, s.lock.Unlock())
			}
		}
		alternates := filepath.Join(s.objects(), "info/alternates")
		err := cmp.Or(s.discard(filepath.Join(s.dir, "index.lock")), os.WriteFile(s.busyMark(), nil, 0o600), os.MkdirAll(filepath.Dir(alternates), 0o700),
			os.WriteFile(alternates, []byte(filepath.Join(git.CommonDir(repo), "objects")+"\n"), 0o600))
		if err != nil {
			return nil, errors.Join(err, s.lock.Unlock())
		}
		return s, nil
	}
}

func (s *slot) objects() string  { return filepath.Join(s.dir, "objects") }
func (s *slot) busyMark() string { return filepath.Join(s.dir, "busy") }
func (s *slot) lasting() string  { return filepath.Join(s.dir, "cache") }

func (s *slot) discard(folders ...string) (err error) {
	for _, folder := range folders {
		err = cmp.Or(err, sandbox.RemoveAll(folder))
	}
	return err
}

func (s *slot) release(whole bool) {
	if s.discard(s.candidate.layer(), s.other.layer(), s.objects()) == nil && whole {
		_ = os.Remove(s.busyMark()) // if it stays, the next run makes the copies afresh
	}
	_ = s.lock.Unlock() // closing a file
}
