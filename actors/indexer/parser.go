package indexer

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"bcode/actors/kit/graph"
	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/proc"
)

const (
	// window is how many files one refresh has the child work on at a time.
	window = 32
	// The child ends when it has had no work for childIdle, and is killed when it has answered nothing for hungAfter.
	childIdle, hungAfter = 2 * time.Second, time.Minute
)

// strikes counts the child's deaths that a file may have caused: one for being in
// work at a death, and one more for being the only one in work at another.
type strikes struct {
	mu     sync.Mutex
	counts map[string]int
}

func (s *strikes) of(j job) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[j.file()]
}

func (s *strikes) set(j job, count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	if s.counts[j.file()] = count; count == 0 {
		delete(s.counts, j.file())
	}
}

func (j job) file() string { return filepath.Join(j.Root, j.Path) }

type order struct {
	job
	record chan string
}

// parser runs the child for one life of the actor.
type parser struct {
	runner  *proc.Runner
	self    *supervisors.Self
	jobs    chan order
	strikes *strikes
}

// parse returns a file's record, or "" if its hash is the known one.
func (p *parser) parse(ctx context.Context, j job) (record string, err error) {
	if p.strikes.of(j) > 1 {
		p.strikes.set(j, 0)
		return graph.Skipped(crashed), nil
	}
	o := order{j, make(chan string, 1)}
	for jobs := p.jobs; ; jobs = nil {
		select {
		case jobs <- o:
		case record = <-o.record:
			p.strikes.set(j, 0)
			return record, nil
		case <-ctx.Done():
			return "", errInterrupted
		}
	}
}

func (p *parser) run(ctx context.Context) error {
	for {
		select {
		case first := <-p.jobs:
			if err := p.serve(ctx, first); err != nil {
				return err
			}
			p.self.Enter(messages.Sleeping)
		case <-ctx.Done():
			return nil
		}
	}
}

// serve runs one child until it is idle.
func (p *parser) serve(ctx context.Context, first order) error {
	self, selfErr := proc.Self()
	stdin, requests, inErr := os.Pipe()
	answers, stdout, outErr := os.Pipe()
	defer requests.Close()
	defer answers.Close()
	var process *proc.Process
	err := cmp.Or(selfErr, inErr, outErr)
	if err == nil {
		spec := proc.Spec{Path: self, Argv: []string{"bcode", ChildArg}, Dir: "/", Env: os.Environ(), Files: []*os.File{stdin, stdout}, Stderr: p.self.Log}
		process, err = p.runner.Start(spec)
	}
	stdin.Close()
	stdout.Close()
	if err != nil {
		return proc.StartFailure(err)
	}
	p.self.Enter(messages.Running)
	p.self.Doing(process.PID(), "parsing")

	alive, kill := context.WithCancel(ctx)
	defer kill()
	replies, exited := make(chan reply), make(chan error, 1)
	go func() { exited <- process.Wait(alive) }()
	go func() {
		defer close(replies)
		for decoder := gob.NewDecoder(answers); ; {
			var r reply
			if decoder.Decode(&r) != nil {
				return
			}
			select {
			case replies <- r:
			case <-alive.Done():
			}
		}
	}()
	unanswered, err := p.exchange(ctx, first, requests, replies)
	if !errors.Is(err, io.EOF) {
		kill()
	}
	exit := <-exited
	if err == nil || ctx.Err() != nil {
		return nil
	}
	for _, o := range unanswered {
		count := 1
		if len(unanswered) == 1 {
			count += p.strikes.of(o.job)
		}
		p.strikes.set(o.job, count)
	}
	if errors.Is(err, io.EOF) {
		err = cmp.Or(exit, err)
	}
	return messages.Fail(messages.Crash, "the parser ended: %v", err)
}

// exchange returns no error when the child has been idle, and io.EOF if it has died.
func (p *parser) exchange(ctx context.Context, first order, requests *os.File, replies <-chan reply) (map[int]order, error) {
	pending, encoder, next := map[int]order{}, gob.NewEncoder(requests), 0
	send := func(o order) {
		next++
		o.ID, pending[next] = next, o
		_ = requests.SetWriteDeadline(time.Now().Add(hungAfter))
		_ = encoder.Encode(o.job) // a child that does not read is found by its silence
	}
	send(first)
	for timer := time.NewTimer(hungAfter); ; {
		jobs := p.jobs
		if len(pending) >= window {
			jobs = nil
		}
		select {
		case o := <-jobs:
			send(o)
		case r, ok := <-replies:
			if !ok {
				return pending, io.EOF
			}
			pending[r.ID].record <- r.Record
			delete(pending, r.ID)
		case <-timer.C:
			if len(pending) > 0 {
				return pending, errors.New("it gave no answer for a minute")
			}
			return nil, nil
		case <-ctx.Done():
			return nil, nil
		}
		if timer.Reset(hungAfter); len(pending) == 0 {
			timer.Reset(childIdle)
		}
	}
}
