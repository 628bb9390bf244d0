package agents

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/proc"
)

// fence keeps a run from changing the checkout or running what it names. It
// returns the sandbox to put before the command, or moves the run to a copy.
func (a Agent) fence(ctx context.Context, in *invocation) (sandbox []string, err error) {
	d := a.driver()
	if sandbox, err = Bubblewrap(ctx, a.Runner, a.Env, d.nests); err == nil {
		mounts, err := d.mounts(in, a.Home)
		return slices.Concat(sandbox, mounts, []string{"--chdir", in.dir, "--"}), err
	}
	if d.safeInPlace {
		return nil, nil
	}
	if in.edit {
		// Its edits must land in the worktree, so a copy will not do.
		for _, name := range d.hidden {
			if _, err := os.Lstat(filepath.Join(in.dir, name)); err == nil {
				return nil, messages.Fail(messages.Rejected, "%s could run commands from the worktree's %s, which only bubblewrap can hide: install it, or ask another agent", a.Name, name)
			}
		}
		return nil, nil
	}
	checkout := in.dir
	in.dir = filepath.Join(in.scratch, "checkout", filepath.Base(checkout))
	return nil, git.Git{Runner: a.Runner, Env: a.Env}.Copy(ctx, checkout, in.dir, d.hidden)
}

// Bubblewrap returns the start of a command line that gives a pid namespace and
// otherwise the machine as it is. It tries it first, since a kernel may forbid it.
func Bubblewrap(ctx context.Context, runner *proc.Runner, env messages.Env, nested bool) ([]string, error) {
	spec, err := proc.Command([]string{"bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"}, "/", env)
	if err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		// Root keeps its other rights, but may not undo the mounts.
		spec.Argv = append(spec.Argv, "--cap-add", "ALL", "--cap-drop", "CAP_SYS_ADMIN")
	}
	sandbox := slices.Clip(spec.Argv)
	if nested {
		spec.Argv = append(spec.Argv, spec.Path, "--unshare-user", "--unshare-net", "--dev-bind", "/", "/")
	}
	spec.Argv, spec.Wrapper = append(spec.Argv, spec.Path, "--version"), true
	_, err = runner.Output(ctx, spec)
	return sandbox, err
}

// mounts makes the repository read-only and hides the files that the CLI would obey.
// It hides bcode's state too, since the daemon's socket would run commands outside.
func (d driver) mounts(in *invocation, own paths.Paths) (args []string, err error) {
	state, stateErr := filepath.EvalSymlinks(own.State)
	scratch, scratchErr := filepath.EvalSymlinks(in.scratch)
	if err := cmp.Or(stateErr, scratchErr); err != nil {
		return nil, err
	}
	for _, dir := range slices.Compact([]string{git.Main(in.dir), in.dir}) {
		args = append(args, "--ro-bind", dir, dir)
	}
	if in.edit {
		// Its .git file stays as it is, since bcode's own git follows that.
		pointer := filepath.Join(in.dir, ".git")
		args = append(args, "--bind", in.dir, in.dir, "--ro-bind", pointer, pointer)
	}
	// A checkout may hold the home folder, as one of dotfiles does.
	home, _ := filepath.EvalSymlinks(in.env.Get("HOME"))
	for _, name := range d.state {
		if path, err := filepath.EvalSymlinks(filepath.Join(home, name)); err == nil && strings.HasPrefix(path, in.dir+"/") {
			args = append(args, "--bind", path, path)
		}
	}
	socket := filepath.Join(state, filepath.Base(own.AgentSocket()))
	args = append(args, "--tmpfs", state, "--bind", scratch, scratch, "--bind-try", socket, socket, "--remount-ro", state)
	if home == in.dir {
		return args, nil // its dot files are the user's own settings
	}

	empty := filepath.Join(in.scratch, "empty")
	for path, isFolder := range d.hiddenIn(in.dir) {
		if isFolder {
			args = append(args, "--tmpfs", path)
		} else {
			args = append(args, "--ro-bind", empty, path)
		}
	}
	return args, os.WriteFile(empty, nil, 0o600)
}

// hiddenIn maps the place of each of the CLI's settings in dir, past any link, to whether it is a folder.
func (d driver) hiddenIn(dir string) map[string]bool {
	places := map[string]bool{}
	for _, name := range d.hidden {
		path, _ := filepath.EvalSymlinks(filepath.Join(dir, name))
		if info, err := os.Stat(path); err == nil {
			places[path] = info.IsDir()
		}
	}
	return places
}
