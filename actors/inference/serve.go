package inference

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"bcode/actors/kit/fault"
	"bcode/actors/kit/llama"
	"bcode/hw"
	"bcode/hw/fit"
	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

const (
	pollLoading = 25 * time.Millisecond
	pollHealth  = 10 * time.Second
	// mostMisses is how many checks in a row a loaded server may fail.
	mostMisses = 6
	lastWords  = 8 << 10
)

var errIdle = errors.New("idle")

func oomKills() uint64 { return hw.OOMKills(os.DirFS("/")) }

// serve returns nil when the model has gone unused for long enough. Out of memory, it steps down.
func (i *Inference) serve(ctx context.Context, self *supervisors.Self) error {
	for {
		self.Enter(messages.Starting)
		p, err := i.plan(ctx, true)
		if err != nil {
			return err
		}
		said := &proc.LastLine{Keep: lastWords}
		i.survivedKills = oomKills()
		err = i.runServer(ctx, self, p, said)
		if errors.Is(err, errIdle) {
			self.Healthy()
			return nil
		}
		if _, known := errors.AsType[*messages.Failure](err); known || ctx.Err() != nil {
			return err
		}
		killed := strings.Contains(err.Error(), "signal: killed") && oomKills() > i.survivedKills
		if !killed && !fault.Mentions(said.All(), "out of memory", "failed to allocate", "unable to allocate", "bad_alloc", "outofdevicememory", "insufficient memory") {
			return diagnose(p, err, said)
		}
		lower, ok := fit.StepDown(p.fit, p.ceiling, !killed)
		if !ok {
			return tooLarge(p.model, "it runs out of memory even with the smallest context")
		}
		self.Log.Notef("out of memory; trying a smaller placement")
		i.Store.SetCeiling(p.model.Name, lower)
		if err := i.Store.Flush(); err != nil {
			return messages.Hiccup("%v", err)
		}
	}
}

func diagnose(p plan, exit error, said *proc.LastLine) error {
	switch {
	case fault.Mentions(said.All(), "unknown model architecture"):
		return messages.Fail(messages.MissingDependency, "this llama-server is too old for %s", p.model.Name).WithHint("run `bcode setup --only inference --force`")
	case fault.Mentions(said.All(), "error: invalid argument", "error while handling argument"):
		_, cause, _ := strings.Cut(said.All(), "error")
		return messages.Fail(messages.Config, "llama-server refuses its arguments: error%s", cause).WithHint("mend inference.args, then run `bcode up`")
	case fault.Mentions(said.All(), "error loading model", "model loading error"):
		return unusable(p.model, messages.Fail(messages.Config, "llama-server cannot load %s; `bcode runtime logs` says why", p.model.Name))
	}
	return messages.Fail(messages.Crash, "llama-server ended: %v; its last output: %s", exit, said)
}

// runServer always returns an error: errIdle, a *messages.Failure, or how the process ended.
func (i *Inference) runServer(ctx context.Context, self *supervisors.Self, p plan, said io.Writer) error {
	host, rules := p.host, p.rules
	help, err := host.Help(ctx)
	if err != nil {
		return err
	}
	spec, err := host.Server(p.arguments(help)...)
	if err != nil {
		return err
	}
	endpoint := messages.Endpoint{Socket: host.Home.ModelSocket(), Model: p.model.Name, Context: p.fit.Context}
	_ = os.Remove(endpoint.Socket) // the server leaves it behind, and then will not start
	spec.Dir, spec.Grace, spec.Stdout = host.Home.State, rules.StopTimeout.Std(), io.MultiWriter(self.Log, said)
	spec.Stderr = spec.Stdout
	self.Log.Notef("loading %s: %s", p.model.Name, p.fit.Why)
	process, err := host.Runner.Start(spec)
	if err != nil {
		return proc.StartFailure(err)
	}
	self.Doing(process.PID(), "loading "+p.model.Name)

	ctx, end := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	loaded := false
	watching.Go(func() {
		// A load takes as long as it takes.
		for status := 0; status != http.StatusOK; status, _ = llama.Health(ctx, endpoint) {
			if !wake.Sleep(ctx, pollLoading) {
				return
			}
		}
		i.locked(func() { i.endpoint, i.lastUse = &endpoint, time.Now() })
		loaded = true
		self.Ready()
		self.Doing(process.PID(), "serving "+p.model.Name)
		end(i.watch(ctx, self, endpoint, cmp.Or(host.Settings.IdleAfter.Std(), config.DefaultIdleAfter), rules.CoolOff.Std()))
	})
	err = process.Wait(ctx)
	end(nil)
	watching.Wait()
	i.locked(func() { i.endpoint = nil })
	if !loaded {
		i.known.Forget()
	}
	return cmp.Or(err, errors.New("exit status 0"))
}

// watch returns why a loaded server should end. It withdraws an idle one before
// anyone else can take it.
func (i *Inference) watch(ctx context.Context, self *supervisors.Self, endpoint messages.Endpoint, idleAfter, stableAfter time.Duration) error {
	loaded := time.Now()
	for misses := 0; misses < mostMisses; {
		if !wake.Sleep(ctx, min(pollHealth, idleAfter/4)) {
			return nil
		}
		idle := false
		i.locked(func() {
			if idle = i.users == 0 && time.Since(i.lastUse) >= idleAfter; idle {
				i.endpoint = nil
			}
		})
		if idle {
			return errIdle
		}
		kills := oomKills()
		if status, _ := llama.Health(ctx, endpoint); status != http.StatusOK {
			misses++
		} else if misses, i.survivedKills = 0, kills; time.Since(loaded) >= stableAfter {
			self.Healthy()
		}
	}
	return messages.Fail(messages.Crash, "llama-server stopped answering")
}
