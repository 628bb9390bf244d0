package config

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var lineInError = regexp.MustCompile(`^cannot use the configuration: \S+\.yaml:(\d+): .`)

func requireALineOf(t *testing.T, text string, err error) {
	match := lineInError.FindStringSubmatch(err.Error())
	require.NotNil(t, match, err)
	line, _ := strconv.Atoi(match[1])
	require.True(t, 1 <= line && line <= 1+strings.Count(text, "\n")+strings.Count(text, "\r"), err)
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("services: &all\n  x: &a\n    <<: [*a, *all]\n    command: &c [*c]\n    ready: *a\n")
	f.Add("inference: {mode: external, external_url: 'http://h/v1', context: 4096, cache_type: q8_0}\nsandbox: {memory: 2GiB, read_only: [~/x]}\n")
	f.Add("routing:\n  codex: {keywords: {a: 1}}\nnotify:\n  command:\n    - |\n      text\nteam: {stale_after: 1d}\ntask: &t {}\nbudgets: *t\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("config.yaml", text)
		if err != nil {
			requireALineOf(t, text, err)
			return
		}
		for _, name := range c.AgentNames() {
			require.NoError(t, CheckName(name))
		}
		for _, name := range c.ServiceNames() {
			require.NoError(t, CheckName(name))
			require.NotEmpty(t, c.Services[name].Command)
			require.Subset(t, c.ServiceNames(), c.Services[name].DependsOn)
		}
		require.Positive(t, min(c.Supervision.CoolOff, c.Supervision.FirstDelay, c.Supervision.MaxDelay, c.Supervision.StopTimeout, c.Team.StaleAfter))
		if !strings.Contains(text, "\r") {
			fromWindows, err := Parse("config.yaml", strings.ReplaceAll(text, "\n", "\r\n"))
			require.NoError(t, err)
			require.Equal(t, c, fromWindows)
		}
	})
}

// FuzzParseVerification matters most: that file comes from a repository, and is read in the daemon.
func FuzzParseVerification(f *testing.F) {
	f.Add("version: 1\ndeny_paths: ['**/*.lock']\nmutation: strict\nstages:\n  - &s {name: a, run: [make, test], dir: sub, tests: yes, timeout: 5m}\n  - <<: *s\n    name: b\n")
	f.Fuzz(func(t *testing.T, text string) {
		v, err := ParseVerification(text)
		if err != nil {
			requireALineOf(t, text, err)
			return
		}
		require.Positive(t, v.MutationTimeout)
		for _, stage := range v.Stages {
			require.True(t, stage.Name != "" && len(stage.Run) > 0 && filepath.IsLocal(stage.Dir), "%+v", stage)
		}
	})
}
