package tasks

import (
	"context"
	"errors"

	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
)

// box is a task's sandbox actor, and the sandbox.Runner that leads to it.
type box struct {
	*Tasks
	id    string
	inbox *mailbox.Mailbox[*box]

	// These belong to one life of the actor.
	self    *supervisors.Self
	sandbox *sandbox.Sandbox
}

type boxJob struct {
	wanted  context.Context
	room    sandbox.Room
	command sandbox.Command
}

type boxResult struct {
	exit sandbox.Exit
	err  error
}

func (t *Tasks) host(env messages.Env, unsafe bool) sandbox.Host {
	return sandbox.Host{Runner: t.Runner, Env: env, Home: t.Home, Settings: t.Config().Sandbox, Unsafe: unsafe}
}

func (b *box) serve(ctx context.Context, self *supervisors.Self) error {
	task, err := b.Store.Task(b.id)
	if err != nil {
		return err
	}
	b.self = self
	if b.sandbox, err = sandbox.Open(ctx, b.host(b.envOf(b.id), task.Unsafe)); err != nil {
		return err
	}
	self.Ready()
	return b.inbox.Serve(ctx, b)
}

func (b *box) start(job boxJob) (<-chan boxResult, error) {
	self, open, results := b.self, b.sandbox, make(chan boxResult, 1)
	self.Go(func(life context.Context) error {
		result := boxResult{err: messages.Fail(messages.Crash, "the sandbox is restarting")}
		defer func() { results <- result }()
		ctx, cancel := context.WithCancel(job.wanted)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		started := job.command.Started
		job.command.Started = func(pid int) {
			if self.Doing(pid, "running a command"); started != nil {
				started(pid)
			}
		}
		exit, err := open.Run(ctx, job.room, job.command)
		if self.Doing(0, ""); life.Err() == nil {
			result = boxResult{exit, err}
		}
		if failure, ok := errors.AsType[*messages.Failure](err); ok && failure.Class == messages.Crash {
			return new(*failure) // the caller has the first, and may change it
		} else if err == nil {
			self.Healthy()
		}
		return nil
	})
	return results, nil
}

// ready waits out a restart. A pause that only the user can end is an error.
func (b *box) ready(ctx context.Context) error {
	var row messages.Status
	err := b.Tree.Await(ctx, func() bool {
		row = b.Tree.Status(sandboxOf(b.id))
		return row.State == messages.Running || (row.State == messages.Paused && row.RetryAt == nil)
	})
	if err == nil && row.State == messages.Paused {
		return blocked{Code: messages.CannotWork, Cause: row.Error, Hint: row.Hint}
	}
	return err
}

func (b *box) Run(ctx context.Context, room sandbox.Room, command sandbox.Command) (sandbox.Exit, error) {
	if err := b.ready(ctx); err != nil {
		return sandbox.Exit{}, err
	}
	// The command's writers are the caller's, so this must not return while it may still start.
	results, err := mailbox.Ask(context.WithoutCancel(ctx), b.inbox, (*box).start, boxJob{ctx, room, command})
	if err != nil {
		return sandbox.Exit{}, messages.Fail(messages.Crash, "%v", err)
	}
	result := <-results
	return result.exit, result.err
}
