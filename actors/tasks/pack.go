package tasks

import (
	"context"
	"fmt"
	"strings"

	"bcode/messages"
)

// rules never change within a task, so that a model's server can keep them cached.
func (r *run) rules(instructions string) string {
	where := "a git worktree of " + r.task.Repos[0].Name
	if len(r.task.Repos) > 1 {
		where = "a folder with a git worktree for each of several repositories"
	}
	return `You are a software engineer, working alone in ` + where + `. Do the task by changing its files.
- Read the code that you change first, keep to its style, and change no more than the task needs.
- Add or extend a test that fails without your change and passes with it, and run the tests.
- Never skip, delete or weaken a test, and leave the test runner's settings, .bcode/ and CI files alone.
- Do not commit, and do not install anything: your files are committed and checked for you.
- When you are done, say in a few lines what you changed.` + instructions
}

func clipTo(text string, tokens int) string {
	if limit := max(tokens, 300) * messages.BytesPerToken; len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "\n[The rest does not fit.]"
	}
	return text
}

func guidance(decisions []messages.Decision) string {
	var text strings.Builder
	for _, d := range decisions {
		who := map[messages.DecisionSource]string{messages.ByUser: "The user adds: ", messages.ByFrontier: "A stronger model advises: "}[d.Source]
		text.WriteString("- " + who + d.Text + "\n")
	}
	return text.String()
}

func (r *run) heading(repo messages.TaskRepo) string {
	if len(r.task.Repos) == 1 {
		return ""
	}
	return "In " + repo.Name + "/:\n"
}

// goal is all that the user has asked for.
func goal(task messages.Task) string {
	text := "# Task\n" + task.Request + "\n"
	for _, criterion := range task.Criteria {
		text += "- It must be true that: " + criterion + "\n"
	}
	return text + guidance(task.Decisions)
}

func (r *run) packTokens() int {
	settings, _ := r.settings(r.task) // a run does not start with an error
	return int(settings.Budgets.ContextPackTokens)
}

// pack tells an agent that knows nothing else where the task stands, in about so many
// tokens. The goal is always whole. withCode is for one that has seen none of it yet.
func (r *run) pack(ctx context.Context, tokens int, withCode bool) string {
	task := r.task
	var rest strings.Builder
	left := func() int { return tokens - (len(goal(task))+rest.Len())/messages.BytesPerToken }
	section := func(title, text string, share int) {
		if text = strings.TrimSpace(text); text != "" {
			rest.WriteString("\n# " + title + "\n" + clipTo(text, left()/share) + "\n")
		}
	}
	section("A reading of the task, which the task's own words outrank", describeContract(task.Contract), 4)
	section("Where the work stands", progress(task), 3)
	if reports, err := r.Store.Reports(r.id); err == nil {
		section("What the checks said last", findings(reports), 2)
	}
	var diff, code strings.Builder
	for _, repo := range task.Repos {
		if patch, _ := r.patch(ctx, repo, repo.Head); patch != "" {
			diff.WriteString(r.heading(repo) + patch)
		}
	}
	section("The change so far, which is in the files already", diff.String(), 2)
	for _, repo := range task.Repos {
		if share := left() / len(task.Repos); withCode && share > 100 {
			code.WriteString(r.heading(repo) + r.CodePack(ctx, repo.Path, repo.Worktree, goal(task), share))
		}
	}
	section("Code that may matter", code.String(), 1)
	return goal(task) + r.scanner().Redact(rest.String())
}

// progress is the summary from which any agent can take over.
func progress(task messages.Task) string {
	const shown = 4
	var text strings.Builder
	for i, attempt := range task.History {
		switch isLast := i == len(task.History)-1; {
		case i < len(task.History)-shown:
		case attempt.State == messages.AttemptActive && attempt.Starts > 1:
			text.WriteString("This attempt was cut short, and the files may hold part of the work. Look at them, and finish it.\n")
		case attempt.State != messages.AttemptActive:
			fmt.Fprintf(&text, "Attempt %d, by %s, was sent back: %s\n", i+1, attempt.Agent, attempt.Reason)
			if attempt.Account != "" {
				text.WriteString("  It had said: " + messages.Brief(attempt.Account, 300) + "\n")
			}
			repeats := i > 0 && attempt.Signature != "" && attempt.Signature == task.History[i-1].Signature
			if (isLast || i == len(task.History)-2) && (repeats || attempt.Stopped != "") {
				text.WriteString("  That approach is not working" + strings.TrimSuffix(": "+attempt.Stopped, ": ") + ". Take a different one.\n")
			}
		}
	}
	return text.String()
}

func findings(reports messages.TaskReports) string {
	var text strings.Builder
	for _, report := range reports.Reports {
		for _, remark := range report.Findings {
			text.WriteString("- " + remark.String() + "\n")
		}
		for _, stage := range report.Stages {
			if stage.Result == messages.StageFailed {
				fmt.Fprintf(&text, "%s fails in %s: %s\n%s\n", stage.Name, report.Repo, stage.Detail, stage.Output)
			}
		}
	}
	if reports.Compatibility != nil {
		for _, link := range reports.Compatibility.Links {
			fmt.Fprintf(&text, "- The %s link %s, from %s to %s, is %s: %s. %s\n", link.Kind, link.Contract, link.Dependent.Where(), link.Provider.Where(), link.Result, link.Reason, strings.Join(link.Breaking, "; "))
			for _, run := range link.Runs {
				text.WriteString(run.Output)
			}
		}
	}
	return text.String()
}
