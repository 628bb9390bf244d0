// Package api is the actor that serves the daemon's socket: JSON over HTTP.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/keeper"
)

// slowClient is how long a client may stop reading a stream before it is dropped.
const slowClient = time.Minute

// Route is one entry of the socket API.
type Route struct {
	name  string
	serve func(http.ResponseWriter, *http.Request) error
}

// Handle binds a call to its handler.
func Handle[In, Out any](call messages.Call[In, Out], handler func(context.Context, In) (Out, error)) Route {
	return Route{string(call), func(w http.ResponseWriter, r *http.Request) error {
		in, err := read[In](w, r)
		if err != nil {
			return err
		}
		out, err := handler(r.Context(), in)
		if err == nil {
			_ = json.NewEncoder(w).Encode(out) // a client that has left repeats its call
		}
		return err
	}}
}

// Stream binds a stream to its handler, which may call send from several goroutines.
func Stream[In, Item any](stream messages.Stream[In, Item], handler func(ctx context.Context, in In, send func(Item) error) error) Route {
	return Route{string(stream), func(w http.ResponseWriter, r *http.Request) error {
		in, err := read[In](w, r)
		if err != nil {
			return err
		}
		var mu sync.Mutex
		begun := false
		control := http.NewResponseController(w)
		err = handler(r.Context(), in, func(item Item) error {
			mu.Lock()
			defer mu.Unlock()
			begun = true
			return errors.Join(control.SetWriteDeadline(time.Now().Add(slowClient)), json.NewEncoder(w).Encode(item), control.Flush())
		})
		if begun {
			return nil // too late for a status; the client sees the stream end
		}
		return err
	}}
}

// read takes the whole body, after which the server notices a client that hangs up.
func read[In any](w http.ResponseWriter, r *http.Request) (in In, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, messages.MaxEncodedBytes))
	if err == nil {
		err = json.Unmarshal(body, &in)
	}
	if err != nil {
		return in, fmt.Errorf("cannot read the call: %w", err)
	}
	return in, nil
}

// Door is a socket, which stays open across the api's restarts, and the calls
// that it takes. Who can reach the socket is the only access rule.
type Door struct {
	Socket *os.File
	Routes []Route
	// Admit may refuse a call, by the name of its route.
	Admit func(route string) error
}

// API serves its doors.
type API []Door

func (a API) Run(ctx context.Context, self *supervisors.Self) error {
	for _, door := range a {
		listener, err := net.FileListener(door.Socket)
		if err != nil {
			return err
		}
		server := &http.Server{Handler: door, ErrorLog: log.New(self.Log, "", log.LstdFlags), ReadHeaderTimeout: slowClient}
		self.Go(func(ctx context.Context) error {
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			return errors.Join(server.Serve(listener), server.Close())
		})
	}
	self.Ready()
	<-ctx.Done()
	return nil
}

func (d Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(messages.VersionHeader, keeper.Version())
	if err := d.dispatch(w, r); err != nil {
		w.WriteHeader(http.StatusConflict)
		_ = json.NewEncoder(w).Encode(messages.Error{Kind: messages.KindOf(err), Message: err.Error()})
	}
}

func (d Door) dispatch(w http.ResponseWriter, r *http.Request) error {
	for _, route := range d.Routes {
		if r.URL.Path == "/"+route.name {
			if err := d.Admit(route.name); err != nil {
				return err
			}
			return route.serve(w, r)
		}
	}
	return fmt.Errorf("cannot do that with the running daemon (%s), which has no call %q: run `bcode up`", messages.Version, r.URL.Path)
}
