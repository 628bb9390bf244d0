package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// taskState tells a task that runs from one that waits to be run.
func taskState(t messages.Task) (mark, word string, tone widget.Tone) {
	switch {
	case t.Running:
		return "●", "running", widget.Accent
	case t.Status == messages.TaskCompleted:
		return "✔", string(t.Status), widget.Good
	case t.Status == messages.TaskBlocked:
		return "■", string(t.Status), widget.Warn
	}
	return "○", string(t.Status), widget.Faint
}

func statusOf(t messages.Task) widget.Span {
	mark, word, tone := taskState(t)
	return tone.Of(mark + " " + word)
}

func verdictTone(v messages.Verification) widget.Tone {
	switch v {
	case messages.TaskVerified:
		return widget.Good
	case messages.Failing:
		return widget.Bad
	case messages.NotVerified, "":
		return widget.Faint
	}
	return widget.Warn
}

// changes is nothing for a task that has changed no file.
func changes(repos ...messages.TaskRepo) []widget.Line {
	files, added, removed := render.Changes(repos...)
	if files == 0 {
		return nil
	}
	return []widget.Line{{widget.Plain.Of(render.Plural(files, "file") + " changed "), widget.Good.Of(fmt.Sprint("+", added)), widget.Bad.Of(fmt.Sprint(" -", removed))}}
}

// blockLines say what a stopped task needs.
func blockLines(block *messages.Block) (lines []widget.Line) {
	if block == nil {
		return nil
	}
	lines = widget.Warn.Lines(block.Cause)
	for _, question := range block.Questions {
		lines = append(lines, widget.Under(widget.Warn.Of("? "), widget.Strong.Lines(question))...)
	}
	return append(lines, widget.Under(widget.Strong.Of("next: "), widget.Plain.Lines(block.Hint))...)
}

// outcome sums up a task that has stopped.
func outcome(t messages.Task) []widget.Line {
	head := widget.Line{statusOf(t), widget.Faint.Of(" · "), verdictTone(t.Verification).Of(render.Verdict(t.Verification))}
	return slices.Concat([]widget.Line{head}, blockLines(t.Block), widget.Plain.Lines(t.Summary), widget.Faint.Lines(render.Effort(t)), changes(t.Repos...))
}

// activityLines has the commands' marks, and keeps the line breaks that they leave out.
func activityLines(note messages.Activity) []widget.Line {
	tone := widget.Faint
	switch note.Kind {
	case messages.AttemptNote:
		tone = widget.Strong
	case messages.AgentSaidNote:
		tone = widget.Plain
	case messages.VerdictNote, messages.FrontierAsksNote, messages.FrontierStateNote:
		tone = widget.Accent
	case messages.SentBackNote, messages.FailoverNote, messages.TaskWaitingNote, messages.AgentStoppedNote, messages.ClaimNote:
		tone = widget.Warn
	}
	return widget.Under(tone.Of(render.Activity(messages.Activity{Kind: note.Kind})), tone.Lines(note.Text))
}

// diffLines colours a patch. Inside a hunk, a line that begins with three signs is no file name.
func diffLines(patch string) (lines []widget.Line) {
	inHunk := false
	for line := range strings.Lines(patch) {
		tone := widget.Plain
		switch {
		case strings.HasPrefix(line, "diff "):
			tone, inHunk = widget.Strong, false
		case strings.HasPrefix(line, "@@"):
			tone, inHunk = widget.Accent, true
		case !inHunk:
			tone = widget.Faint
		case line[0] == '+':
			tone = widget.Good
		case line[0] == '-':
			tone = widget.Bad
		}
		lines = append(lines, tone.Lines(line)...)
	}
	return lines
}

func bullets(items []string) (lines []widget.Line) {
	for _, item := range items {
		lines = append(lines, widget.Under(widget.Faint.Of("• "), widget.Plain.Lines(item))...)
	}
	return lines
}

func budgetLines(t messages.Task) (lines []widget.Line) {
	const width, nearlySpent = 16, 0.8
	meter := func(name string, used, limit int, word func(int) string) {
		tone, of := widget.Accent, " of "+word(limit)
		if limit == 0 {
			of = ""
		} else if float64(used) >= nearlySpent*float64(limit) {
			tone = widget.Warn
		}
		lines = append(lines, widget.Line{widget.Faint.Of(fmt.Sprintf("%-13s", name)), tone.Of(widget.Meter(float64(used), float64(limit), width)), widget.Plain.Of(" " + word(used) + of)})
	}
	sent := len(slices.DeleteFunc(slices.Clone(t.Escalations), func(e messages.Escalation) bool { return !e.State.Left() }))
	meter("Attempts", t.Attempts, t.Budget.Attempts, render.Amount)
	meter("Time", int(t.Spent.Time), int(t.Budget.Time), func(n int) string { return render.Span(time.Duration(n)) })
	meter("Tokens", t.Spent.Tokens, t.Budget.Tokens, render.Amount)
	meter("Escalations", sent, t.Budget.Escalations, render.Amount)
	return lines
}

func overviewLines(t messages.Task) []widget.Line {
	var attempts, decisions, worktrees []widget.Line
	for i, attempt := range t.History {
		text := strings.TrimSpace(fmt.Sprintf("%s, %s\n%s", attempt.Agent, attempt.State, cmp.Or(attempt.Reason, attempt.Stopped)))
		attempts = append(attempts, widget.Under(widget.Faint.Of(fmt.Sprintf("%d. ", i+1)), widget.Plain.Lines(text))...)
	}
	for _, decision := range t.Decisions {
		decisions = append(decisions, facts(string(decision.Source), decision.Text)...)
	}
	for _, repo := range t.Repos {
		worktrees = slices.Concat(worktrees, facts(repo.Name, cmp.Or(repo.Worktree, "not made yet")), widget.Under(widget.Plain.Of(strings.Repeat(" ", 13)), changes(repo)))
	}
	return slices.Concat(outcome(t), section("Request", widget.Plain.Lines(t.Request)), section("Criteria", bullets(t.Criteria)),
		section("Budget", budgetLines(t)), section("Attempts", attempts), section("Decisions", decisions),
		section("Worktrees", append(facts("Branch", t.Branch, "Follows", t.From, "Workspace", t.Workspace), worktrees...)))
}

func escalationLines(e messages.Escalation) []widget.Line {
	return section(fmt.Sprintf("%d. %s, %s", e.Number, e.Trigger, e.State), facts("Reason", e.Reason, "To", e.Destination,
		"Packet", fmt.Sprintf("%s (%s, %d tokens)", e.Packet, humanize.IBytes(uint64(e.Bytes)), e.Tokens), "Outcome", e.Outcome, "Answer", e.Answer))
}
