package cli

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
)

func TestRespell(t *testing.T) {
	root := kong.Must(&globals{}, grammarFor(nil)...).Model.Node
	for typed, want := range map[string]string{
		"bridge-status --agents a b --json":      "bridge status --agents a --agents b --json",
		"--json agent-check --agent a":           "--json agent check --agent a",
		"restart-team":                           "restart-team",
		"request-cancel id":                      "request cancel id",
		"request --summary cancel --to --agents": "request send --summary cancel --to --agents",
		"service start start-up -- --agents a b": "service start start-up -- --agents a b",
		"logs -n 3 bridge-status":                "logs -n 3 bridge-status",
		"help up":                                "up --help",
	} {
		assert.Equal(t, want, strings.Join(respell(root, strings.Fields(typed)), " "))
	}
}
