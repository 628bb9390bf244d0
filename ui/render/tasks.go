package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"bcode/messages"
)

// Plural counts a noun that takes an s.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Amount is short for large counts.
func Amount(n int) string {
	switch {
	case n >= 10_000_000:
		return fmt.Sprint(n/1_000_000, "M")
	case n >= 10_000:
		return fmt.Sprint(n/1000, "k")
	}
	return fmt.Sprint(n)
}

// TaskTokens are all that a task's agents have processed.
func TaskTokens(task messages.Task) (tokens int) {
	for _, use := range task.Spent.Providers {
		tokens += use.Processed()
	}
	return tokens
}

// Effort is what a task has spent.
func Effort(t messages.Task) string {
	return fmt.Sprintf("%s · %s tokens · %s", Plural(t.Attempts, "attempt"), Amount(TaskTokens(t)), Span(t.Spent.Time.Std()))
}

// Changes sums up what has changed in some of a task's repositories.
func Changes(repos ...messages.TaskRepo) (files, added, removed int) {
	for _, repo := range repos {
		files, added, removed = files+len(repo.Changed), added+repo.Added, removed+repo.Removed
	}
	return files, added, removed
}

// Tasks has under each blocked task what it needs.
func Tasks(tasks []messages.Task) string {
	return Table("ID,STATUS,PHASE,VERIFICATION,ATTEMPTS,AGENT,TOKENS,REQUEST", tasks, func(t messages.Task) (_, under []string) {
		if t.Block != nil {
			under = []string{messages.Brief(t.Block.Cause, 200), "next: " + t.Block.Hint}
		}
		return []string{t.ID, string(t.Status), string(t.Phase), string(t.Verification), fmt.Sprint(t.Attempts), t.Agent, Amount(TaskTokens(t)), messages.Brief(t.Request, 50)}, under
	})
}

// Activity is one line of a task's progress.
func Activity(a messages.Activity) string {
	mark := map[messages.ActivityKind]string{
		messages.AttemptNote: "━━", messages.AgentToolNote: "⚙", messages.AgentSaidNote: "│", messages.SentBackNote: "↺", messages.FailoverNote: "⇄",
		messages.TaskWaitingNote: "…", messages.FrontierAsksNote: "?", messages.AgentStoppedNote: "!", messages.ClaimNote: "!",
	}[a.Kind]
	return cmp.Or(mark, "·") + " " + messages.Brief(a.Text, 400)
}

// Timeline has the time and kind of each entry.
func Timeline(all []messages.Activity) string {
	var text strings.Builder
	for _, a := range all {
		fmt.Fprintf(&text, "%s  %-17s  %s\n", a.Time.Local().Format(time.DateTime), a.Kind, a.Text)
	}
	return text.String()
}

// Outcome says where a task stands, and what to do next.
func Outcome(t messages.Task) string {
	files, added, removed := Changes(t.Repos...)
	cost := fmt.Sprintf("%s\n  %s changed +%d -%d\n", Effort(t), Plural(files, "file"), added, removed)
	for _, repo := range t.Repos {
		if len(repo.LeftOut) > 0 {
			cost += indentBy2("not part of the change, being ignored, secret or another repository: " + messages.Brief(strings.Join(repo.LeftOut, ", "), 300))
		}
	}
	switch {
	case t.Status == messages.TaskCompleted:
		next := fmt.Sprintf("  next: `bcode task diff %s` to review it, `bcode task apply %[1]s` to take it\n", t.ID)
		if !t.AppliedAt.IsZero() {
			next = "  applied at " + t.AppliedAt.Local().Format(time.DateTime) + "\n"
		}
		return fmt.Sprintf("✔ %s is done · %s · %s%s%s", t.ID, Verdict(t.Verification), cost, indentBy2(t.Summary), next)
	case t.Block != nil:
		text := fmt.Sprintf("■ %s is blocked (%s) · %s%s", t.ID, t.Block.Code, cost, indentBy2(t.Block.Cause))
		for _, question := range t.Block.Questions {
			text += indentBy2("? " + question)
		}
		return text + indentBy2("next: "+t.Block.Hint)
	case t.Status.Final():
		return fmt.Sprintf("✘ %s is %s · %s", t.ID, t.Status, cost)
	case t.Running:
		return fmt.Sprintf("◆ %s is running (%s) · branch %s\n  next: `bcode task events %[1]s --follow` to watch it\n", t.ID, t.Phase, t.Branch)
	}
	return fmt.Sprintf("◆ %s is created · branch %s\n  next: `bcode task run %[1]s`\n", t.ID, t.Branch)
}

func indentBy2(text string) string {
	if text == "" {
		return ""
	}
	return "  " + messages.Brief(text, 2000) + "\n"
}

// Task is all of a ledger, with the gate's last reports.
func Task(t messages.Task, reports messages.TaskReports) string {
	rows := [][]string{
		{"request", messages.Brief(t.Request, 2000)},
		{"status", fmt.Sprintf("%s, %s, %s", t.Status, t.Phase, t.Verification)},
		{"agents", strings.Join(t.Agents, ", ") + "; now " + t.Agent},
		{"budget", fmt.Sprintf("%d of %d attempts, %s of %s, %s of %s built-in tokens", t.Attempts, t.Budget.Attempts, Span(t.Spent.Time.Std()), Span(t.Budget.Time.Std()), Amount(t.Spent.Tokens), Amount(t.Budget.Tokens))},
	}
	for _, criterion := range t.Criteria {
		rows = append(rows, []string{"criterion", messages.Brief(criterion, 300)})
	}
	if t.From != "" {
		rows = append(rows, []string{"builds on", t.From})
	}
	for _, repo := range t.Repos {
		place := ", in " + repo.Worktree
		if repo.Head == "" || !t.CleanedAt.IsZero() {
			place = ""
		}
		rows = append(rows, []string{"repository", messages.Brief(fmt.Sprintf("%s: %s from %.12s%s", repo.Name, t.Branch, repo.Base, place), 600)})
	}
	for i, attempt := range t.History {
		rows = append(rows, []string{fmt.Sprint("attempt ", i+1), strings.TrimSuffix(fmt.Sprintf("%s, by %s: %s", attempt.State, attempt.Agent, cmp.Or(attempt.Reason, messages.Brief(attempt.Account, 200))), ": ")})
	}
	for _, decision := range t.Decisions {
		rows = append(rows, []string{string(decision.Source), messages.Brief(decision.Text, 300)})
	}
	text := lines(Columns(rows)) + "\n"
	if len(t.Escalations) > 0 {
		text += Escalations(t.Escalations) + "\n"
	}
	if len(reports.Reports) > 0 {
		if !reports.Cover(t) {
			text += "The work has changed since this report.\n"
		}
		text += Reports(reports) + "\n"
	}
	return text + Outcome(t)
}

func lines(all []string) string { return strings.Join(all, "\n") + "\n" }

// Reports names the repository of each report, if there are several.
func Reports(reports messages.TaskReports) string {
	if len(reports.Reports) == 1 && reports.Compatibility == nil {
		return Report(reports.Reports[0].Report)
	}
	var text strings.Builder
	for _, report := range reports.Reports {
		text.WriteString("== " + report.Repo + "\n" + Report(report.Report) + "\n")
	}
	if reports.Compatibility != nil {
		text.WriteString(Compatibility(*reports.Compatibility) + "\n")
	}
	verdict, summary := reports.Verdict()
	return text.String() + Verdict(verdict) + "\n" + messages.Brief(summary, 2000) + "\n"
}
