package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

// covered spells out what each path that the test claims stands for.
var covered = map[string]string{"a/x.go": "1", "a/y.md": "2", "b/z.go": "3", "a/": "12", "**/*.go": "13", "b/*": "3"}

// plainTeam is what the team's state should be, kept as simply as can be.
type plainTeam struct {
	sent      []string
	requests  []string
	cancelled map[string]bool
	// holder has the agent of each claimed path. Each agent has one scope.
	holder map[string]string
}

func (m *plainTeam) rivals(agent, path string) (paths []string) {
	for held, holder := range m.holder {
		if holder != agent && strings.ContainsAny(covered[held], covered[path]) {
			paths = append(paths, held)
		}
	}
	return paths
}

// step runs one random command, and updates the model from what the command said.
func (m *plainTeam) step(u user, random *rand.Rand, n int) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	agent, text := pick("codex", "hermes", "claude"), fmt.Sprint("text-", n)
	switch random.IntN(7) {
	case 0:
		u.ok("send", "--to-agent", agent, "--summary", text)
		m.sent = append(m.sent, text)
	case 1, 2:
		m.requests, m.sent = append(m.requests, u.send(agent, text)), append(m.sent, text)
		if random.IntN(3) == 0 {
			id := m.requests[len(m.requests)-1]
			m.cancelled[id] = u.Run("request", "cancel", id).Status == 0
		}
	case 3, 4, 5:
		path, force := pick(slices.Sorted(maps.Keys(covered))...), random.IntN(4) == 0
		rivals := m.rivals(agent, path)
		if len(rivals) > 0 && !force {
			u.exits(1, claimArgs(agent, agent, path)...)
			return
		}
		u.ok(claimArgs(agent, agent, path, fmt.Sprint("--force=", force))...)
		maps.DeleteFunc(m.holder, func(held, _ string) bool { return slices.Contains(rivals, held) })
		m.holder[path] = agent
	case 6:
		u.ok("release", "--agent", agent)
		maps.DeleteFunc(m.holder, func(_, holder string) bool { return holder == agent })
	}
}

func TestRandomCommandsAndCrashesMatchAPlainModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			u := newUser(t, standIns)
			u.ok("up")
			random := rand.New(rand.NewPCG(seed, 0))
			m := &plainTeam{cancelled: map[string]bool{}, holder: map[string]string{}}
			for n := range 100 {
				killed := make(chan error, 1)
				if random.IntN(8) == 0 {
					// The kill lands somewhere within the command.
					daemon := u.status(messages.Daemon).PID
					time.AfterFunc(time.Duration(random.IntN(12_000))*time.Microsecond, func() { killed <- syscall.Kill(daemon, syscall.SIGKILL) })
				} else {
					killed <- nil
				}
				m.step(u, random, n)
				require.NoError(t, <-killed)

				holder := map[string]string{}
				for _, claim := range decode[[]messages.Claim](u, "claims") {
					for _, path := range claim.Files {
						require.NotContains(t, holder, path)
						holder[path] = claim.Agent
					}
				}
				require.Equal(t, m.holder, holder, "after step %d", n)
			}

			wantReplies := map[string]int{}
			for _, id := range m.requests {
				if m.cancelled[id] {
					u.awaitRequest(id, messages.RequestCancelled)
				} else {
					request := u.awaitRequest(id, messages.RequestAnswered)
					assert.Equal(t, request.To+": "+request.Summary, request.Reply)
					wantReplies[id] = 1
				}
			}
			all, err := rig.JSON[[]messages.Message](u.Run("read", "--limit", "0", "--json"))
			require.NoError(t, err)
			var sent []string
			replies := map[string]int{}
			for _, message := range all {
				if message.From == messages.Operator {
					sent = append(sent, message.Summary)
				} else if message.From != messages.System {
					replies[message.RequestID]++
				}
			}
			assert.Equal(t, m.sent, sent)
			assert.Equal(t, wantReplies, replies)
		})
	}
}
