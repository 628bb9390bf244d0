package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"bcode/messages"
	"bcode/ui"
)

type psCmd struct {
	Agents []string `placeholder:"NAME" help:"Only these actors."`
}

func (c psCmd) Run(s *session) error {
	s.start = startNever
	tree, err := ask(s, messages.Ps, struct{}{})
	if err == nil {
		tree, err = pick(tree, c.Agents)
	}
	if err != nil {
		return err
	}
	return s.showRows(tree, "")
}

// pick returns the rows that words name, or all if there are no words.
func pick(tree []messages.Status, words []string) ([]messages.Status, error) {
	return pickBy(tree, words, func(row messages.Status) string { return row.Name })
}

func pickBy[T any](all []T, words []string, nameOf func(T) string) ([]T, error) {
	picked := []T{}
	words = lowered(words)
	for _, item := range all {
		if len(words) == 0 || messages.Names(words, nameOf(item)) {
			picked = append(picked, item)
		}
	}
	for _, word := range words {
		if !slices.ContainsFunc(picked, func(item T) bool { return messages.Names([]string{word}, nameOf(item)) }) {
			var names []string
			for _, item := range all {
				names = append(names, nameOf(item))
			}
			return picked, fmt.Errorf("no actor %q has been started; there are: %s", word, messages.Brief(strings.Join(names, ", "), 400))
		}
	}
	return picked, nil
}

func lowered(words []string) []string {
	lower := make([]string, len(words))
	for i, word := range words {
		lower[i] = strings.ToLower(word)
	}
	return lower
}

type dashboardCmd struct {
	View        string            `enum:"ops" default:"ops" help:"The view to show: ops."`
	Once        bool              `help:"Print the tree once, as plain text."`
	Interactive bool              `hidden:""`
	Interval    messages.Duration `hidden:""`
}

func (c dashboardCmd) Run(s *session) error {
	if file, ok := s.stdout.(*os.File); !c.Once && !s.json && (!ok || !term.IsTerminal(int(file.Fd()))) {
		return errors.New("cannot show the dashboard without a terminal: use `bcode ps`, or add --once")
	}
	s.start = startOnce
	tree, err := ask(s, messages.Ps, struct{}{})
	if err != nil {
		return err
	}
	if c.Once || s.json {
		return s.showRows(tree, "")
	}
	return ui.RunOps(s.ctx, s.daemon(), s.runQuietly)
}
