package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/proc"
)

// ownFolder is where bcode's own mounts are, inside a sandbox.
const ownFolder = "/bcode"

// enter starts the script that runs each command. A container's PATH is known only inside it.
const enter = `PATH="$BCODE_FIRST_PATH$PATH"; unset BCODE_FIRST_PATH; `

// Room is all of the user's that a command sees, beside the toolchains.
type Room struct {
	// Dir is the tree. It appears at At, if that is set.
	Dir, At  string
	ReadOnly bool
	// Checkout lends its installed dependencies, from each of Projects.
	Checkout string
	Projects []string
	Mounts   []Mount
	// Lent are more of the checkout's folders, which are shown only where the tree has nothing of its own.
	Lent []Mount
	// Programs are shown with their installations, wherever those are.
	Programs []string
	Cache    Cache
	Network  bool
	// Beside are more trees, each with its own dependencies and mounts.
	Beside []Room
}

// Cache holds what compilers keep between commands.
type Cache struct {
	// Dir is written to. Over, if set, is seen through it and cannot be changed.
	Dir, Over string
}

// Mount shows From at To, read-only unless Writable. With no From, To is an empty folder that can be written to.
type Mount struct {
	From, To string
	Writable bool

	// layer takes the writes to From, in an overlay.
	layer string
	// link is where From leads, if it is one on the way to a program. A compiler finds its parts from its real path.
	link string
	// borrowed marks dependencies that a checkout lends to the tree.
	borrowed bool
	// scratch are folders within a read-only mount that tools must write to.
	scratch []string
}

// Installed are the folders that hold a project's dependencies, and so are never part of a change.
var Installed = []string{"node_modules", ".venv", "venv"}

func (s *Sandbox) furnish(ctx context.Context, room Room, command Command) (job, error) {
	trees := append([]Room{room}, room.Beside...)
	for i, tree := range trees {
		if tree.At == "" || s.Kind == config.NoSandbox {
			trees[i].At = tree.Dir
		}
	}
	j := job{Command: command, network: room.Network}
	j.Dir = filepath.Join(trees[0].At, command.Dir)
	j.mounts = []Mount{{To: "/tmp"}, {To: "/var/tmp"}, {To: s.env.Get("HOME")}}

	shown, first := slices.Clone(s.tools), ""
	if s.Kind == config.Bubblewrap {
		shown = outermost(append(shown, s.installations(slices.Concat(command.Argv[:1], room.Programs))...))
	} else if filepath.IsAbs(j.Argv[0]) && s.UsesImage() && !isSystem(j.Argv[0]) {
		j.Argv = slices.Concat([]string{filepath.Base(j.Argv[0])}, j.Argv[1:]) // the image must have its own
	}
	for _, tree := range trees {
		j.mounts = slices.Concat(j.mounts, []Mount{{From: tree.Dir, To: tree.At, Writable: !tree.ReadOnly}}, tree.Mounts)
		borrowed, programs := tree.borrowed(command.Dir)
		shown, first = append(shown, borrowed...), first+programs
		for _, m := range borrowed {
			// Its interpreter need not be the one on PATH.
			if s.Kind == config.Bubblewrap && m.From == m.To && !m.borrowed {
				shown = append(shown, slices.DeleteFunc(s.installations([]string{filepath.Join(m.From, "bin/python")}), func(python Mount) bool {
					return slices.ContainsFunc(shown, func(outer Mount) bool { return within(outer.To, python.To) })
				})...)
			}
		}
	}
	if s.Kind == config.Bubblewrap {
		j.mounts = append(j.mounts, s.covers(trees, shown, j.mounts)...)
	}
	for _, m := range shown {
		free := !isMounted(j.mounts, m.To)
		for _, tree := range trees {
			if free && within(tree.At, m.To) {
				var err error
				if free, err = tree.isFree(m.To); err != nil {
					return j, err
				}
			}
		}
		if free {
			j.mounts = append(j.mounts, m)
		}
	}

	cache, err := s.cacheMount(ctx, room.Cache)
	if room.Cache.Dir != "" {
		j.mounts = append(j.mounts, cache)
	}
	slices.SortStableFunc(j.mounts, func(a, b Mount) int { return strings.Count(a.To, "/") - strings.Count(b.To, "/") })
	j.Env = slices.Concat(s.env, messages.Env{
		"GOCACHE=" + filepath.Join(cache.To, "go"), "CARGO_TARGET_DIR=" + filepath.Join(cache.To, "cargo"), "XDG_CACHE_HOME=" + filepath.Join(cache.To, "other"),
		"PYTHONPATH=" + j.Dir + ":" + filepath.Join(j.Dir, "src"), "BCODE_FIRST_PATH=" + first, "PWD=" + j.Dir,
	}, command.Env)
	return j, err
}

