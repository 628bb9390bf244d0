package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"bcode/bench/infra"
)

type benchPartsCmd struct {
	Only    string `placeholder:"PART" help:"Only this part, such as team or index."`
	Tools   string `default:".tools" placeholder:"DIR" help:"Where 'make bench' has installed the peers and the models."`
	Changes string `default:"*/*" placeholder:"GLOB" help:"The labelled changes that the part verdicts takes."`
}

func (c benchPartsCmd) Run(s *session) error {
	runner, err := ownRunner()
	if err != nil {
		return err
	}
	ctx, stop := s.interruptible()
	defer stop()
	figures := s.stdout
	if s.json {
		figures = s.stderr
	}
	goals, err := infra.Run(ctx, runner, infra.Options{Tools: absolute(c.Tools), Only: path.Join(s.verb, c.Only), Changes: c.Changes}, cleaned(figures))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(goals, func(g infra.Goal) bool { return !g.Met() }) {
		err = silentExit(exitFailed)
	}
	return cmp.Or(show(s, goals, func() string {
		var table strings.Builder
		table.WriteString("\n| Goal | Measured | At most | |\n|---|--:|--:|---|\n")
		for _, g := range goals {
			fmt.Fprintf(&table, "| %s | %.3g | %g | %s |\n", g.Name, g.Measured, g.Limit, map[bool]string{true: "met", false: "MISSED"}[g.Met()])
		}
		return table.String()
	}), err)
}
