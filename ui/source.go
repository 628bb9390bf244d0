package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"bcode/messages"
	"bcode/messages/client"
)

// retryAfter is how soon what could not be read is tried again.
const retryAfter = 2 * time.Second

// source is something that views show. It is fetched in the background when a frame
// asks for it and it is out of date, so a view that is out of sight costs nothing.
type source[T any] struct {
	app   *app
	fetch func(ctx context.Context, key string) (T, error)
	// It goes out of date after an operation, after an event that it minds, and with age if maxAge is set.
	minds  func(messages.Event) bool
	maxAge time.Duration
	// arrived, if set, is told of each new value.
	arrived func(T)

	key                   string
	value                 T
	err                   error
	loaded, stale, flying bool
	fetched               time.Time
	took                  time.Duration
}

// staleable is a source of any type.
type staleable interface {
	expire()
	hear(messages.Event)
}

func newSource[T any](a *app, maxAge time.Duration, minds func(messages.Event) bool, fetch func(context.Context, string) (T, error)) *source[T] {
	s := &source[T]{app: a, fetch: fetch, minds: minds, maxAge: maxAge, stale: true}
	a.sources = append(a.sources, s)
	return s
}

// calling fetches from the daemon.
func calling[In, Out any](a *app, call messages.Call[In, Out], in In) func(context.Context, string) (Out, error) {
	return func(ctx context.Context, _ string) (Out, error) { return client.Do(ctx, a.Daemon, call, in) }
}

// reading fetches what a command prints as JSON. A check that fails still prints its findings.
func reading[T any](a *app, args ...string) func(context.Context, string) (T, error) {
	return func(ctx context.Context, _ string) (value T, err error) {
		var out bytes.Buffer
		if err = a.Run(ctx, Command{Args: slices.Concat(args, []string{"--json"}), Stdout: &out, Stderr: io.Discard}); out.Len() > 0 {
			err = json.Unmarshal(out.Bytes(), &value)
		}
		return value, err
	}
}

func (s *source[T]) expire() { s.stale = true }

func (s *source[T]) hear(event messages.Event) {
	s.stale = (s.minds != nil && s.minds(event)) || s.stale
}

// of is get for a source that can be about several things.
func (s *source[T]) of(key string) T {
	if key != s.key {
		var none T
		s.key, s.value, s.err, s.loaded, s.stale, s.took = key, none, nil, false, true, 0
	}
	return s.get()
}

// get returns the last value, which after an error is the zero one.
func (s *source[T]) get() T {
	age := time.Since(s.fetched)
	if s.flying || (!s.stale && (s.maxAge == 0 || age < s.maxAge) && (s.err == nil || age < retryAfter)) {
		return s.value
	}
	s.stale, s.flying = false, true
	// Under a flood of events, a slow source rests for as long as it works.
	key, rest := s.key, min(s.took, time.Second)-age
	s.app.spawn(func() {
		time.Sleep(rest)
		began := time.Now()
		value, err := s.fetch(s.app.ctx, key)
		took := time.Since(began)
		s.app.post(func() {
			if s.flying = false; key != s.key {
				return
			}
			s.value, s.err, s.loaded, s.fetched, s.took = value, err, true, time.Now(), took
			if s.arrived != nil && err == nil {
				s.arrived(value)
			}
		})
	})
	return s.value
}

// or gives the words for an empty view: why there is nothing yet, or else what to do next.
func (s *source[T]) or(next string) string {
	switch {
	case s.err != nil:
		return messages.Explain(s.err)
	case !s.loaded:
		return "Loading…"
	}
	return next
}
