package gate

import (
	"context"

	"bcode/messages"
)

// JudgeTask judges each repository that a task has changed, as of its last checkpoint.
func (g Gate) JudgeTask(ctx context.Context, task messages.Task, full bool) (messages.TaskReports, error) {
	reports := messages.TaskReports{Task: task.ID, Reports: []messages.RepoReport{}}
	for _, repo := range task.Repos {
		if len(repo.Changed) == 0 {
			continue
		}
		report, err := g.Judge(ctx, Change{Repo: repo.Path, Base: repo.Base, Head: repo.Head, Full: full})
		if err != nil {
			return reports, err
		}
		reports.Reports = append(reports.Reports, messages.RepoReport{Repo: repo.Name, Report: report})
	}
	return reports, nil
}
