// Package agents drives coding-agent CLIs: it starts a run, fences it, and turns
// what the CLI prints into a reply or a classified failure.
package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store/config"
	"bcode/store/paths"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

// driver is all that is particular to one CLI.
type driver struct {
	// invoke sets the arguments of a run.
	invoke func(*invocation) error
	// The readers get each line, and then the exit status. Any may be nil.
	stdout, stderr func(t *transcript, line string)
	exit           func(t *transcript, status int)

	// safeInPlace is true if invoke alone keeps the CLI from changing the checkout
	// and from running what the repository names.
	safeInPlace bool
	// nests is true if the CLI builds a sandbox of its own, which must work inside ours.
	nests bool
	// resumes is true if the CLI can continue a conversation.
	resumes bool
	// hidden are the repository's top-level files from which the CLI would run commands.
	hidden []string
	// state is what the CLI must write, relative to the home folder.
	state []string

	// folders and variables, given as globs, are all of the user's that it gets in a Box.
	folders   []folder
	variables []string
	// keyIn, if set, gives the variable for a key that the CLI keeps among things that must stay private.
	keyIn func(env messages.Env) messages.Env

	// loggedOut, if set, reads the output of loginCheck.
	loginCheck     []string
	loggedOut      func(output string) bool
	login, install string
}

func driverFor(name string) driver {
	return map[string]func() driver{
		"claude": claude, "codex": codex, "gemini": gemini, "hermes": hermes, "openclaw": openclaw, "opencode": opencode,
	}[name]()
}

// invocation is a run being put together.
type invocation struct {
	prompt string // goes to stdin
	// edit allows changes to dir, and resume is the conversation to continue.
	edit   bool
	resume string
	// contained is true in a Box, which is fence enough for the CLI to run commands.
	contained bool
	// team is the command line of bcode's MCP server, for a CLI that takes one.
	team []string
	// local is set if the CLI is to use the local model.
	local   *localModel
	dir     string
	scratch string // a folder that lasts as long as the run
	timeout time.Duration
	args    []string
	env     messages.Env
}

// byReach picks a flag's value for a run that may only read, may edit, or may run commands too.
func (in *invocation) byReach(read, edit, run string) string {
	switch {
	case in.edit && in.contained:
		return run
	case in.edit:
		return edit
	}
	return read
}

// resumeWith adds the flag that continues a conversation, if there is one to continue.
func (in *invocation) resumeWith(flag string) {
	if in.resume != "" {
		in.args = append(in.args, flag, in.resume)
	}
}

// Agent is a CLI or a custom command, as the user started it.
type Agent struct {
	Name   string
	Config config.Agent
	Env    messages.Env
	// Dir is where a relative path to the program starts.
	Dir    string
	Grace  time.Duration
	Runner *proc.Runner
	// Home is bcode's, whose state a sandboxed run does not see.
	Home   paths.Paths
	Models Models
	// Sandbox is where the built-in agent's tools act.
	Sandbox config.Sandbox
}

// Task is one run.
type Task struct {
	Prompt, Repo string
	// Files are shown to the built-in agent. The others read what they need.
	Files []string
	// Edit allows the run to change Repo, which is a session's worktree.
	Edit bool
	// Box, if set, holds the run, and Repo is then where it starts.
	Box *Box
	// Conversation is the one to continue. If the agent does not have it, the run
	// starts afresh with Recap before the prompt.
	Conversation, Recap string
	// Team is the command line of the MCP server to offer, if any.
	Team []string
	// Log gets a readable account of the run as it goes, from one goroutine at a time.
	Log     io.Writer
	Started func(pid int)
}

// Custom reports whether the agent is the user's own command, which runs as configured.
func (a Agent) Custom() bool { return len(a.Config.Command) > 0 }

func (a Agent) driver() driver {
	if a.Custom() || a.BuiltIn() {
		return custom()
	}
	return driverFor(a.Name)
}

// command finds the program. Its error is a *messages.Failure.
func (a Agent) command(args ...string) (proc.Spec, error) {
	argv := a.Config.Command
	// These would tell a CLI that it is inside the agent that ran `bcode up`.
	env := git.Unaimed(a.Env).Without("CLAUDECODE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED").WithAll(a.Config.Env)
	if !a.Custom() {
		argv, env = []string{a.Name}, git.Unhooked(env)
	}
	spec, err := proc.Command(slices.Concat(argv, args), a.Dir, env)
	if failure, ok := errors.AsType[*messages.Failure](err); ok && !a.Custom() {
		return spec, a.withInstallHint(failure)
	}
	spec.Dir, spec.Grace = "/", a.Grace
	return spec, err
}

func (a Agent) withInstallHint(failure *messages.Failure) *messages.Failure {
	return failure.WithHint("install it (`%s`) or mend PATH, then run `bcode up`", a.driver().install)
}

