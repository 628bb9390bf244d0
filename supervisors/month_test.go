package supervisors

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/policy"
	"bcode/supervisors/wake"
)

const month = 30 * 24 * time.Hour

// life is one run of an actor, and how it failed.
type life struct {
	began, ended time.Time
	failure      *messages.Failure
}

// live runs an actor whose lives last and end as next says. One that outlasts a cool-off has proved healthy.
func live(tree *Tree, name string, rules policy.Rules, next func() (time.Duration, *messages.Failure)) *[]life {
	lives := new([]life)
	tree.Start(Actor{Name: name, Rules: func() policy.Rules { return rules }, Run: func(ctx context.Context, self *Self) error {
		began := time.Now()
		self.Ready()
		self.HealthyAfter(rules.CoolOff.Std())
		lasts, failure := next()
		if wake.Sleep(ctx, lasts) {
			*lives = append(*lives, life{began, time.Now(), failure})
		}
		return failure
	}})
	return lives
}

func TestThirtyDaysOfFailures(t *testing.T) {
	inBubble(t, func(t *testing.T, tree *Tree) {
		rules, crash := policy.Rules{Supervision: config.DefaultSupervision()}, messages.Fail(messages.Crash, "exit status 1")
		coolOff := rules.CoolOff.Std()
		always := func(lasts time.Duration, failure *messages.Failure) func() (time.Duration, *messages.Failure) {
			return func() (time.Duration, *messages.Failure) { return lasts, failure }
		}
		random := rand.New(rand.NewPCG(30, 0))
		hourly := live(tree, "services/hourly", rules, always(time.Hour, crash))
		broken := live(tree, "services/broken", rules, always(0, crash))
		core := live(tree, "core/shaky", policy.ForCore(), always(4*time.Minute, crash))
		loggedOut := live(tree, "bridges/out", rules, always(time.Second, messages.Fail(messages.Auth, "logged out")))
		mixed := live(tree, "bridges/mixed", rules, func() (time.Duration, *messages.Failure) {
			lasts := []time.Duration{0, time.Second, time.Minute, 20 * time.Minute}[random.IntN(4)]
			failure := messages.Fail([]messages.Class{messages.Crash, messages.MalformedResponse, messages.Transient, messages.RateLimit}[random.IntN(4)], "by chance")
			if failure.Class == messages.RateLimit && random.IntN(10) == 0 {
				failure.ResetAt = time.Now().Add(lasts + 5*time.Hour)
			}
			return lasts, failure
		})
		time.Sleep(month + time.Minute)
		synctest.Wait()

		assert.Len(t, *hourly, 30*24, "no other actor's failures have delayed it")
		assert.Equal(t, 30*24, tree.Status("services/hourly").Restarts)
		assert.InDelta(t, int(month/coolOff)+6, len(*broken), 1, "one trial in each cool-off")
		assert.Equal(t, messages.RestartLimit, tree.Status("services/broken").Failure)
		assert.Len(t, *loggedOut, 1)
		assert.Equal(t, messages.Paused, tree.Status("bridges/out").State)
		for i, l := range (*core)[1:] {
			require.LessOrEqual(t, l.began.Sub((*core)[i].ended), 500*time.Millisecond)
		}
		assert.Greater(t, len(*core), 10_000)

		crashes, pauses := 0, 0
		for i, l := range (*mixed)[1:] {
			last := (*mixed)[i]
			switch waited := l.began.Sub(last.ended); {
			case last.failure.Class.IsCrash() && waited == coolOff:
				crashes, pauses = crashes+1, pauses+1
			case last.failure.Class.IsCrash():
				crashes++
				require.LessOrEqual(t, waited, rules.MaxDelay.Std())
			case !last.failure.ResetAt.IsZero():
				require.True(t, l.began.Equal(last.failure.ResetAt))
			case last.failure.Class == messages.RateLimit:
				require.True(t, waited >= rules.RateLimitDelay.Std() && waited <= rules.MaxRateLimitDelay.Std(), waited)
			default:
				require.True(t, waited >= rules.FirstDelay.Std() && waited <= rules.MaxDelay.Std(), waited)
			}
		}
		assert.InDelta(t, crashes, tree.Status("bridges/mixed").Restarts, 1, "a provider's failure is no restart")
		assert.Positive(t, pauses)

		tree.mu.Lock()
		defer tree.mu.Unlock()
		for name, n := range tree.nodes {
			assert.LessOrEqual(t, len(n.history.Crashes), 65, name)
		}
	})
}
