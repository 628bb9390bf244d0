package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bcode/messages"
)

// Limits above any real use, which keep a ledger small enough to store at each step.
const (
	mostRunning   = 1000
	mostDecisions = 200
	mostAttempts  = 200
)

func checkText(what string, texts ...string) error {
	if all := strings.Join(texts, ""); len(all) > messages.MaxSummaryBytes {
		return fmt.Errorf("cannot take %s over 128 KiB: put the rest in a file of the repository", what)
	}
	return nil
}

// Run starts a task, or has one that waits try again now.
func (t *Tasks) Run(wish messages.TaskRun) (messages.Task, error) {
	task, err := t.update(wish.ID, func(e *entry) error {
		clarify := strings.TrimSpace(wish.Clarify)
		e.env = wish.Env.Without(messages.AgentVariable, messages.RequestVariable)
		switch {
		case e.Tokens[1] == wish.Token:
			return nil
		case e.Status == messages.TaskCompleted:
			return fmt.Errorf("%s is completed: to build on it, run `bcode task create --from %[1]s --run REQUEST`", e.ID)
		case e.Status.Final():
			return fmt.Errorf("%s is %s, and cannot run again", e.ID, e.Status)
		case len(t.live) >= mostRunning && !e.Running:
			return fmt.Errorf("cannot start it: %d tasks are running or queued", len(t.live))
		case len(e.Decisions) >= mostDecisions && clarify != "":
			return errors.New("the task has had all the guidance that it can hold: cancel it, and create one --from it")
		}
		if e.Running {
			// Guidance from another terminal must not take away what the run was given.
			wish.Unsafe, wish.ApproveFrontier = e.Unsafe, e.ApproveFrontier || wish.ApproveFrontier
			wish.LanguageServers = wish.LanguageServers || e.LanguageServers
			wish.Attended, wish.CondenseEachRetry = e.Attended || wish.Attended, e.CondenseEachRetry || wish.CondenseEachRetry
		} else if e.Block != nil {
			e.Spent.Resumes++
			e.note(messages.TaskResumedNote, "resumed")
		}
		if clarify != "" {
			e.decide(messages.ByUser, clarify)
			if e.note(messages.TaskGuidedNote, "%s", clarify); e.Phase == messages.PhaseSetup {
				e.Contract = nil
			}
		}
		e.Status, e.Block, e.Running, e.Holds, e.Tokens[1] = messages.TaskActive, nil, true, nil, wish.Token
		e.Path = wish.Env.Get("PATH")
		var said []string
		for _, decision := range e.Decisions {
			if decision.Source == messages.ByUser {
				said = append(said, decision.Text)
			}
		}
		_, settingsErr := t.settings(*e.Task)
		return cmp.Or(checkText("guidance", said...), settingsErr, t.setOptions(e.Task, wish.RunOptions))
	})
	for _, actor := range []string{actorOf(task.ID), sandboxOf(task.ID)} {
		if err == nil && t.Tree.Status(actor).Failure != "" {
			t.Tree.Forgive(actor)
		}
	}
	return task, err
}

func interrupted(id, cause string) messages.Block {
	return messages.Block{Code: messages.Interrupted, Cause: cause, Hint: "its work is kept; to go on, run `bcode task run " + id + "`"}
}

// Interrupt returns once the task has stopped.
func (t *Tasks) Interrupt(ctx context.Context, id string) (messages.Task, error) {
	task, err := t.update(id, func(e *entry) error {
		if e.byUser = true; e.Running {
			e.block(interrupted(e.ID, "it was interrupted"))
		}
		return nil
	})
	if err != nil {
		return task, err
	}
	return t.awaitStopped(ctx, task.ID)
}

// Cancel keeps the task's work, on its branch.
func (t *Tasks) Cancel(ctx context.Context, id string) (messages.Task, error) {
	task, err := t.update(id, func(e *entry) error {
		switch e.byUser = true; {
		case e.Status == messages.TaskCancelled:
		case e.Status.Final():
			return fmt.Errorf("%s is %s already: to remove its worktree, run `bcode task cleanup %[1]s`", e.ID, e.Status)
		default:
			if len(e.History) > 0 && e.attempt().State == messages.AttemptActive {
				e.attempt().State, e.attempt().Reason = messages.AttemptRejected, "the task was cancelled"
			}
			e.Phase = messages.PhaseDone
			e.stop(messages.TaskCancelled, nil, "on request")
		}
		return nil
	})
	if err == nil {
		task, err = t.awaitStopped(ctx, task.ID)
		t.release(ctx, task.ID)
	}
	return task, err
}

// stopped returns a task that is not running.
func (t *Tasks) stopped(id string) (messages.Task, error) {
	task, err := t.current(id)
	if err == nil && task.Running {
		err = fmt.Errorf("%s is running: wait for it, or run `bcode task interrupt %[1]s`", task.ID)
	}
	return task, err
}

// Save commits what the user has changed in a stopped task's worktrees, and returns the task as it then is.
func (t *Tasks) Save(ctx context.Context, wish messages.TaskShell) (messages.Task, error) {
	task, err := t.stopped(wish.ID)
	if err != nil {
		return task, err
	}
	return t.worktrees(task.ID, wish.Env).checkpoint(ctx, "Work by hand")
}

// Reports are the gate's last, marked where the work has moved on since.
func (t *Tasks) Reports(id string) (reports messages.TaskReports, err error) {
	task, err := t.Store.Task(id)
	if err == nil {
		reports, err = t.Store.Reports(task.ID)
	}
	if reports.Compatibility != nil {
		heads := map[string]string{}
		for _, repo := range task.Repos {
			heads[repo.Name] = repo.Head
		}
		reports.Compatibility.MarkStale(heads)
	}
	return reports, err
}

// Record takes the verdict of a gate that the user ran.
func (t *Tasks) Record(reports messages.TaskReports) (messages.Task, error) {
	return t.update(reports.Task, func(e *entry) error {
		// A targeted pass says less than a full one of the same work.
		if verdict, _ := reports.Verdict(); e.Running || !reports.Cover(*e.Task) || (verdict == messages.TargetedPass && e.Verification.Green()) {
			return nil
		}
		e.byUser = true
		e.judged(reports)
		return nil
	})
}

func (e *entry) judged(reports messages.TaskReports) {
	e.batch.PutReports(reports)
	e.Verification, e.Summary = reports.Verdict()
	if e.Spent.Verifications++; e.Verification == messages.Failing {
		e.Spent.Rejections++
	}
	e.note(messages.VerdictNote, "%s: %s", e.Verification, e.Summary)
}

// Applied records that the user has taken the work.
func (t *Tasks) Applied(ctx context.Context, id string) (messages.Task, error) {
	task, err := t.update(id, func(e *entry) error {
		if e.AppliedAt, e.byUser = time.Now(), true; e.Status == messages.TaskCompleted {
			e.Phase = messages.PhaseDone
		}
		e.note(messages.TaskAppliedNote, "applied")
		return nil
	})
	if err == nil {
		t.release(ctx, task.ID)
	}
	return task, err
}
