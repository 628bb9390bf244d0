package llama

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"bcode/messages"
	"bcode/supervisors/wake"
)

// askWithin allows for a GPU's driver to start.
const askWithin = time.Minute

// Answers are what a server has said of itself. Its zero value is ready.
type Answers struct{ byFlag sync.Map }

// answer holds for as long as the program's file and its environment stay the same.
type answer struct{ program, text string }

// Forget is for when the server does not do as it said: a script or a library behind it may have changed.
func (a *Answers) Forget() { a.byFlag.Clear() }

func (h Host) ask(ctx context.Context, flag string) (string, error) {
	spec, err := h.Server(flag)
	if err != nil {
		return "", err
	}
	var asked answer
	if file, err := os.Stat(spec.Path); err == nil && h.Known != nil {
		asked.program = fmt.Sprint(spec.Path, file.Size(), file.ModTime().UnixNano(), spec.Env)
		if known, ok := h.Known.byFlag.Load(flag); ok && known.(answer).program == asked.program {
			return known.(answer).text, nil
		}
	}
	ctx, cancel := wake.WithTimeout(ctx, askWithin, context.DeadlineExceeded)
	defer cancel()
	if asked.text, err = h.Runner.Output(ctx, spec); err != nil {
		return "", messages.Fail(messages.MissingDependency, "`%s %s` fails: %v", spec.Path, flag, err).WithHint("run `bcode setup --only inference --force`")
	}
	if asked.program != "" {
		h.Known.byFlag.Store(flag, asked)
	}
	return asked.text, nil
}

// Help lists this build's flags, which its version does not tell.
func (h Host) Help(ctx context.Context) (string, error) { return h.ask(ctx, "--help") }
