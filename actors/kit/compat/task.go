package compat

import (
	"context"

	"bcode/actors/kit/gate"
	"bcode/messages"
)

// JudgeTask judges a task's last checkpoint: each repository that it has changed and then, if those pass, the links between them.
func JudgeTask(ctx context.Context, g gate.Gate, task messages.Task, full bool) (messages.TaskReports, error) {
	reports := messages.TaskReports{Task: task.ID, Reports: []messages.RepoReport{}}
	var sides []Side
	for _, repo := range task.Repos {
		if sides = append(sides, Side{repo.Name, repo.Path, repo.Base, repo.Head}); len(repo.Changed) == 0 {
			continue
		}
		report, err := g.Judge(ctx, gate.Change{Repo: repo.Path, Base: repo.Base, Head: repo.Head, Full: full})
		if err != nil {
			return reports, err
		}
		reports.Reports = append(reports.Reports, messages.RepoReport{Repo: repo.Name, Report: report})
	}
	if verdict, _ := reports.Verdict(); !verdict.Green() {
		return reports, nil
	}
	links, err := Check(ctx, g, sides, task.Outside)
	if len(links.Links) > 0 {
		reports.Compatibility = &links
	}
	return reports, err
}
