package gate

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"bcode/actors/kit/sandbox"
	"bcode/store/paths"
)

// WarmCache is what the base of a repository has built in earlier runs, for other commands to put a layer over.
func WarmCache(host sandbox.Host, repo string) string {
	return (&slot{dir: filepath.Join(SlotsOf(host, repo), "0")}).lasting()
}

// Prune deletes what the cache holds for a repository that has not been used for two weeks,
// and the scratch folders that a killed command has left.
func Prune(home paths.Paths) (err error) {
	const day = 24 * time.Hour
	olderThan := func(age time.Duration, pattern string) []string {
		names, _ := fs.Glob(os.DirFS(home.Cache()), pattern) // the pattern is ours
		return slices.DeleteFunc(names, func(name string) bool {
			info, err := os.Stat(filepath.Join(home.Cache(), name))
			return err != nil || time.Since(info.ModTime()) < age
		})
	}
	for _, name := range slices.Concat(olderThan(day, "tmp/*"), olderThan(14*day, "index/*"), olderThan(14*day, "servers/*")) {
		err = cmp.Or(err, sandbox.RemoveAll(filepath.Join(home.Cache(), name)))
	}
	for _, name := range olderThan(14*day, "gate/*/*") {
		// The lock's own file stays, since another process may have it open.
		s := slot{dir: filepath.Join(home.Cache(), name)}
		lock := flock.New(filepath.Join(s.dir, "lock"))
		if free, _ := lock.TryLock(); free {
			err = cmp.Or(err, s.discard(filepath.Join(s.dir, "candidate"), filepath.Join(s.dir, "other"), s.lasting(), s.objects()), lock.Unlock())
		}
	}
	return err
}
