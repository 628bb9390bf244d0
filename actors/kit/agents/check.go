package agents

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"bcode/messages"
	"bcode/supervisors/wake"
)

const checkTimeout = 30 * time.Second

// Check runs the program without calling a model, and returns its version. A
// custom command is only looked for. The error is a *messages.Failure.
func (a Agent) Check(ctx context.Context) (version string, err error) {
	if a.BuiltIn() {
		return "built in", nil
	}
	spec, err := a.command("--version")
	if err != nil || a.Custom() {
		return spec.Path, err
	}
	slow := messages.Fail(messages.Crash, "`%s --version` gave no answer within %s", a.Name, checkTimeout)
	ctx, cancel := wake.WithTimeout(ctx, checkTimeout, slow)
	defer cancel()
	// A package whose install script was skipped leaves a stub that is on PATH and fails.
	out, err := a.Runner.Output(ctx, spec)
	if errors.Is(err, slow) {
		return "", slow
	} else if err != nil {
		return "", a.withInstallHint(messages.Fail(messages.MissingDependency, "`%s --version` fails: %v", a.Name, err))
	}
	version, _, _ = strings.Cut(strings.TrimSpace(out), "\n")

	if d := a.driver(); d.loggedOut != nil && !a.UsesLocalModel() {
		spec.Argv = append(spec.Argv[:1], d.loginCheck...)
		if out, _ := a.Runner.Output(ctx, spec); d.loggedOut(out) {
			return version, messages.Fail(messages.Auth, "it is not logged in and has no key").WithHint("%s", a.hint(messages.Auth))
		}
	}
	return version, nil
}

// Trial checks the agent, then has it answer a real prompt in repo.
func (a Agent) Trial(ctx context.Context, repo string) []messages.Finding {
	findings := []messages.Finding{FindingOf("program")(a.Check(ctx))}
	if findings[0].Verdict != messages.Pass {
		return findings
	}
	outcome := a.Run(ctx, Task{Prompt: "This is a connection test. Reply with the word OK.\n", Repo: repo, Log: io.Discard, Started: func(int) {}})
	err := ctx.Err()
	if outcome.Failure != nil {
		err = outcome.Failure
	}
	return append(findings, FindingOf("reply")(outcome.Reply, err))
}

// FindingOf returns a function that words the result of the named check.
func FindingOf(check string) func(detail string, err error) messages.Finding {
	return func(detail string, err error) messages.Finding {
		if err == nil {
			return messages.Finding{Check: check, Verdict: messages.Pass, Detail: messages.Brief(detail, 200)}
		}
		finding := messages.Finding{Check: check, Verdict: messages.Flaw, Detail: err.Error()}
		if failure, ok := errors.AsType[*messages.Failure](err); ok {
			finding.Hint = failure.Hint
		}
		return finding
	}
}
