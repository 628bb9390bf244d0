package agents

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"bcode/actors/kit/lazy"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/secrets"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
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

// folder is one in which a CLI keeps its login and settings. In a box it is a copy, so
// that a refreshed login is passed back and changed settings or hooks are not.
type folder struct {
	// variable moves it from standard, which starts at the home folder.
	variable, standard string
	logins, settings   []string
}

const (
	largestLogin = 1 << 20
	// Providers revoke a refresh token once it is used, so a new one must reach other runs soon.
	syncLoginEvery = 500 * time.Millisecond
)

var (
	networkVariables = strings.Fields("HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE")
	variableName     = lazy.Regexp(`\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b`)
)

// anyProvider gives the variables of a CLI that can use any model provider.
func anyProvider(own string) []string {
	return []string{own, "ANTHROPIC_*", "OPENAI_*", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENROUTER_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY", "DEEPSEEK_API_KEY"}
}

// exitStatus is a contained run's.
type exitStatus struct{ sandbox.Exit }

func (e exitStatus) Error() string { return e.String() }
func (e exitStatus) ExitCode() int { return e.Status }

// login is one file, the user's own and the box's copy.
type login struct {
	own, copy string
	// last is what both held when they were last the same.
	last []byte
}

// furnish copies the CLI's login and settings into state, and returns its variables.
func (a Agent) furnish(state *os.Root, env messages.Env) (passed messages.Env, logins []*login, err error) {
	d, names := a.driver(), slices.Clone(networkVariables)
	for _, f := range d.folders {
		own := cmp.Or(env.Get(f.variable), filepath.Join(env.Get("HOME"), f.standard))
		passed = append(passed, f.variable+"="+filepath.Join(state.Name(), f.variable))
		err = cmp.Or(err, state.MkdirAll(f.variable, 0o700))
		for _, name := range slices.Concat(f.logins, f.settings) {
			content, readErr := os.ReadFile(filepath.Join(own, name))
			inside := filepath.Join(f.variable, name)
			if err = cmp.Or(err, state.RemoveAll(inside)); readErr != nil {
				continue
			}
			err = cmp.Or(err, state.MkdirAll(filepath.Dir(inside), 0o700), state.WriteFile(inside, content, 0o600))
			if slices.Contains(f.logins, name) {
				logins = append(logins, &login{filepath.Join(own, name), inside, content})
			} else {
				// Settings may name the variable that holds their provider's key.
				names = append(names, variableName().FindAllString(string(content), -1)...)
			}
		}
	}
	if d.keyIn != nil {
		env = append(d.keyIn(env), env...)
	}
	for _, entry := range slices.Backward(secrets.Withheld(env)) {
		name, _, _ := strings.Cut(entry, "=")
		_, configured := a.Config.Env[name]
		isOwn := slices.ContainsFunc(d.variables, func(pattern string) bool { matched, _ := filepath.Match(pattern, name); return matched })
		if (configured || isOwn || slices.Contains(names, name)) && passed.Get(name) == "" {
			passed = append(passed, entry)
		}
	}
	return passed, logins, err
}

// sync passes a changed login whichever way it has changed. The box's copy may be anything by now.
func (l *login) sync(state *os.Root) {
	var copied []byte
	if info, err := state.Lstat(l.copy); err == nil && info.Mode().IsRegular() {
		if file, err := state.OpenFile(l.copy, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			copied, _ = io.ReadAll(io.LimitReader(file, largestLogin))
			file.Close()
		}
	}
	own, err := os.ReadFile(l.own)
	target, linkErr := filepath.EvalSymlinks(l.own)
	switch {
	case err != nil || linkErr != nil:
	case !bytes.Equal(own, l.last):
		if state.RemoveAll(l.copy) == nil && state.WriteFile(l.copy, own, 0o600) == nil {
			l.last = own
		}
	case !bytes.Equal(copied, l.last) && json.Valid(copied) && renameio.WriteFile(target, copied, 0o600) == nil:
		l.last = copied
	}
}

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
	synced := make(chan struct{})
	go func() {
		defer close(synced)
		for more := true; more; {
			more = wake.Sleep(syncing, syncLoginEvery)
			for _, l := range logins {
				l.sync(state)
			}
		}
		for _, f := range d.folders {
			for _, name := range slices.Concat(f.logins, f.settings) {
				_ = state.Remove(filepath.Join(f.variable, name)) // it may not be there
			}
		}
	}()
	defer func() { stop(); <-synced }()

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
	for _, name := range a.driver().hidden {
		path := filepath.Join(room.Dir, name)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			room.Mounts = append(room.Mounts, sandbox.Mount{To: path})
		} else if err == nil && info.Mode().IsRegular() {
			room.Mounts = append(room.Mounts, sandbox.Mount{From: os.DevNull, To: path})
		}
	}
	return room
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
