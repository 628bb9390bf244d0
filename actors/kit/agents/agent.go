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
	if limit := t.driver.longestPrompt; limit > 0 && len(in.prompt) > limit {
		return messages.Fail(messages.Rejected, "the request is over the %d MiB that %s takes: name files in place of their content", limit>>20, a.Name)
	} else if !a.Custom() {
		in.prompt = strings.ToValidUTF8(in.prompt, "?") // codex and openclaw refuse anything else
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
		in.env = git.Git{Runner: a.Runner, Env: a.Env}.WithoutNamedHooks(ctx, in.dir, in.env)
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
	return messages.Hiccup("cannot prepare the run: %v", err)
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
