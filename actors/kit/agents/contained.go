package agents

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/supervisors/proc"
)

// Box is a sandbox for a run. The agent gets its own login and the network, and nothing else of the user's.
type Box struct {
	Sandbox sandbox.Runner
	Room    sandbox.Room
	// Dir is where it starts, from the top of the room's tree.
	Dir string
	// State is a folder for the CLI's own files, which lasts as long as its conversations should.
	State string
}

// exitStatus is a contained run's.
type exitStatus struct{ sandbox.Exit }

func (e exitStatus) Error() string { return e.String() }
func (e exitStatus) ExitCode() int { return e.Status }

func (a Agent) runContained(ctx context.Context, task Task, spec proc.Spec, in *invocation, t *transcript) error {
	box, d := task.Box, t.driver
	if err := os.MkdirAll(box.State, 0o700); err != nil {
		return cannotPrepare(err)
	}
	state, err := os.OpenRoot(box.State)
	if err != nil {
		return cannotPrepare(err)
	}
	defer state.Close()
	var logins []*login
	in.env, logins, err = a.furnish(state, spec.Env)
	in.contained, in.scratch = true, filepath.Join(box.State, "scratch")
	// What the last run left there may be a link that leads out.
	if err = cmp.Or(err, state.RemoveAll("scratch"), state.Mkdir("scratch", 0o700)); err == nil && !a.Custom() {
		err = d.invoke(in)
	}
	if err != nil {
		return cannotPrepare(err)
	}

	syncing, stop := context.WithCancel(ctx)
	var synced sync.WaitGroup
	synced.Go(func() { d.keepInSync(syncing, state, logins) })
	defer func() { stop(); synced.Wait() }()

	argv := slices.Concat(spec.Argv, in.args, a.Config.Args)
	exit, err := box.Sandbox.Run(ctx, a.room(box, spec, in), sandbox.Command{
		Argv: argv, Dir: box.Dir, Env: in.env, Stdin: in.prompt, Stdout: &t.stdout, Stderr: &t.stderr, Grace: a.Grace, Started: task.Started,
	})
	failure, _ := errors.AsType[*messages.Failure](err)
	t.Killed = ctx.Err() == nil && (exit == sandbox.Exit{Status: sandbox.Killed} || (failure != nil && failure.Class == messages.Crash))
	switch {
	case err != nil || exit.OK():
		return err
	case exit.Status == sandbox.NotFound && !t.sawEvent && strings.Contains(t.lastError.String(), spec.Path):
		return messages.Fail(messages.MissingDependency, "%s cannot start in the sandbox: %s", a.Name, &t.lastError).WithHint("show it what it needs with sandbox.read_only")
	}
	return exitStatus{exit}
}

func (a Agent) room(box *Box, spec proc.Spec, in *invocation) sandbox.Room {
	room := box.Room
	room.Network, room.Mounts = true, append(slices.Clip(room.Mounts), sandbox.Mount{From: box.State, To: box.State, Writable: true})
	// A script that an interpreter is given, and the certificates of a proxy, are needed as a program is.
	for _, path := range slices.Concat(spec.Argv[1:], []string{in.env.Get("SSL_CERT_FILE"), in.env.Get("NODE_EXTRA_CA_CERTS"), in.env.Get("REQUESTS_CA_BUNDLE")}) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && filepath.IsAbs(path) {
			room.Programs = append(room.Programs, path)
		}
	}
	for _, path := range a.Config.Login {
		if path = proc.ExpandHome(path, a.Env); exists(path) {
			room.Mounts = append(room.Mounts, sandbox.Mount{From: path, To: path, Writable: true})
		}
	}
	// The repository's own settings for the CLI would run commands that have its login and the network.
	top, _ := filepath.EvalSymlinks(room.Dir)
	for path, isFolder := range a.driver().hiddenIn(room.Dir) {
		inside, _ := filepath.Rel(top, path)
		switch place := filepath.Join(room.Dir, inside); {
		case !filepath.IsLocal(inside):
		case isFolder:
			room.Mounts = append(room.Mounts, sandbox.Mount{To: place})
		default:
			room.Mounts = append(room.Mounts, sandbox.Mount{From: os.DevNull, To: place})
		}
	}
	return room
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
