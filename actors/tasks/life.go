package tasks

import (
	"cmp"
	"context"
	"maps"
	"time"

	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/policy"
)

// saveWithin bounds the checkpoint of a task that is being stopped. What it misses stays in the worktree.
const saveWithin = 20 * time.Second

// life is a task's time under supervision.
type life struct {
	// env is the caller's. It may hold keys, so it is never stored.
	env  messages.Env
	stop func()
}

func actorOf(id string) string   { return messages.ActorName(messages.Tasks, id) }
func sandboxOf(id string) string { return actorOf(id) + "/sandbox" }

func (t *Tasks) followLedgerLocked(task messages.Task, env messages.Env) {
	l := t.live[task.ID]
	switch {
	case l == nil && task.Running && !t.closed:
		if t.live == nil {
			t.live = map[string]*life{}
		}
		t.live[task.ID] = &life{env: env, stop: func() {}}
		go t.supervise(task.ID)
	case l == nil:
	case !task.Running:
		l.stop()
	case env != nil:
		l.env = env
	}
}

// supervise keeps a task's actors for as long as its ledger says that it runs.
func (t *Tasks) supervise(id string) {
	rules := func() policy.Rules { return policy.Rules{Supervision: t.Config().Supervision} }
	for ctx := t.nextLife(id); ctx != nil; ctx = t.nextLife(id) {
		b := &box{Tasks: t, id: id, inbox: mailbox.New[*box](sandboxOf(id))}
		end := t.Tree.StartFamily(
			supervisors.Actor{Name: actorOf(id), Rules: rules, Run: func(ctx context.Context, self *supervisors.Self) error { return t.work(ctx, self, id, b) }},
			supervisors.Actor{Name: sandboxOf(id), Rules: rules, Run: b.serve},
		)
		<-ctx.Done()
		if err := end(); err != nil {
			t.GiveUp(err)
		}
		if task, err := t.Store.Task(id); err == nil && !task.Running {
			t.Store.ForgetActor(actorOf(id))
			t.Store.ForgetActor(sandboxOf(id))
			if task.Status != messages.TaskCompleted {
				saving, cancel := context.WithTimeout(context.Background(), saveWithin)
				_, _ = t.worktrees(id, t.envOf(id)).checkpoint(saving, "Work in progress") // the next run, or clean-up, says what is wrong
				cancel()
			}
		}
	}
}

// nextLife returns nil, and forgets the task, unless it is to run.
func (t *Tasks) nextLife(id string) (ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if task, _ := t.Store.Task(id); task.Running && !t.closed {
		ctx, t.live[id].stop = context.WithCancel(context.Background())
		return ctx
	}
	delete(t.live, id)
	t.changed.Notify()
	return nil
}

func (t *Tasks) envOf(id string) messages.Env {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.live[id].env
}

// Envs gives each running task's environment, by the name of its actor.
func (t *Tasks) Envs() map[string]messages.Env {
	t.mu.Lock()
	defer t.mu.Unlock()
	envs := map[string]messages.Env{}
	for id, l := range t.live {
		envs[actorOf(id)] = l.env
	}
	return envs
}

// Restore goes on with the tasks that were running, unless the user had stopped the tree.
func (t *Tasks) Restore(wasUp bool, envOf func(actor, path string) messages.Env) error {
	running, err := t.Store.RunningTasks()
	for _, task := range running {
		_, updateErr := t.update(task.ID, func(e *entry) error {
			if e.env = envOf(actorOf(e.ID), e.Path); wasUp {
				e.Spent.Resumes++
				e.note(messages.TaskResumedNote, "the daemon has restarted, and the task goes on")
			} else {
				e.byUser = true
				e.block(interrupted(e.ID, "it was interrupted by `bcode down`"))
			}
			return nil
		})
		err = cmp.Or(err, updateErr)
	}
	return err
}

// Close stops every task's actors for the daemon's exit. Their ledgers still say that they run.
func (t *Tasks) Close() {
	t.mu.Lock()
	t.closed = true
	for l := range maps.Values(t.live) {
		l.stop()
	}
	t.mu.Unlock()
	_ = t.changed.Await(context.Background(), func() bool { return len(t.Envs()) == 0 })
}
