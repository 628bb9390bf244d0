package routing

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"bcode/messages"
	"bcode/store/config"
)

func teamOf(change func(*messages.Teammate)) (team []messages.Teammate) {
	for _, agent := range config.KnownAgents {
		mate := messages.Teammate{Override: messages.Override{Agent: agent}, Bridge: messages.Running}
		change(&mate)
		team = append(team, Assess(mate, messages.Status{}))
	}
	return team
}

func TestChoice(t *testing.T) {
	idle := teamOf(func(*messages.Teammate) {})
	for request, want := range map[string]string{
		"Fix the failing tests":            "codex",
		"the latest prefix guide":          "hermes", // neither test nor fix
		"Read this STACK\ntrace":           "codex",
		"Weigh the tradeoffs":              "claude",
		"research the incident":            "openclaw",
		"hello":                            "codex",
		"hello|notes.MD":                   "hermes",
		"hello|a.json,loops/x,design/plan": "claude", // neither .js nor ops
		"plan the fix":                     "claude", // a tie
	} {
		summary, files, _ := strings.Cut(request, "|")
		assert.Equal(t, want, Choose(messages.Message{Summary: summary, Files: strings.Split(files, ",")}, idle, nil).Agent, request)
	}
	busy := teamOf(func(mate *messages.Teammate) {
		if mate.Agent == "codex" {
			mate.Queue = 3
		}
	})
	assert.Equal(t, "hermes", Choose(messages.Message{Summary: "fix"}, busy, nil).Agent)
}

func TestAnUnavailableAgentNeverWins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		team := teamOf(func(mate *messages.Teammate) {
			mate.Bridge = rapid.SampledFrom([]messages.State{"", messages.Running, messages.Backoff, messages.Waiting, messages.Paused, messages.Stopped}).Draw(t, "bridge")
			mate.State = rapid.SampledFrom([]messages.OverrideState{messages.Auto, messages.Auto, messages.Degraded, messages.Offline, messages.RateLimited}).Draw(t, "override")
			mate.Queue = rapid.IntRange(0, 1000).Draw(t, "queue")
		})
		sender := rapid.SampledFrom(config.KnownAgents).Draw(t, "sender")
		routing := Choose(messages.Message{Summary: rapid.SampledFrom([]string{"fix", "docs", "plan", "ops"}).Draw(t, "summary")}, team, nil, sender)

		require.NotEqual(t, sender, routing.Agent)
		require.Equal(t, slices.ContainsFunc(team, func(mate messages.Teammate) bool { return mate.Available && mate.Agent != sender }), routing.Available)
		if winner := routing.Scores[0]; routing.Agent != "" {
			require.False(t, winner.State.Bars() || winner.Bridge == messages.Paused || winner.Bridge == messages.Waiting)
		}
	})
}