// Installed reports whether the program is there, without running it.
func (a Agent) Installed() bool {
	_, err := a.command()
	return err == nil
}

// Run returns when the agent and all that it started are gone. If ctx ends first,
// the outcome has neither reply nor failure.
func (a Agent) Run(ctx context.Context, task Task) messages.Outcome {
	if task.Conversation != "" && task.Conversation[0] != '-' && a.driver().resumes && !a.UsesLocalModel() {
		// The CLIs refuse an unknown id in many words, but all before the model says anything.
		outcome, progressed := a.runOnce(ctx, task)
		if failure := outcome.Failure; failure == nil || progressed || outcome.Killed || (!failure.Class.IsCrash() && failure.Class != messages.Config) {
			return outcome
		}
	}
	task.Prompt, task.Conversation = task.Recap+task.Prompt, ""
	outcome, _ := a.runOnce(ctx, task)
	outcome.Afresh = task.Recap != ""
	return outcome
}

func (a Agent) runOnce(ctx context.Context, task Task) (_ messages.Outcome, progressed bool) {
	timeout := cmp.Or(a.Config.Timeout.Std(), config.DefaultRunTimeout)
	late := messages.Fail(messages.Crash, "it gave no reply within %s", timeout).
		WithHint("read `bcode logs %s`; if it needs longer, raise agents.%[1]s.timeout", a.Name)
	runCtx, cancel := wake.WithTimeout(ctx, timeout, late)
	defer cancel()

	t := newTranscript(a.driver(), a.Env.WithAll(a.Config.Env), task.Log, cancel)
	var outcome messages.Outcome
	var err error
	if a.BuiltIn() {
		if outcome, err = a.askModel(runCtx, task); err != nil {
			outcome.Failure, _ = errors.AsType[*messages.Failure](cmp.Or(context.Cause(runCtx), err))
		}
	} else {
		err = a.run(runCtx, task, &invocation{prompt: task.Prompt, dir: task.Repo, timeout: timeout, edit: task.Edit, resume: task.Conversation, team: task.Team}, t)
		outcome = t.conclude(err)
	}
	if ctx.Err() != nil && outcome.Reply == "" {
		outcome.Failure = nil
	}
	if outcome.Failure != nil && outcome.Failure.Hint == "" {
		outcome.Failure.Hint = a.hint(outcome.Failure.Class)
	}
	return outcome, t.usedTool || outcome.Usage.OutputTokens > 0 || errors.Is(err, late)
}

func (a Agent) run(ctx context.Context, task Task, in *invocation, t *transcript) error {
	spec, err := a.command()
	if err != nil {
		return err
	}
	if a.UsesLocalModel() {
		var release func()
		if in.local, release, err = a.reachLocalModel(ctx); err != nil {
			return err
		}
		defer release()
	}
	if task.Box != nil {
		return a.runContained(ctx, task, spec, in, t)
	}
	var sandbox []string
	in.env = spec.Env
	if !a.Custom() {
		if in.scratch, err = os.MkdirTemp(a.Home.Scratch(), a.Name); err != nil {
			return cannotPrepare(err)
		}
		defer os.RemoveAll(in.scratch)
		if sandbox, err = a.fence(ctx, in); err == nil {
			err = t.driver.invoke(in)
		}
		if err != nil {
			return cannotPrepare(err)
		}
	}
	spec.Argv = slices.Concat(sandbox, spec.Argv, in.args, a.Config.Args)
	spec.Path, spec.Wrapper = spec.Argv[0], sandbox != nil
	spec.Dir, spec.Env = in.dir, in.env.With("PWD", in.dir)
	spec.Stdin, spec.Stdout, spec.Stderr = strings.NewReader(in.prompt), &t.stdout, &t.stderr
	process, err := a.Runner.Start(spec)
	if err != nil {
		return proc.StartFailure(err)
	}
	task.Started(process.PID())
	return process.Wait(ctx)
}

// cannotPrepare blames the machine, not the agent, unless the cause is known.
func cannotPrepare(err error) error {
	if failure, ok := errors.AsType[*messages.Failure](err); ok {
		return failure
	}
	return messages.Fail(messages.Transient, "cannot prepare the run: %v", err).WithHint("mend the cause; it keeps trying by itself")
}

// hint is the next step for the failures that only the user can mend.
func (a Agent) hint(class messages.Class) string {
	switch class {
	case messages.Auth:
		return fmt.Sprintf("log in (`%s`), or set a key with credit in this shell; then run `bcode bridge recover %s`", a.driver().login, a.Name)
	case messages.Config:
		return fmt.Sprintf("mend %s's own settings, then run `bcode bridge recover %[1]s`", a.Name)
	}
	return ""
}

// InstallCommand says how a known CLI is installed.
func InstallCommand(name string) string { return driverFor(name).install }
