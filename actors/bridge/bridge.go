// Package bridge is the actor that answers one agent's requests, one at a time,
// by running the agent.
package bridge

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"bcode/actors/kit/agents"
	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/wake"
)

// retryBoard is the pause before asking again when the board is busy or cannot write.
const retryBoard = 250 * time.Millisecond

// Setup is how the bridge was last started. It may change between runs.
type Setup struct {
	Agent agents.Agent
	// Repo is the bridge's own repository, if it has one.
	Repo string
	// Team is the start of the command line of bcode's MCP server, if it can be offered.
	Team []string
	// Checked is called once the agent has passed its check. If it is nil,
	// no check is due.
	Checked func()
}

// Bridge implements messages.BridgeInbox.
type Bridge struct {
	Inbox *mailbox.Mailbox[messages.BridgeInbox]
	Board *mailbox.Mailbox[messages.BoardInbox]
	Setup func() Setup

	work wake.Signal

	mu sync.Mutex // guards the three below, between the handler and the worker
	// running is the request in progress, and abandon ends its run.
	running string
	abandon context.CancelFunc
	// abandoned holds what was cancelled while the worker was still taking it.
	abandoned string
}

// Run checks the agent, then serves.
func (b *Bridge) Run(ctx context.Context, self *supervisors.Self) error {
	setup := b.Setup()
	if setup.Repo != "" && !git.Exists(setup.Repo) {
		return ownRepoGone(setup)
	}
	if setup.Checked != nil {
		if _, err := setup.Agent.Check(ctx); err != nil {
			return err
		}
		setup.Checked()
	}
	self.Ready()
	self.Go(func(ctx context.Context) error { return b.answerAll(ctx, self) })
	return b.Inbox.Serve(ctx, b)
}

func (b *Bridge) Wake() { b.work.Notify() }

func (b *Bridge) Abandon(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running == id {
		b.abandon()
	}
	b.abandoned = id
}

func (b *Bridge) answerAll(ctx context.Context, self *supervisors.Self) error {
	for {
		woken := b.work.Next()
		job, err := askBoard(ctx, b, self, messages.BoardInbox.Take, b.Setup().Agent.Name)
		if err != nil {
			return err
		}
		if job != nil {
			if err := b.answer(ctx, self, *job); err != nil {
				return err
			}
			continue
		}
		select {
		case <-woken:
		case <-ctx.Done():
			return nil
		}
	}
}

// answer returns an error if the failure is the bridge's, not only the request's.
func (b *Bridge) answer(ctx context.Context, self *supervisors.Self, job messages.Job) error {
	setup := b.Setup()
	self.Log.Notef("%s from %s: %s", job.ID, job.From, messages.Brief(job.Summary, 200))
	outcome := b.run(ctx, self, setup, job)
	self.Doing(0, "")
	if outcome.Reply != "" {
		self.Healthy()
	}
	request, err := askBoard(ctx, b, self, messages.BoardInbox.Settle, messages.Settlement{ID: job.ID, To: job.To, Attempts: job.Attempts, Outcome: outcome})
	if err != nil {
		return err
	}
	self.Log.Notef("%s is %s", job.ID, request.State)

	switch failure := outcome.Failure; {
	case failure == nil:
		return ctx.Err()
	case failure.Class == messages.Repo && job.Repo == setup.Repo:
		return ownRepoGone(setup)
	case failure.Class == messages.Repo, failure.Class == messages.Rejected:
		return nil
	default:
		return failure
	}
}

func (b *Bridge) run(ctx context.Context, self *supervisors.Self, setup Setup, job messages.Job) messages.Outcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b.mu.Lock()
	b.running, b.abandon = job.ID, cancel
	cancelled := b.abandoned == job.ID
	b.mu.Unlock()
	// The request may be retried, and is then no longer cancelled.
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.running, b.abandoned = "", ""
	}()
	if cancelled {
		return messages.Outcome{}
	}

	var outcome messages.Outcome
	if job.Session != "" && git.Main(job.Repo) == job.Repo {
		outcome.Failure = messages.Fail(messages.Rejected, "%s is a main checkout, which no run may edit", job.Repo)
	} else if git.Exists(job.Repo) {
		agent := setup.Agent
		variables := map[string]string{messages.AgentVariable: agent.Name, messages.RequestVariable: job.ID}
		maps.Copy(variables, agent.Config.Env)
		agent.Config.Env = variables
		task := agents.Task{
			Prompt: prompt(job, agent), Repo: job.Repo, Files: job.Files, Edit: job.Session != "", Log: self.Log,
			Started: func(pid int) { self.Doing(pid, "answering "+job.ID) },
		}
		if setup.Team != nil {
			task.Team = slices.Concat(setup.Team, []string{"--agent", agent.Name, "--within", job.ID, "--repo", job.Repo})
		}
		if earlier := job.Earlier; earlier != nil {
			if task.Recap = recap(*earlier); earlier.To == job.To {
				task.Conversation = earlier.Conversation
			}
		}
		outcome = agent.Run(ctx, task)
	}
	// A repository that went away in mid-run is no fault of the agent's.
	if outcome.Reply == "" && !git.Exists(job.Repo) {
		outcome.Failure = messages.Fail(messages.Repo, "the repository %s is gone", job.Repo)
	}
	return outcome
}

func ownRepoGone(setup Setup) error {
	return messages.Fail(messages.Repo, "the bridge's repository %s is gone", setup.Repo).
		WithHint("put it back and run `bcode bridge recover %s`, or run `bcode up` in another one", setup.Agent.Name)
}

// askBoard asks until it gets an answer, so that a reply outlasts a full disk.
// It asks once even if ctx has ended, so that a stopped run is put back.
func askBoard[Q, A any](ctx context.Context, b *Bridge, self *supervisors.Self, method func(messages.BoardInbox, Q) (A, error), question Q) (A, error) {
	for waited := false; ; waited = true {
		askCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), mailbox.Deadline/2)
		answer, err := mailbox.Ask(askCtx, b.Board, method, question)
		cancel()
		if err == nil {
			if waited {
				self.Doing(0, "")
			}
			return answer, nil
		}
		self.Doing(0, err.Error())
		if !wake.Sleep(ctx, retryBoard) {
			return answer, err
		}
	}
}
