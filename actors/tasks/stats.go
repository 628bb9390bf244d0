package tasks

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"bcode/messages"
)

const trendPeriods = 24

// Stats covers all time if window is 0.
func (t *Tasks) Stats(window messages.Duration) (messages.Stats, error) {
	now, since := time.Now(), time.Time{}
	var after int64
	if window > 0 {
		since = now.Add(-window.Std())
		after = max(since.UnixMicro(), 0)
	}
	tasks, tasksErr := t.Store.Tasks(messages.Query{After: after})
	events, err := t.Store.Events(messages.EventQuery{})
	stats := tally(tasks, since, now)
	stats.Actors = availability(events, since, now)
	return stats, cmp.Or(tasksErr, err)
}

func ratio[A, B int | float64](part A, whole B) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func tally(tasks []messages.Task, since, now time.Time) messages.Stats {
	s := messages.Stats{Since: since, Tasks: len(tasks), ByStatus: map[messages.TaskStatus]int{}, Providers: []messages.ProviderUse{}, Trend: make([]messages.Period, trendPeriods)}
	if since.IsZero() {
		if since = now.Add(-time.Hour); len(tasks) > 0 && tasks[0].CreatedAt.Before(since) {
			since = tasks[0].CreatedAt
		}
	}
	period := now.Sub(since)/trendPeriods + 1
	for i := range s.Trend {
		s.Trend[i].Start = since.Add(time.Duration(i) * period)
	}
	var localOnly, escalated, packetTokens, attempts int
	for _, task := range tasks {
		part := &s.Trend[min(max(task.CreatedAt.Sub(since)/period, 0), trendPeriods-1)]
		sent, advised, cloud := 0, false, false
		for _, e := range task.Escalations {
			sent, packetTokens = sent+count(e.State.Left()), packetTokens+count(e.State.Left())*e.Tokens
			s.EscalationsDeclined, s.EscalationsBlocked = s.EscalationsDeclined+count(e.State == messages.Declined), s.EscalationsBlocked+count(e.State == messages.Withheld)
			advised = advised || e.State == messages.Advised || e.State == messages.AdvisedByHand
		}
		for _, use := range task.Spent.Providers {
			processed := use.Processed()
			s.Providers, cloud = messages.AddUse(s.Providers, use), cloud || (use.Provider != messages.Local && use.Calls > use.Failures)
			s.ProcessedTokens, s.GeneratedTokens, s.CachedTokens = s.ProcessedTokens+processed, s.GeneratedTokens+use.OutputTokens, s.CachedTokens+use.CachedTokens
			part.Tokens += processed
		}
		completed := task.Status == messages.TaskCompleted
		verified := count(completed && task.Verification == messages.TaskVerified)
		s.ByStatus[task.Status]++
		part.Tasks, part.Verified = part.Tasks+1, part.Verified+verified
		s.Completed, s.Verified, s.CloudCompleted = s.Completed+count(completed), s.Verified+verified, s.CloudCompleted+count(completed && cloud)
		s.EscalationsSent, escalated = s.EscalationsSent+sent, escalated+count(sent > 0)
		localOnly, attempts = localOnly+count(completed && !cloud && !advised), attempts+count(completed)*task.Attempts
		s.WallHours += task.Spent.Time.Std().Hours()
		s.Condensations, s.Resumes, s.ContextResets = s.Condensations+task.Spent.Condensations, s.Resumes+task.Spent.Resumes, s.ContextResets+task.Spent.ContextResets
		s.VerificationRuns, s.VerificationFailures = s.VerificationRuns+task.Spent.Verifications, s.VerificationFailures+task.Spent.Rejections
	}
	s.LocalOnlyRate, s.EscalationRate, s.FrontierTokenShare = ratio(localOnly, s.Completed), ratio(escalated, s.Tasks), ratio(packetTokens, s.ProcessedTokens+packetTokens)
	s.AttemptsPerCompleted, s.VerifiedPerHour = ratio(attempts, s.Completed), ratio(s.Verified, s.WallHours)
	return s
}

// availability reads the timeline. All tasks' actors count as one, and so do their sandboxes.
func availability(events []messages.Event, since, now time.Time) []messages.ActorStats {
	type spell struct {
		from time.Time
		up   bool
	}
	type total struct {
		up, all  time.Duration
		restarts int
	}
	spells, totals := map[string]spell{}, map[string]*total{}
	totalOf := func(actor string) *total {
		if group, name := messages.SplitName(actor); group == messages.Tasks {
			actor = messages.Tasks + "/*" + name[strings.IndexByte(name+"/", '/'):]
		}
		totals[actor] = cmp.Or(totals[actor], &total{})
		return totals[actor]
	}
	end := func(actor string, at time.Time) {
		if s, ok := spells[actor]; ok && at.After(since) {
			length := min(at.Sub(s.from), at.Sub(since))
			totalOf(actor).all += length
			totalOf(actor).up += length * time.Duration(count(s.up))
		}
		delete(spells, actor)
	}
	for _, e := range events {
		switch failed := e.Kind == messages.ActorFailed || e.Kind == messages.ActorPaused; {
		case failed, e.Kind == messages.ActorStarted:
			if failed && e.Time.After(since) {
				totalOf(e.Actor).restarts += count(e.Failure.IsCrash())
			}
			// A new daemon means that every actor of the last has ended, whether or not it could say so.
			if end(e.Actor, e.Time); e.Actor == messages.Daemon {
				for actor := range spells {
					end(actor, e.Time)
				}
			}
			spells[e.Actor] = spell{e.Time, !failed}
		case e.Kind == messages.ActorStopped:
			end(e.Actor, e.Time)
		}
	}
	for actor := range spells {
		end(actor, now)
	}
	all := []messages.ActorStats{}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		all = append(all, messages.ActorStats{Name: name, Restarts: totals[name].restarts, Availability: ratio(totals[name].up.Seconds(), totals[name].all.Seconds())})
	}
	return all
}
