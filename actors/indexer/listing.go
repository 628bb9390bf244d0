package indexer

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bcode/actors/kit/git"
	"bcode/actors/kit/graph/files"
)

// stamp sums up what the file system says of a path.
type stamp uint64

const (
	// unsure is the stamp of what changed so lately that it could change again within one tick of the clock.
	unsure stamp = iota
	absent
)

func (s stamp) vouchesFor(earlier stamp) bool { return s == earlier && s != unsure }

// stamper takes stamps of paths under a folder, for a look at them that began at a known time.
type stamper struct {
	folder *os.File
	began  time.Time
}

func (s stamper) all(names []string) []stamp {
	const batch = 512
	stamps, folder := make([]stamp, len(names)), int(s.folder.Fd())
	share := max(batch, len(names)/runtime.GOMAXPROCS(0)+1)
	var workers sync.WaitGroup
	for first := 0; first < len(names); first += share {
		workers.Go(func() {
			for i := first; i < min(first+share, len(names)); i++ {
				stamps[i] = s.of(folder, names[i])
			}
		})
	}
	workers.Wait()
	return stamps
}

func (s stamper) of(folder int, name string) stamp {
	var info unix.Stat_t
	if unix.Fstatat(folder, name, &info, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return absent
	}
	tick := 20 * time.Millisecond
	if info.Ctim.Nsec == 0 {
		tick = 2 * time.Second // a file system that keeps whole seconds
	}
	if info.Ctim.Nano() > s.began.Add(-tick).UnixNano() {
		return unsure
	}
	sum := info.Ino
	for _, part := range [...]int64{info.Size, info.Mtim.Nano(), info.Ctim.Nano()} {
		sum = (sum<<29 | sum>>35 ^ uint64(part)) * 0x9e3779b97f4a7c15
	}
	return max(stamp(sum), absent+1)
}

// listing is a checkout's files, with the stamps of all that could change which they are.
// While those hold, git need not be asked, which would take longer than a query.
type listing struct {
	names, watched []string
	stamps         []stamp
}

func (l listing) isStale(at stamper) bool {
	return l.watched == nil || !slices.EqualFunc(at.all(l.watched), l.stamps, stamp.vouchesFor)
}

func list(ctx context.Context, g git.Git, root string, at stamper) (l listing, err error) {
	if l.names, err = files.List(ctx, g, root); err != nil {
		return l, err
	}
	folders := map[string]bool{".": true}
	for _, name := range l.names {
		for folder := path.Dir(strings.TrimSuffix(name, "/")); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	// A folder with no listed file may get one, unless it is ignored.
	for level := slices.Collect(maps.Keys(folders)); len(level) > 0 && len(folders) < files.MaxFiles; {
		var bare []string
		for _, folder := range level {
			entries, _ := os.ReadDir(filepath.Join(root, folder)) // git could list nothing in it either
			if folder != "." && slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == ".git" }) {
				continue
			}
			for _, e := range entries {
				if e.Name() == ".gitignore" {
					l.watched = append(l.watched, path.Join(folder, e.Name()))
				} else if e.IsDir() && e.Name() != ".git" && !folders[path.Join(folder, e.Name())] {
					bare = append(bare, path.Join(folder, e.Name()))
				}
			}
		}
		level = unignored(ctx, g, root, bare)
		for _, folder := range level {
			folders[folder] = true
		}
	}
	l.watched = append(slices.AppendSeq(l.watched, maps.Keys(folders)), git.IndexFile(root), filepath.Join(git.CommonDir(root), "info/exclude"))
	slices.Sort(l.watched)
	l.stamps = at.all(l.watched)
	return l, ctx.Err()
}

func unignored(ctx context.Context, g git.Git, root string, folders []string) []string {
	if len(folders) == 0 {
		return nil
	}
	// The dot keeps a name from being read as a pattern. git fails if none is ignored.
	out, _ := g.Feed(ctx, root, "./"+strings.Join(folders, "\x00./")+"\x00", "check-ignore", "-z", "--stdin", "--no-index")
	ignored := slices.Sorted(slices.Values(git.Names(out)))
	return slices.DeleteFunc(folders, func(folder string) bool {
		_, found := slices.BinarySearch(ignored, "./"+folder)
		return found
	})
}
