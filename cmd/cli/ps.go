package cli

import (
	"fmt"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/store/config"
)

type psCmd struct {
	Agents []string `placeholder:"NAME" help:"Only these actors."`
}

func (c psCmd) Run(s *session) error {
	s.start = startNever
	tree, err := ask(s, messages.Ps, struct{}{})
	if err == nil {
		tree, err = pick(withUnstarted(tree, c.Agents), c.Agents)
	}
	if err != nil {
		return err
	}
	return s.showRows(tree, "")
}

// withUnstarted adds a row for each known CLI that is asked about and has never been started.
func withUnstarted(tree []messages.Status, words []string) []messages.Status {
	for _, word := range lowered(words) {
		name := messages.ActorName(messages.Bridges, word)
		if (word == messages.Local || slices.Contains(config.KnownAgents, word)) && !slices.ContainsFunc(tree, func(row messages.Status) bool { return row.Name == name }) {
			tree = append(tree, messages.Status{Name: name, State: messages.Stopped})
		}
	}
	return tree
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
			return picked, fmt.Errorf("there is no %q here; there are: %s", word, messages.Brief(strings.Join(names, ", "), 400))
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
