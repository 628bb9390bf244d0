// Package inference is the actor that keeps the local model served. It loads the
// model when it is wanted, and sleeps by ending the server, which frees all its memory.
package inference

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"bcode/actors/kit/llama"
	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
	"bcode/supervisors"
	"bcode/supervisors/policy"
	"bcode/supervisors/wake"
)

// Inference outlives the actor's restarts, so that its callers can wait through one.
type Inference struct {
	Store *store.Store
	Tree  *supervisors.Tree
	// Setup is how the actor was last started.
	Setup func() (llama.Host, policy.Rules)

	used  wake.Signal
	known llama.Answers
	// awake belongs to Run. It has a crashed server loaded again at once.
	awake bool
	// survivedKills is the count of kills for memory when the server was last seen alive.
	survivedKills uint64

	mu    sync.Mutex // guards the four below
	users int
	// lastUse is when the last user left.
	lastUse time.Time
	// endpoint is nil unless the model is served.
	endpoint *messages.Endpoint
	fit      *messages.Fit
}

func (i *Inference) locked(change func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change()
}

func (i *Inference) Run(ctx context.Context, self *supervisors.Self) error {
	defer i.locked(func() { i.endpoint = nil })
	host, _ := i.Setup()
	if host.Settings.External() {
		return i.watchExternal(ctx, self, host.Settings)
	}
	// What is wrong shows at once, although nothing is to be loaded yet.
	if !i.awake {
		if _, err := i.plan(ctx, false); err != nil {
			return err
		}
	}
	for {
		if !i.awake {
			self.Enter(messages.Sleeping)
			if err := i.used.Await(ctx, func() (wanted bool) {
				i.locked(func() { wanted = i.users > 0 })
				return wanted
			}); err != nil {
				return err
			}
		}
		err := i.serve(ctx, self)
		failure, classed := errors.AsType[*messages.Failure](err)
		paused := classed && (failure.Class == messages.Config || failure.Class == messages.MissingDependency)
		if i.awake = err != nil && !paused && ctx.Err() == nil; err != nil {
			return err
		}
	}
}

// watchExternal shows in the tree whether the user's own server can be reached.
func (i *Inference) watchExternal(ctx context.Context, self *supervisors.Self, settings config.Inference) error {
	const lookEvery = 15 * time.Second
	endpoint := messages.Endpoint{URL: settings.ExternalURL, Model: settings.Model, Context: int(settings.Context)}
	for first := true; first || wake.Sleep(ctx, lookEvery); first = false {
		// Another kind of server need not have /health, and any answer shows that it is there.
		if status, err := llama.Health(ctx, endpoint); err != nil {
			return messages.Fail(messages.Transient, "cannot reach %s: %v", endpoint.URL, err).WithHint("start that server, or mend inference.external_url; it keeps trying by itself")
		} else if status == http.StatusServiceUnavailable {
			return messages.Fail(messages.Transient, "%s is loading its model", endpoint.URL).WithHint("it keeps trying by itself")
		}
		if first {
			i.locked(func() { i.endpoint, i.fit = &endpoint, nil })
			self.Ready()
			self.Healthy()
		}
	}
	return nil
}

// Acquire waits until the model is served, through a slow load or a crash, and
// keeps it awake until release.
func (i *Inference) Acquire(ctx context.Context) (endpoint messages.Endpoint, release func(), err error) {
	count := func(change int) {
		i.locked(func() { i.users, i.lastUse = i.users+change, time.Now() })
		i.used.Notify()
	}
	count(1)
	release = sync.OnceFunc(func() { count(-1) })
	var failure error
	err = i.Tree.Await(ctx, func() (served bool) {
		i.locked(func() {
			if served = i.endpoint != nil; served {
				endpoint = *i.endpoint
			}
		})
		if !served {
			failure = obstacle(i.Tree.Status(messages.Inference))
		}
		return served || failure != nil
	})
	if err = cmp.Or(err, failure); err != nil {
		release()
	}
	return endpoint, release, err
}

// obstacle is nil while the model is on its way. Only a pause that the user must
// end is passed on as one.
func obstacle(row messages.Status) error {
	failure := messages.Fail(messages.Transient, "the local model is %s: %s", row.State, cmp.Or(row.Error, "on request")).WithHint("%s", row.Hint)
	switch {
	case row.State == messages.Paused && row.RetryAt == nil:
		failure.Class = row.Failure
	case row.State == messages.Paused, row.State == messages.Stopped, row.State == messages.Backoff && !row.Failure.IsCrash():
	default:
		return nil
	}
	return failure
}

// ForgetCeiling lets the model in use try its full placement again.
func (i *Inference) ForgetCeiling() {
	host, _ := i.Setup()
	if model, err := llama.Chosen(host.Home); err == nil {
		i.Store.SetCeiling(model.Name, messages.Ceiling{})
		_ = i.Store.Flush() // the store tries again by itself
	}
}

// Status words the actor's row. It does not touch the server.
func (i *Inference) Status(row messages.Status) messages.Runtime {
	host, _ := i.Setup()
	states := map[messages.State]string{messages.Starting: "loading", messages.Running: "serving"}
	runtime := messages.Runtime{State: cmp.Or(states[row.State], string(row.State)), Mode: "managed", Endpoint: host.Home.ModelSocket(), Actor: row}
	if host.Settings.External() {
		runtime.Mode, runtime.Endpoint = "external", host.Settings.ExternalURL
	}
	i.locked(func() { runtime.Fit = i.fit })
	return runtime
}
