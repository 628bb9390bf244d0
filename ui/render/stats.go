package render

import (
	"fmt"
	"slices"
	"strings"

	"bcode/messages"
)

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