// covers hides what is private inside a folder that is shown, as with a repository under /usr/src.
func (s *Sandbox) covers(trees []Room, shown, made []Mount) (empty []Mount) {
	folders := s.ownFolders()
	for _, tree := range trees {
		folders = append(folders, tree.Checkout)
	}
	for _, private := range folders {
		inShown := slices.ContainsFunc(shown, func(m Mount) bool { return within(m.To, private) })
		inReadOnly := slices.ContainsFunc(trees, func(tree Room) bool { return tree.ReadOnly && within(tree.At, private) })
		if (inShown || inReadOnly || isSystem(private)) && isDir(private) && !isMounted(made, private) {
			empty = append(empty, Mount{To: private})
		}
	}
	return empty
}

// borrowed returns the checkout's dependencies, and the start of PATH for a command in dir.
func (r Room) borrowed(dir string) (mounts []Mount, first string) {
	if r.Checkout == "" {
		return nil, ""
	}
	main := git.Main(r.Checkout)
	for _, lent := range r.Lent {
		lent.To, lent.borrowed = filepath.Join(r.At, strings.TrimPrefix(lent.To, r.Checkout)), lent.From == lent.To
		mounts = append(mounts, lent)
	}
	for _, project := range slices.Compact(append([]string{"."}, r.Projects...)) {
		for _, name := range append(slices.Clip(Installed), "vendor") {
			m := Mount{From: cmp.Or(installed(r.Checkout, project, name), installed(main, project, name)), To: filepath.Join(r.At, project, name), borrowed: true}
			if m.From == "" {
				continue
			}
			programs := filepath.Join(m.To, "bin")
			if name == "node_modules" {
				m.scratch, programs = []string{".cache", ".vite", ".vite-temp"}, filepath.Join(m.To, ".bin")
			} else if name != "vendor" {
				// A virtualenv's scripts name it by its own path.
				mounts = append(mounts, Mount{From: m.From, To: m.From})
			}
			if mounts = append(mounts, m); project == "." || within(project, filepath.Clean(dir)) {
				first = programs + ":" + first
			}
		}
	}
	return mounts, first
}

// installed returns "" for what is not there. A link could come from the repository
// and lead anywhere, so it must lead to a virtualenv or to a node_modules.
func installed(checkout, project, name string) string {
	path := filepath.Join(checkout, project, name)
	resolved, _ := filepath.EvalSymlinks(path)
	if isDir(resolved) && (resolved == path || filepath.Base(resolved) == "node_modules" || exists(filepath.Join(resolved, "pyvenv.cfg"))) {
		return resolved
	}
	return ""
}

// isFree is false for a place in the tree at which it has files of its own. A link on
// the way there is an error, since the mount would follow it.
func (r Room) isFree(place string) (bool, error) {
	inside, _ := filepath.Rel(r.At, place)
	path := r.Dir
	for part := range strings.SplitSeq(inside, "/") {
		path = filepath.Join(path, part)
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return !r.ReadOnly, nil
		} else if err != nil || !info.IsDir() {
			return false, messages.Fail(messages.Rejected, "%s is to hold installed files, and the tree has a file or a link there", inside)
		}
	}
	entries, err := os.ReadDir(path)
	return len(entries) == 0, err
}

func (s *Sandbox) cacheMount(ctx context.Context, cache Cache) (Mount, error) {
	m := Mount{From: filepath.Join(cache.Dir, "files"), To: ownFolder + "/cache", Writable: true}
	if cache.Dir == "" {
		return Mount{To: "/tmp/cache"}, nil
	} else if s.Kind == config.NoSandbox {
		m.To = m.From
	}
	under := filepath.Join(cache.Over, "files")
	// An overlay syncs its whole disk as it ends, which an empty cache is not worth.
	kept, _ := os.ReadDir(under)
	layered := cache.Over != "" && len(kept) > 0
	if layered && s.overlays {
		m.From, m.layer = under, cache.Dir
		return m, cmp.Or(os.MkdirAll(filepath.Join(m.layer, "files"), 0o700), os.MkdirAll(filepath.Join(m.layer, "work"), 0o700))
	}
	if layered && !isDir(m.From) {
		// cargo goes by the files' times, which os.CopyFS does not keep.
		spec := proc.Spec{Path: "/bin/cp", Argv: []string{"cp", "-Rp", under, m.From}, Dir: "/"}
		if err := os.MkdirAll(cache.Dir, 0o700); err != nil {
			return m, err
		}
		_, err := s.Runner.Output(ctx, spec)
		return m, err
	}
	return m, os.MkdirAll(m.From, 0o700)
}

// RemoveAll also removes what a command has made unwritable.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second try reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// within is also true of the folder itself.
func within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isMounted(mounts []Mount, place string) bool {
	return slices.ContainsFunc(mounts, func(m Mount) bool { return m.To == place })
}
