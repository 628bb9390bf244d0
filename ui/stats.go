package ui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// statsView is the figures of one window of time.
type statsView struct {
	app     *app
	windows widget.Tabs
	stats   *source[messages.Stats]
	figures widget.Pager
}

func newStats(a *app) *statsView {
	const day = 24 * time.Hour
	names, spans := []string{"All time", "24 hours", "7 days", "30 days"}, []time.Duration{0, day, 7 * day, 30 * day}
	return &statsView{app: a, windows: widget.Tabs{Names: names}, stats: newSource(a, time.Minute, isTaskEvent, func(ctx context.Context, name string) (messages.Stats, error) {
		return client.Do(ctx, a.Daemon, messages.ShowStats, messages.Duration(spans[slices.Index(names, name)]))
	})}
}

func (v *statsView) keys() []binding {
	return append(tabKeys(&v.windows, "window"), moves(&v.figures)...)
}

func statsLines(s messages.Stats) []widget.Line {
	figure := func(name, value string) widget.Line {
		return widget.Line{widget.Faint.Of(fmt.Sprintf("%-21s", name)), widget.Plain.Of(value)}
	}
	rate := func(name string, share float64) widget.Line {
		return append(figure(name, fmt.Sprintf("%3.0f%% ", 100*share)), widget.Accent.Of(widget.Meter(share, 1, 20)))
	}
	providers := render.Table("PROVIDER,CALLS,FAILED,IN,OUT,COST", s.Providers, func(u messages.ProviderUse) (_, _ []string) {
		return []string{u.Provider, fmt.Sprint(u.Calls), fmt.Sprint(u.Failures), render.Amount(u.InputTokens), render.Amount(u.OutputTokens), fmt.Sprintf("$%.2f", u.CostUSD)}, nil
	})
	actors := render.Table("ACTOR,RESTARTS,AVAILABLE", s.Actors, func(actor messages.ActorStats) (_, _ []string) {
		return []string{actor.Name, fmt.Sprint(actor.Restarts), fmt.Sprintf("%.1f%%", 100*actor.Availability)}, nil
	})
	return slices.Concat([]widget.Line{
		figure("Tasks", fmt.Sprintf("%d · %d completed · %d verified", s.Tasks, s.Completed, s.Verified)),
		rate("Local only", s.LocalOnlyRate), rate("Escalated", s.EscalationRate), rate("Frontier token share", s.FrontierTokenShare),
		figure("Verified an hour", fmt.Sprintf("%.1f", s.VerifiedPerHour)),
		figure("Attempts a task", fmt.Sprintf("%.1f", s.AttemptsPerCompleted)),
		figure("Tokens", fmt.Sprintf("%s · %s generated · %s cached", render.Amount(s.ProcessedTokens), render.Amount(s.GeneratedTokens), render.Amount(s.CachedTokens))),
		figure("Verifications", fmt.Sprintf("%d · %d failed", s.VerificationRuns, s.VerificationFailures)),
	}, section("Providers, with estimated cost", widget.Plain.Lines(providers)), section("Actors", widget.Plain.Lines(actors)))
}

func (v *statsView) draw(c widget.Canvas) {
	v.windows.Draw(c.Top(1))
	s := v.stats.of(v.windows.Name())
	if s.Tasks == 0 {
		v.app.panel(c, "Figures", true).Notice(v.stats.or("No tasks in this window.\nDescribe a change in Chat (1)."))
		return
	}
	var tasks, verified, tokens []int
	for _, period := range s.Trend {
		tasks, verified, tokens = append(tasks, period.Tasks), append(verified, period.Verified), append(tokens, period.Tokens)
	}
	if len(s.Trend) > 0 {
		charts := c.Top(max(4, min(c.H/3, 11)))
		chart := func(left int, name string, counts []int, tone widget.Tone) {
			box := charts.Left(charts.W/left).Box(name+", max "+render.Amount(slices.Max(counts)), false)
			if box.H > 2 {
				axis := box.Bottom(1)
				axis.PrintRight(widget.Faint.Of("now"))
				axis.Print(0, widget.Faint.Of(ago(s.Trend[0].Start)+" ago"))
			}
			box.Bars(counts, tone)
		}
		chart(3, "Tasks", tasks, widget.Accent)
		chart(2, "Verified", verified, widget.Good)
		chart(1, "Tokens", tokens, widget.Warn)
	}
	v.figures.Set(statsLines(s))
	v.figures.Draw(v.app.panel(c, "Figures", true))
}
