package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"bcode/messages"
)

func Escalations(all []messages.Escalation) string {
	return Table("TASK,#,TRIGGER,STATE,TO,TOKENS,OUTCOME,REASON", all, func(e messages.Escalation) (_, _ []string) {
		return []string{e.Task, fmt.Sprint(e.Number), string(e.Trigger), string(e.State), e.Destination, Amount(e.Tokens), e.Outcome, messages.Brief(e.Reason, 80)}, nil
	})
}

// Proposal is all that the user must know to approve a packet.
func Proposal(e messages.Escalation) string {
	return fmt.Sprintf("A packet is to leave this machine.\n  why:   %s (%s)\n  to:    %s\n  size:  %s, about %d tokens\n  file:  %s",
		e.Reason, e.Trigger, e.Destination, humanize.IBytes(uint64(e.Bytes)), e.Tokens, e.Packet)
}

func Escalation(e messages.Escalation) string {
	switch e.State {
	case messages.Proposed:
		return fmt.Sprintf("The packet is in %s.\nShow it to a stronger model, then run `bcode frontier answer %s FILE`.\n", e.Packet, e.Task)
	case messages.Advised:
		return e.Answer + "\n"
	case messages.AdvisedByHand:
		return fmt.Sprintf("The answer is stored. The next run of %s gets it, or a task that is created --from it.\n", e.Task)
	case messages.Declined, messages.Withheld:
		return fmt.Sprintf("Nothing was sent: %s. The packet is in %s.\n", e.Answer, e.Packet)
	}
	return fmt.Sprintf("%s gave no advice: %s\n", e.Destination, cmp.Or(e.Answer, "it has not answered yet"))
}

func Frontier(s messages.FrontierStatus) string {
	onOff := map[bool]string{true: "on", false: "off"}
	return lines(Columns([][]string{
		{"escalation", onOff[s.Enabled] + map[bool]string{false: "; turn it on with `frontier: {enabled: true}`"}[s.Enabled]},
		{"provider", fmt.Sprintf("%s (%s: %s)", s.Provider, s.Ready.Verdict, s.Ready.Detail)},
		{"approval", onOff[s.RequireApproval]},
		{"packet", "at most " + Amount(s.MaxPacketTokens) + " tokens"},
		{"so far", counts(s.Escalations)},
	}))
}

func counts[Kind ~string](by map[Kind]int) string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(by)) {
		parts = append(parts, fmt.Sprint(by[kind], " ", kind))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func Stats(s messages.Stats) string {
	percent := func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
	figures := lines(Columns([][]string{
		{"tasks", counts(s.ByStatus)},
		{"verified", fmt.Sprintf("%d of %d completed, %.1f an hour over %.2f hours", s.Verified, s.Completed, s.VerifiedPerHour, s.WallHours)},
		{"attempts", fmt.Sprintf("%.1f for each completed task", s.AttemptsPerCompleted)},
		{"local only", fmt.Sprintf("%s; %d completed with a cloud model or an agent CLI", percent(s.LocalOnlyRate), s.CloudCompleted)},
		{"escalations", fmt.Sprintf("%d sent, %d declined, %d blocked; in %s of tasks, %s of tokens", s.EscalationsSent, s.EscalationsDeclined, s.EscalationsBlocked, percent(s.EscalationRate), percent(s.FrontierTokenShare))},
		{"tokens", fmt.Sprintf("%s processed, %s generated, %s cached", Amount(s.ProcessedTokens), Amount(s.GeneratedTokens), Amount(s.CachedTokens))},
		{"gate", fmt.Sprintf("%s, %d failed", Plural(s.VerificationRuns, "run"), s.VerificationFailures)},
		{"context", fmt.Sprintf("%s, %s, %s", Plural(s.Condensations, "condensation"), Plural(s.Resumes, "resume"), Plural(s.ContextResets, "reset"))},
	}))
	providers := Table("PROVIDER,CALLS,FAILURES,PROMPT,CACHED,COMPLETION,COST", s.Providers, func(u messages.ProviderUse) (_, _ []string) {
		return []string{u.Provider, fmt.Sprint(u.Calls), fmt.Sprint(u.Failures), Amount(u.InputTokens), Amount(u.CachedTokens), Amount(u.OutputTokens), fmt.Sprintf("$%.2f", u.CostUSD)}, nil
	})
	actors := Table("ACTOR,RESTARTS,AVAILABILITY", s.Actors, func(a messages.ActorStats) (_, _ []string) {
		return []string{a.Name, fmt.Sprint(a.Restarts), fmt.Sprintf("%.2f%%", 100*a.Availability)}, nil
	})
	return strings.Join(slices.DeleteFunc([]string{figures, providers, actors}, func(part string) bool { return part == "" }), "\n")
}
