package git

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"bcode/supervisors/proc"
)

// questions change nothing. Many callers take the failure of one as the answer no.
var questions = strings.Fields("cat-file check-attr check-ignore config diff-tree for-each-ref grep ls-files ls-tree merge-base rev-list rev-parse symbolic-ref var")

// Killed reports whether something else ended git, such as the kernel short of memory. That says nothing of the repository.
func Killed(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && !exit.Exited()
}

// output asks a question again if it is killed.
func (g Git) output(ctx context.Context, spec proc.Spec, input string) (string, error) {
	const mostTries = 5
	for try := 1; ; try++ {
		if input != "" {
			spec.Stdin = strings.NewReader(input)
		}
		if out, err := g.Runner.Output(ctx, spec); !Killed(err) || try == mostTries || !slices.Contains(questions, spec.Argv[1]) {
			return out, err
		}
	}
}
