// Package tasks holds the actors that take a request through an agent's attempts and
// the gate to a verified branch. Each step is stored before it is taken.
package tasks

import (
	"context"
	"fmt"
	"sync"
	"time"

	"bcode/actors/kit/agents"
	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
	"bcode/store/paths"
	"bcode/supervisors"
	"bcode/supervisors/events"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

// Daemon is what tasks need of the rest.
type Daemon interface {
	agents.Models
	Config() *config.Config
	Agent(name string, env messages.Env) agents.Agent
	// Window returns the name of the provider that access means, and the context to use with it.
	Window(ctx context.Context, provider string) (name string, tokens int, err error)
	CodePack(ctx context.Context, repo, worktree, request string, tokens int) string
	QueryCode(ctx context.Context, repo, worktree, kind, name string) (string, error)
	OpenClaims() []messages.Claim
	// GiveUp ends the daemon, for an actor that will not stop.
	GiveUp(error)
}

// Tasks keeps the ledgers, and an actor for each task that runs. Any goroutine may call it.
type Tasks struct {
	Daemon
	Store  *store.Store
	Events *events.Bus
	Tree   *supervisors.Tree
	Runner *proc.Runner
	Home   paths.Paths
	Board  *mailbox.Mailbox[messages.BoardInbox]

	queue   queue
	changed wake.Signal

	mu     sync.Mutex // orders the writes to ledgers, and guards the three below
	live   map[string]*life
	closed bool
	// lastNumber is the last given to a task or an activity.
	lastNumber int64
}

// settings are the user's, under those of the task's workspace. Even with an error they can be used.
func (t *Tasks) settings(task messages.Task) (config.Tasks, error) {
	return t.Config().Under(config.WorkspaceFile(t.Home.Config, task.Workspace))
}

// entry is a task being changed, with what is to be stored along with it.
type entry struct {
	*messages.Task
	batch store.Batch
	notes []messages.Activity
	// byUser marks a change of which the user need not be told.
	byUser bool
	// env is for a task that the change starts.
	env messages.Env
}

func (e *entry) note(kind messages.ActivityKind, format string, args ...any) {
	e.notes = append(e.notes, messages.Activity{Kind: kind, Text: fmt.Sprintf(format, args...)})
}

func (e *entry) decide(source messages.DecisionSource, text string) {
	e.Decisions = append(e.Decisions, messages.Decision{Source: source, Text: text})
}

// attempt returns the last one, which must exist.
func (e *entry) attempt() *messages.Attempt { return &e.History[len(e.History)-1] }

func (e *entry) stop(status messages.TaskStatus, block *messages.Block, why string) {
	e.Status, e.Block, e.Running = status, block, false
	e.note(messages.TaskStoppedNote, "%s: %s", status, why)
	for i := range e.Escalations {
		escalation := &e.Escalations[i]
		if outcome := map[messages.TaskStatus]string{messages.TaskCompleted: "helped", messages.TaskCancelled: "no_effect"}[status]; outcome != "" && escalation.Answer != "" {
			if escalation.State == messages.Advised || escalation.State == messages.AdvisedByHand {
				escalation.Outcome, escalation.ChangedCode = outcome, escalation.Heads != heads(*e.Task)
			}
		}
	}
}

func (e *entry) block(block messages.Block) { e.stop(messages.TaskBlocked, &block, block.Cause) }

// update stores a change to a task, and starts or stops its actors to match.
func (t *Tasks) update(id string, change func(*entry) error) (messages.Task, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	task, err := t.Store.Task(id)
	if err != nil {
		return task, err
	}
	return t.commitLocked(task, change)
}

func (t *Tasks) commitLocked(task messages.Task, change func(*entry) error) (messages.Task, error) {
	before, e := task, &entry{Task: &task, batch: store.Batch{}}
	if err := change(e); err != nil {
		return before, err
	}
	task.Attempts, task.UpdatedAt = len(task.History), time.Now()
	e.batch.PutTask(task)
	for _, activity := range e.notes {
		e.batch.PutActivity(task.ID, t.stampLocked(activity))
	}
	if err := t.Store.Commit(e.batch); err != nil {
		return before, err
	}
	t.followLedgerLocked(task, e.env)
	if shown := standing(task); shown != standing(before) || before.UpdatedAt.IsZero() {
		t.Events.Publish(messages.Event{Kind: messages.TaskEvent(task.Status), Actor: actorOf(task.ID), Again: e.byUser || task.Trial || task.Status == before.Status, Text: shown})
	}
	t.changed.Notify()
	return task, nil
}

// standing is all of a task that the tree's timeline shows.
func standing(task messages.Task) string {
	switch {
	case !task.CleanedAt.IsZero():
		return "cleaned up"
	case !task.AppliedAt.IsZero():
		return "applied"
	case task.Block != nil:
		return task.Block.Cause + "; " + task.Block.Hint
	case task.Status.Final():
		return fmt.Sprintf("%s, %s", task.Status, task.Verification)
	case !task.Running:
		return "created"
	}
	return fmt.Sprintf("%s, attempt %d", task.Phase, task.Attempts)
}

func (t *Tasks) nextNumberLocked() int64 {
	t.lastNumber = max(t.lastNumber+1, time.Now().UnixMicro())
	return t.lastNumber
}

func (t *Tasks) stampLocked(activity messages.Activity) messages.Activity {
	const longest = 2000
	activity.ID, activity.Time, activity.Text = t.nextNumberLocked(), time.Now(), messages.Brief(activity.Text, longest)
	return activity
}

// note adds activity that changes nothing else. A crash may lose the last few.
func (t *Tasks) note(id string, kind messages.ActivityKind, text string) {
	t.mu.Lock()
	t.Store.AddActivity(id, t.stampLocked(messages.Activity{Kind: kind, Text: text}))
	t.mu.Unlock()
	t.changed.Notify()
}

// Follow sends the task and its activity now and after each change, until the task has stopped.
func (t *Tasks) Follow(ctx context.Context, query messages.TaskQuery, send func(messages.TaskUpdate) error) error {
	var sent time.Time
	var err error
	waitErr := t.changed.Await(ctx, func() bool {
		var update messages.TaskUpdate
		if update.Task, err = t.current(query.ID); err != nil {
			return true
		}
		query.ID = update.Task.ID
		if update.Activity, err = t.Store.Activity(query); len(update.Activity) > 0 {
			query.After, query.Limit = update.Activity[len(update.Activity)-1].ID, 0
		}
		if err == nil && (len(update.Activity) > 0 || !update.Task.UpdatedAt.Equal(sent) || !update.Task.Running) {
			sent, err = update.Task.UpdatedAt, send(update)
		}
		return err != nil || !update.Task.Running
	})
	if err != nil {
		return err
	}
	return waitErr
}

// current shows a task as running for as long as its actors are.
func (t *Tasks) current(id string) (messages.Task, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	task, err := t.Store.Task(id)
	task.Running = task.Running || t.live[task.ID] != nil
	return task, err
}

// awaitStopped returns the task once its actors are gone, or once it has been started again.
func (t *Tasks) awaitStopped(ctx context.Context, id string) (task messages.Task, err error) {
	waitErr := t.changed.Await(ctx, func() bool {
		task, err = t.current(id)
		return err != nil || !task.Running || task.Status == messages.TaskActive
	})
	if err != nil {
		return task, err
	}
	return task, waitErr
}
