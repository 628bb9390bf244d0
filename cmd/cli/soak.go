package cli

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"bcode/bench/soak"
	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

type soakCmd struct {
	Duration    messages.Duration `default:"10m" help:"How long to go on. Ctrl-C winds up early."`
	Seed        uint64            `placeholder:"N" help:"Deal the faults as an earlier run did."`
	SpareDaemon bool              `help:"Never kill the daemon or the keeper, and so judge the trend of one daemon's heap."`
}

func (c soakCmd) Run(s *session) error {
	if c.Duration.Std() < time.Second {
		return messages.Errorf(messages.BadUsage, "--duration must be a second or more")
	}
	options := soak.Options{Duration: c.Duration.Std(), Seed: cmp.Or(c.Seed, 1+rand.Uint64N(1e9)), SpareDaemon: c.SpareDaemon}
	host, err := s.host()
	if err != nil {
		return err
	} else if server, err := host.Server(); err == nil {
		options.LlamaServer = server.Path
	}
	s.notef("Soaking a scratch tree for %s, with the seed %d. Your own tree is not touched.", c.Duration, options.Seed)
	ctx, stop := s.interruptible()
	defer stop()
	step := min(max(options.Duration/20, 5*time.Second), time.Minute)
	due := step
	report, err := soak.Run(ctx, host.Runner, options, func(now soak.Report) {
		if now.Elapsed.Std() >= due && now.Trends == nil {
			due += step
			s.notef("%s", soakCounts(now))
		}
	})
	if err == nil {
		err = show(s, report, func() string { return soakText(report) })
	}
	if err == nil && report.Breach != "" {
		again := fmt.Sprintf("bcode soak --seed %d --duration %s%s", options.Seed, c.Duration, map[bool]string{true: " --spare-daemon"}[c.SpareDaemon])
		return fmt.Errorf("a promise was broken %s\nThe logs are in %s. `%s` deals the same faults", report.Breach, report.Logs, again)
	}
	return err
}

func soakCounts(r soak.Report) string {
	return fmt.Sprintf("%s: %d faults, %d requests, %d messages, %d claims, %d tasks", r.Elapsed, r.Faults, r.Requests, r.Messages, r.Claims, r.Tasks)
}

func soakText(r soak.Report) string {
	text := "\n" + render.Table("FAULT,COUNT,MEDIAN,99TH,RECOVERY OVER THE RUN", r.Recoveries, func(r soak.Recovery) (_, _ []string) {
		return []string{r.Fault, fmt.Sprint(r.Count), fmt.Sprintf("%.1f ms", r.Median), fmt.Sprintf("%.0f ms", r.P99), chart(r.Times)}, nil
	}) + "\n" + render.Table("LEVEL,WARM,AT THE END,JUDGED,OVER THE RUN", r.Trends, func(t soak.Trend) (_, _ []string) {
		return []string{t.Name, fmt.Sprintf("%.1f", t.Settled), fmt.Sprintf("%.1f", t.End), map[bool]string{true: "yes", false: "no"}[t.Judged], chart(t.Values)}, nil
	}) + "\n" + soakCounts(r) + ".\n"
	if !r.RealModel {
		text += "A scripted server stood in for llama-server, which is not installed.\n"
	}
	if r.Unaudited > 0 {
		text += fmt.Sprintf("%d were pruned before they could be looked up again.\n", r.Unaudited)
	}
	if r.Elapsed.Std() < soak.JudgedAfter {
		text += fmt.Sprintf("Trends are judged in a run of %s or more.\n", soak.JudgedAfter)
	}
	if r.Breach == "" {
		text += "No breach.\n"
	}
	return text
}

// chart shows the median of each stretch of values.
func chart(values []float64) string {
	const columns = 24
	heights := []int{1}
	for stretch := range slices.Chunk(values, len(values)/columns+1) {
		heights = append(heights, 1+int(100*slices.Sorted(slices.Values(stretch))[len(stretch)/2]))
	}
	return widget.Spark(heights[1:], slices.Max(heights))
}
