package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/wake"
)

// The pause between checks starts short, for a quick service, and doubles.
const firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond

// checkTimeout keeps one check that hangs from using all the time.
const checkTimeout = 10 * time.Second

// awaitReady returns a crash if the checks do not all pass in time.
func (s *Service) awaitReady(parent context.Context, setup Setup, announced *phraseWatcher) error {
	if !setup.Config.Ready.IsSet() {
		return nil
	}
	timeout := cmp.Or(setup.Config.Ready.Timeout.Std(), config.DefaultReadyTimeout)
	ctx, cancel := wake.WithTimeout(parent, timeout, context.DeadlineExceeded)
	defer cancel()
	var obstacle error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := s.check(ctx, setup, announced)
		if _, hopeless := errors.AsType[*messages.Failure](err); err == nil || hopeless {
			return err
		}
		if obstacle == nil || ctx.Err() == nil {
			obstacle = err
		}
		if !wake.Sleep(ctx, pause) {
			return messages.Fail(messages.Crash, "it was not ready within %s: %v", timeout, obstacle)
		}
	}
}

func (s *Service) check(ctx context.Context, setup Setup, announced *phraseWatcher) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	ready := setup.Config.Ready
	if ready.Log != "" && !announced.seen.Load() {
		return fmt.Errorf("it has not printed %q", ready.Log)
	}
	if ready.TCP != "" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", ready.Address())
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
	if ready.HTTP != "" {
		if err := get(ctx, ready.HTTP); err != nil {
			return err
		}
	}
	if len(ready.Command) == 0 {
		return nil
	}
	spec, err := setup.command(ready.Command)
	if err == nil {
		_, err = s.Runner.Output(ctx, spec)
	}
	return err
}

// get goes through no proxy and follows no redirect: only the service is asked.
func get(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answers %s", request.URL.Redacted(), response.Status)
	}
	return nil
}

// phraseWatcher notices a phrase in a stream, also across two writes.
type phraseWatcher struct {
	phrase []byte
	end    []byte
	seen   atomic.Bool
}

func (w *phraseWatcher) Write(data []byte) (int, error) {
	if len(w.phrase) > 0 && !w.seen.Load() {
		w.end = append(w.end, data...)
		w.seen.Store(bytes.Contains(w.end, w.phrase))
		w.end = bytes.Clone(w.end[max(0, len(w.end)-len(w.phrase)):])
	}
	return len(data), nil
}
