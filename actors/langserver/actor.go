package langserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/graph"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/wake"
)

const (
	// answerWithin allows for a server's first reading of a large project.
	answerWithin = 2 * time.Minute
	mostWaiting  = 16
)

// Inbox is what the actor is asked.
type Inbox interface {
	Enqueue(Question) (<-chan Answer, error)
}

// Method is what is asked of a definition.
type Method string

const (
	Hover           Method = "textDocument/hover"
	References      Method = "textDocument/references"
	Implementations Method = "textDocument/implementation"
)

// Question is about a definition in Graph, which is that of the checkout at Root.
type Question struct {
	Host   sandbox.Host
	Root   string
	Graph  *graph.Graph
	File   *graph.File
	Def    graph.Def
	Method Method
}

// Answer has a Signature for Hover, and otherwise the Places that are within the checkout.
type Answer struct {
	Signature string
	Places    []Place
	Err       error
}

type Place struct {
	File string
	Line int
}

type waiting struct {
	Question
	answer chan Answer
}

// Actor serves one checkout at a time, since a server can take gigabytes.
type Actor struct {
	Server Server
	Inbox  *mailbox.Mailbox[Inbox]
	Idle   func() time.Duration

	queue chan waiting
}

// Ask waits for the answer.
func (a *Actor) Ask(ctx context.Context, q Question) Answer {
	answers, err := mailbox.Ask(ctx, a.Inbox, Inbox.Enqueue, q)
	if err != nil {
		return Answer{Err: err}
	}
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		return Answer{Err: context.Cause(ctx)}
	}
}

func (a *Actor) Enqueue(q Question) (<-chan Answer, error) {
	w := waiting{q, make(chan Answer, 1)}
	select {
	case a.queue <- w:
		return w.answer, nil
	default:
		return nil, fmt.Errorf("it has %d questions waiting", mostWaiting)
	}
}

func (a *Actor) Run(ctx context.Context, self *supervisors.Self) error {
	queue := make(chan waiting, mostWaiting)
	a.queue = queue
	self.Enter(messages.Sleeping)
	self.Go(func(ctx context.Context) error { return a.work(ctx, self, queue) })
	err := a.Inbox.Serve(ctx, a)
	close(queue)
	for w := range queue {
		w.answer <- Answer{Err: errors.New("it stopped")}
	}
	return err
}

func (a *Actor) work(ctx context.Context, self *supervisors.Self, queue <-chan waiting) error {
	var s *session
	rest := func() {
		if s != nil {
			s.stop()
			s = nil
			self.Enter(messages.Sleeping)
		}
	}
	defer rest()
	for {
		var idle <-chan time.Time
		var ended <-chan struct{}
		if s != nil {
			idle, ended = time.After(a.Idle()), s.ended
		}
		select {
		case <-ctx.Done():
			return nil
		case <-idle:
			rest()
		case <-ended:
			return messages.Fail(messages.Crash, "%v", s.cause)
		case w, ok := <-queue:
			if !ok {
				return nil
			} else if s != nil && !s.canFollow(w.Question) {
				rest()
			}
			answer := a.answer(ctx, self, &s, w.Question)
			if w.answer <- answer; errors.Is(answer.Err, errSilent) {
				return answer.Err
			}
		}
	}
}

var errSilent = errors.New("it gave no answer within two minutes")

// answer starts a session if *s is nil.
func (a *Actor) answer(ctx context.Context, self *supervisors.Self, s **session, q Question) (answer Answer) {
	asking, cancel := wake.WithTimeout(ctx, answerWithin, errSilent)
	defer cancel()
	if *s == nil {
		if *s, answer.Err = a.start(ctx, self, q); answer.Err != nil {
			return answer
		}
	}
	if answer = (*s).ask(asking, q); answer.Err == nil {
		self.Healthy()
	} else if asking.Err() != nil {
		answer.Err = context.Cause(asking)
	}
	return answer
}

func (a *Actor) start(ctx context.Context, self *supervisors.Self, q Question) (*session, error) {
	if kind := q.Host.Kind(); kind != config.Bubblewrap {
		return nil, fmt.Errorf("language servers run only in bubblewrap, and the sandbox is %s", kind)
	}
	box, err := sandbox.Open(ctx, q.Host)
	if err != nil {
		return nil, err
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, stdout := io.Pipe()
	running, stop := context.WithCancel(ctx)
	s := newSession(running, a.Server, q, replies, requests)
	s.stop = func() {
		stop()
		replies.Close()
		requests.Close()
		<-s.ended
	}
	// One cache for each repository, so that none can poison another's.
	main := git.Main(q.Root)
	cache := filepath.Join(q.Host.Home.Cache(), "servers", fmt.Sprintf("%.12x", sha256.Sum256([]byte(main))))
	_ = os.Chtimes(cache, time.Time{}, time.Now()) // so that it is not pruned as unused
	room := sandbox.Room{Dir: q.Root, ReadOnly: true, Cache: sandbox.Cache{Dir: cache}}
	if main != q.Root {
		room.Checkout = main
	}
	go func() {
		defer close(s.ended)
		defer stdin.Close()
		defer stdout.Close()
		exit, err := box.Run(running, room, sandbox.Command{Argv: a.Server.Argv, Stream: stdin, Stdout: stdout, Stderr: self.Log, Started: func(pid int) {
			self.Enter(messages.Running)
			self.Doing(pid, q.Root)
		}})
		if s.cause = err; err == nil {
			s.cause = fmt.Errorf("it ended: %s", exit)
		}
	}()
	return s, nil
}
