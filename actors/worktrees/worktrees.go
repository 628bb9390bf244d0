// Package worktrees is the actor that makes and removes agents' worktree sessions.
package worktrees

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store"
	"bcode/supervisors"
	"bcode/supervisors/events"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/proc"
)

// Worktrees implements messages.WorktreesInbox.
type Worktrees struct {
	Store  *store.Store
	Events *events.Bus
	Runner *proc.Runner
	Inbox  *mailbox.Mailbox[messages.WorktreesInbox]
	// Scratch is a folder for files that last as long as one call.
	Scratch string
	// InUse names an open request that is to run in a worktree, or returns "".
	InUse func(path string) string

	self *supervisors.Self
	// turn is held by the one worker at work, so that two cannot choose the same name.
	turn sync.Mutex
}

func (w *Worktrees) Run(ctx context.Context, self *supervisors.Self) error {
	w.self = self
	self.Ready()
	return w.Inbox.Serve(ctx, w)
}

func (w *Worktrees) Start(wish messages.NewSession) (<-chan messages.SessionResult, error) {
	return w.work(func(ctx context.Context) ([]messages.Session, error) {
		session, err := w.start(ctx, git.Git{Runner: w.Runner, Env: wish.Shell.Env}, wish)
		return []messages.Session{session}, err
	})
}

func (w *Worktrees) End(end messages.SessionEnd) (<-chan messages.SessionResult, error) {
	return w.work(func(ctx context.Context) ([]messages.Session, error) {
		return w.endAll(ctx, git.Git{Runner: w.Runner, Env: end.Shell.Env}, end)
	})
}

func (w *Worktrees) work(do func(context.Context) ([]messages.Session, error)) (<-chan messages.SessionResult, error) {
	results := make(chan messages.SessionResult, 1)
	w.self.Go(func(ctx context.Context) error {
		result := messages.SessionResult{Err: errors.New(messages.Worktrees + " crashed: see `bcode logs worktrees`")}
		defer func() { results <- result }()
		w.turn.Lock()
		defer w.turn.Unlock()
		if result.Sessions, result.Err = do(ctx); ctx.Err() != nil && result.Err != nil {
			result.Err = messages.Errorf(messages.Busy, "%s is stopping", messages.Worktrees)
		}
		return nil
	})
	return results, nil
}

func (w *Worktrees) save(session messages.Session) error {
	batch := store.Batch{}
	batch.PutSession(session)
	if err := w.Store.Commit(batch); err != nil {
		return err
	}
	w.Events.Publish(messages.Event{
		Kind: messages.SessionChanged, Actor: messages.Worktrees, From: session.Agent,
		Text: fmt.Sprintf("%s's session %s is %s", session.Agent, session.Scope, session.State),
	})
	return nil
}
