// Package client is the typed client of the daemon's socket.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"bcode/messages"
)

// A call that meets a restarting or busy daemon is repeated for this long.
const (
	retryFor   = 10 * time.Second
	retryEvery = 20 * time.Millisecond
)

// Client is safe for use by several goroutines.
type Client struct {
	http       http.Client
	onMismatch func(daemonVersion string)
	warned     sync.Once
}

// New makes a client. dial decides whether a stopped daemon is started; an error
// from it ends the call. onMismatch is called once if the daemon is another version.
func New(dial func(context.Context) (net.Conn, error), onMismatch func(daemonVersion string)) *Client {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil {
			return nil, messages.Errorf(messages.KindOf(err), "%v", err)
		}
		return conn, nil
	}}
	return &Client{http: http.Client{Transport: transport}, onMismatch: onMismatch}
}

// Do makes one call.
func Do[In, Out any](ctx context.Context, c *Client, call messages.Call[In, Out], in In) (Out, error) {
	var out Out
	err := retry(ctx, func() error {
		return c.post(ctx, string(call), in, func(body io.Reader) error {
			raw, err := io.ReadAll(body)
			if err != nil {
				return lost(err)
			}
			return json.Unmarshal(raw, &out)
		})
	})
	return out, err
}

// Follow passes each item to handle until ctx ends or the daemon stops. It
// outlasts a daemon restart: handle may change *query to say where to resume.
func Follow[In, Item any](ctx context.Context, c *Client, stream messages.Stream[In, Item], query *In, handle func(Item) error) error {
	return retry(ctx, func() error {
		return c.post(ctx, string(stream), query, func(body io.Reader) error {
			for decoder := json.NewDecoder(body); ; {
				var item Item
				if err := decoder.Decode(&item); err != nil {
					return lost(err)
				}
				if err := handle(item); err != nil {
					return err
				}
			}
		})
	})
}

var errLost = errors.New("cannot get an answer from the daemon")

func lost(cause error) error {
	return fmt.Errorf("%w (%w): see `bcode logs daemon`", errLost, cause)
}

func retry(ctx context.Context, try func() error) error {
	var giveUp time.Time
	for {
		began := time.Now()
		err := try()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		broke := errors.Is(err, errLost)
		if !broke && messages.KindOf(err) != messages.Busy {
			return err
		}
		// A wait or a stream that held for a while starts its patience afresh.
		if giveUp.IsZero() || (broke && time.Since(began) > 5*retryEvery) {
			giveUp = time.Now().Add(retryFor)
		}
		if time.Now().After(giveUp) {
			return err
		}
		time.Sleep(retryEvery)
	}
}

func (c *Client) post(ctx context.Context, route string, in any, read func(io.Reader) error) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://bcode/"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if refusal, ok := errors.AsType[*messages.Error](err); ok {
		return refusal
	} else if err != nil {
		return lost(errors.Unwrap(err))
	}
	defer response.Body.Close()

	if version := response.Header.Get(messages.VersionHeader); version != messages.Version {
		c.warned.Do(func() { c.onMismatch(version) })
	}
	if response.StatusCode == http.StatusOK {
		return read(response.Body)
	}
	var refusal messages.Error
	if json.NewDecoder(response.Body).Decode(&refusal) != nil {
		return fmt.Errorf("cannot call %q: the daemon answers %s", route, response.Status)
	}
	return &refusal
}
