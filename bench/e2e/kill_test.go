package e2e

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/messages"
)

// brood starts descendants that each try another way to outlive their parent, and
// returns when all have appended their pids to $RIG/pids.
const brood = `
hold='echo $$ >> "$0"; exec sleep 1000'
pids="$RIG/pids"
touch "$pids"; before=$(wc -l < "$pids")
sh -c "$hold" "$pids" &
(sh -c "$hold" "$pids" &)
(setsid sh -c "$hold" "$pids" &)
(setsid sh -c "trap '' TERM HUP INT; $hold" "$pids" &)
(env -i PATH="$PATH" setsid sh -c "trap '' TERM; $hold" "$pids" &)
until test "$(wc -l < "$pids")" -ge $((before + 5)); do sleep 0.01; done
`

const broodSize = 5

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		rig.Lacks(t, "Linux, to follow detached processes")
	}
}

func TestNoDescendantSurvivesAndNoStrangerIsTouched(t *testing.T) {
	t.Parallel()
	needLinux(t)
	endings := map[string]func(u user, actor string){
		"stop": func(u user, actor string) {
			u.ok(map[bool]string{true: "service", false: "bridge"}[actor == "services/it"], "stop", "it")
		},
		"down":                        func(u user, _ string) { u.ok("down") },
		"crash":                       func(u user, actor string) { u.kill(u.status(actor).PID, syscall.SIGKILL) },
		"daemon killed":               func(u user, _ string) { u.kill(u.status(messages.Daemon).PID, syscall.SIGKILL) },
		"keeper killed":               func(u user, _ string) { u.kill(u.status(messages.Keeper).PID, syscall.SIGKILL) },
		"both killed, then a command": func(u user, _ string) { u.killBoth(); u.ok("requests") },
		"both killed, then down":      func(u user, _ string) { u.killBoth(); u.ok("down") },
	}
	for name, end := range endings {
		for actor, section := range map[string]string{"services/it": "services", "bridges/it": "agents"} {
			t.Run(section+" "+name, func(t *testing.T) {
				t.Parallel()
				u := newUser(t, "supervision: {stop_timeout: 300ms}\n"+section+":\n  it: {command: [parent]}\n")
				u.script("parent", brood+"trap '' TERM; exec sleep 1000")
				stranger := u.start(u.Program("sleep", "1000"))
				neighbour := newUser(t, echoAndWeb)
				neighbour.ok("up")
				theirs := neighbour.status("services/web").PID

				u.ok("up")
				if section == "agents" {
					u.send("it", "breed")
				}
				u.eventually("the descendants", func() bool { return len(u.pids("pids")) == broodSize })
				family := append(u.pids("pids"), u.status(actor).PID)
				end(u, actor)
				if name != "stop" && name != "down" {
					u.eventually("them to be gone", func() bool { return !slices.ContainsFunc(family, alive) })
				}
				assert.False(t, slices.ContainsFunc(family, alive))
				assert.True(t, alive(stranger.cmd.Process.Pid) && alive(theirs))
			})
		}
	}
}

func TestOneActorsEndSparesAnothersOrphans(t *testing.T) {
	t.Parallel()
	needLinux(t)
	u := newUser(t, "supervision: {stop_timeout: 300ms}\nservices:\n  parent: {command: [parent]}\nagents:\n  messy: {command: [messy]}\n")
	u.script("parent", brood+"exec sleep 1000")
	u.script("messy", brood+"echo done")
	u.ok("up")
	u.eventually("the descendants", func() bool { return len(u.pids("pids")) == broodSize })

	assert.Equal(t, "done\n", u.ask("messy", "leave some behind"))
	for i, pid := range u.pids("pids") {
		assert.Equal(t, i < broodSize, alive(pid), "process %d", i)
	}
	u.eventually("no zombie", func() bool {
		return !slices.ContainsFunc(u.pids("pids")[broodSize:], func(pid int) bool { return syscall.Kill(pid, 0) == nil })
	})
}

func TestKillsUnderLoadLoseNothing(t *testing.T) {
	t.Parallel()
	needLinux(t)
	u := newUser(t, "agents:\n  a: {command: [agent]}\n  b: {command: [agent]}\nservices:\n  web: {command: [web]}\n")
	u.script("agent", `(setsid sleep 1000 & echo $! >> "$RIG/pids"); echo "$BCODE_REQUEST_ID $(cat) from run $$"`)
	u.script("web", `(setsid sleep 1000 & echo $! >> "$RIG/pids"); echo $$ >> "$RIG/pids"; exec sleep 1000`)
	u.ok("up")

	var stop atomic.Bool
	var senders sync.WaitGroup
	told := make([][]messages.Request, 4)
	for n := range told {
		senders.Go(func() {
			for i := 0; !stop.Load(); i++ {
				args := []string{"request", "--json", "--to-agent", string("ab"[n%2]), "--summary", fmt.Sprint("question-", n, "-", i)}
				if n > 0 {
					args = append(args, "--wait")
				} else {
					time.Sleep(30 * time.Millisecond)
				}
				request, err := rig.JSON[messages.Request](u.Run(args...))
				if !assert.NoError(t, err) {
					return
				}
				told[n] = append(told[n], request)
			}
		})
	}
	finish := sync.OnceFunc(func() { stop.Store(true); senders.Wait() })
	defer finish()

	random := rand.New(rand.NewPCG(1, 2))
	for round := range 24 {
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		old, daemon := u.pids("pids"), u.status(messages.Daemon).PID
		if round%4 == 3 {
			u.killBoth()
		} else {
			u.kill(daemon, syscall.SIGKILL)
		}
		u.eventually("a new daemon", func() bool {
			tree, err := u.Ps()
			return err == nil && tree[messages.Daemon].PID != daemon
		})
		require.False(t, slices.ContainsFunc(old, alive), "a process of the old run lives")
	}
	finish()

	acknowledged := slices.Concat(told...)
	u.awaitRequest(told[0][len(told[0])-1].ID, messages.RequestAnswered)
	stored := u.requests()
	require.Len(t, stored, len(acknowledged))
	for _, request := range acknowledged {
		now := stored[request.ID]
		assert.Equal(t, 1, now.Attempts, "a kill costs no attempt")
		assert.Regexp(t, fmt.Sprintf(`^%s %s from run \d+$`, request.ID, request.Summary), now.Reply)
		if request.Reply != "" {
			assert.Equal(t, request.Reply, now.Reply, "a reply that was given is never replaced")
		}
	}
	t.Logf("%d requests", len(acknowledged))
}
