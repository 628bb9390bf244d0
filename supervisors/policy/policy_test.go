package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"bcode/messages"
	"bcode/store/config"
)

var (
	defaults = Rules{Supervision: config.DefaultSupervision()}
	start    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

// delays fails an actor again as soon as each hold ends.
func delays(rules Rules, class messages.Class, failures int) (waits []time.Duration, h messages.History) {
	now := start
	for range failures {
		h = rules.Fail(Release(h), messages.Failure{Class: class}, now, 0)
		wait := max(h.Until.Sub(now), 0)
		waits, now = append(waits, wait), now.Add(wait)
	}
	return waits, h
}

func TestCrashLoop(t *testing.T) {
	const ms = time.Millisecond
	waits, h := delays(defaults, messages.Crash, 8)
	assert.Equal(t, []time.Duration{0, 250 * ms, 500 * ms, time.Second, 2 * time.Second, 5 * time.Minute, 5 * time.Minute, 5 * time.Minute}, waits)
	assert.Equal(t, messages.RestartLimit, h.Failure.Class)
	assert.Equal(t, 7, h.Restarts)

	after := defaults.Fail(Healthy(Release(h)), messages.Failure{Class: messages.Crash}, h.Until, 0)
	assert.Empty(t, after.Hold, "a passed trial gives a clean start")
}

func TestRareCrashesAlwaysRestartAtOnce(t *testing.T) {
	var h messages.History
	for i := range 100 {
		h = defaults.Fail(h, messages.Failure{Class: messages.Crash}, start.Add(time.Duration(i)*5*time.Minute), 0)
		require.Empty(t, h.Hold)
	}
}

func TestProviderFailuresGrowAndNeverPause(t *testing.T) {
	for class, want := range map[messages.Class]messages.State{messages.Transient: messages.Backoff, messages.RateLimit: messages.Waiting} {
		waits, h := delays(defaults, class, 1000)
		assert.IsNonDecreasing(t, waits)
		assert.Equal(t, 2*waits[0], waits[1])
		assert.Equal(t, want, h.Hold)
		assert.Zero(t, h.Restarts)
	}
}

func TestAnySequence(t *testing.T) {
	classes := []messages.Class{messages.Crash, messages.MalformedResponse, messages.Transient, messages.RateLimit, messages.Auth, messages.Config, messages.MissingDependency}
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SampledFrom([]Rules{defaults, ForCore()}).Draw(t, "rules")
		var h messages.History
		now := start
		for range rapid.IntRange(1, 200).Draw(t, "failures") {
			now = now.Add(time.Duration(rapid.IntRange(0, 400).Draw(t, "seconds")) * time.Second)
			failure := messages.Failure{Class: rapid.SampledFrom(classes).Draw(t, "class"), ResetAt: now.Add(time.Duration(rapid.IntRange(-1, 1).Draw(t, "reset")) * time.Hour)}
			before := Release(h)
			h = rules.Fail(before, failure, now, rapid.Float64Range(0, 1).Draw(t, "jitter"))

			require.LessOrEqual(t, len(h.Crashes), crashesKept+1)
			if h.Hold == messages.Backoff {
				require.True(t, h.Until.After(now) && h.Until.Sub(now) <= rules.MaxDelay.Std())
			}
			switch {
			case rules.Essential:
				require.NotEqual(t, messages.Paused, h.Hold)
			case failure.Class.IsCrash():
				require.Equal(t, before.OnTrial || len(h.Crashes) > int(rules.MaxRestarts), h.Hold == messages.Paused)
			case failure.Class == messages.RateLimit && failure.ResetAt.After(now):
				require.Equal(t, failure.ResetAt, h.Until)
			case failure.Class == messages.RateLimit || failure.Class == messages.Transient:
				require.True(t, h.Until.After(now))
				require.Equal(t, before.Crashes, h.Crashes)
			default:
				require.True(t, h.Hold == messages.Paused && h.Until.IsZero())
			}
		}
	})
}
