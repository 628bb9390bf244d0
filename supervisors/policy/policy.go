// Package policy is the failure policy, as pure functions of an actor's history.
package policy

import (
	"fmt"
	"slices"
	"time"

	"bcode/messages"
	"bcode/store/config"
)

// crashesKept bounds the history of an actor that has no restart limit.
const crashesKept = 64

// Rules are the times and limits for one actor.
type Rules struct {
	config.Supervision
	// Essential actors never pause.
	Essential bool
}

// ForCore gives the rules of the daemon and the core actors.
func ForCore() Rules {
	rules := Rules{config.DefaultSupervision(), true}
	rules.MaxDelay = config.Duration(500 * time.Millisecond)
	return rules
}

// Fail returns the history after a failure, with the hold that it earns.
// jitter is a random number from 0 to 1.
func (r Rules) Fail(h messages.History, failure messages.Failure, now time.Time, jitter float64) messages.History {
	if h.Failure == nil || h.Failure.Class != failure.Class {
		h.Streak = 0
	}
	h.Failure, h.Hold, h.Until = &failure, "", time.Time{}
	switch {
	case failure.Class.IsCrash() || r.Essential:
		return r.crash(h, now, jitter)
	case failure.Class == messages.Transient:
		h.Hold, h.Until = messages.Backoff, now.Add(grow(r.FirstDelay, r.MaxDelay, h.Streak, jitter))
		h.Streak++
	case failure.Class == messages.RateLimit && failure.ResetAt.After(now):
		h.Hold, h.Until = messages.Waiting, failure.ResetAt
	case failure.Class == messages.RateLimit:
		h.Hold, h.Until = messages.Waiting, now.Add(grow(r.RateLimitDelay, r.MaxRateLimitDelay, h.Streak, jitter))
		h.Streak++
	default:
		h.Hold = messages.Paused
	}
	return h
}

func (r Rules) crash(h messages.History, now time.Time, jitter float64) messages.History {
	recent := slices.DeleteFunc(slices.Clone(h.Crashes), func(at time.Time) bool { return now.Sub(at) >= r.CoolOff.Std() })
	recent = append(recent, now)
	limit := int(r.MaxRestarts)
	h.Crashes = recent[max(0, len(recent)-1-max(limit, crashesKept)):]

	if !r.Essential && limit > 0 && (h.OnTrial || len(recent) > limit) {
		why := fmt.Sprintf("%d crashes within %s", len(recent), r.CoolOff.Std())
		if h.OnTrial {
			why = "crashed again on trial"
		}
		h.Failure = &messages.Failure{Class: messages.RestartLimit, Cause: why + "; last: " + h.Failure.Cause}
		h.Hold, h.Until, h.OnTrial = messages.Paused, now.Add(r.CoolOff.Std()), true
		return h
	}
	h.Restarts++
	if len(recent) > 1 {
		h.Hold, h.Until = messages.Backoff, now.Add(grow(r.FirstDelay, r.MaxDelay, len(recent)-2, jitter))
	}
	return h
}

// grow doubles first, adds up to a fifth as jitter, and never exceeds limit.
func grow(first, limit config.Duration, doublings int, jitter float64) time.Duration {
	ceiling := limit.Std() / 6 * 5
	delay := first.Std()
	for ; doublings > 0 && delay < ceiling; doublings-- {
		delay *= 2
	}
	delay = min(delay, ceiling)
	return delay + time.Duration(float64(delay/5)*jitter)
}

// Release ends the hold. After a restart-limit pause, the next run is a trial.
func Release(h messages.History) messages.History {
	if h.Hold == messages.Paused {
		if h.Failure.Class == messages.RestartLimit {
			h.Restarts++
		} else {
			h.Failure = nil
		}
	}
	h.Hold, h.Until = "", time.Time{}
	return h
}

// Healthy records that the actor has shown that it works. Its recent crashes still count.
func Healthy(h messages.History) messages.History {
	if h.OnTrial {
		h.Crashes = nil
	}
	h.Failure, h.Streak, h.OnTrial = nil, 0, false
	return h
}

// Forgive is the user's fresh start. Only the total of restarts stays.
func Forgive(h messages.History) messages.History { return messages.History{Restarts: h.Restarts} }
