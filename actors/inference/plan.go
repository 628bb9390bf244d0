package inference

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/llama"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/supervisors/policy"
)

// plan is one way to run the model in use.
type plan struct {
	host    llama.Host
	rules   policy.Rules
	model   catalog.Model
	fit     messages.Fit
	ceiling messages.Ceiling
}

// plan checks all that can be checked without the server, whose last words are
// often lost. Memory that is only taken for now matters if it is to load now.
func (i *Inference) plan(ctx context.Context, now bool) (p plan, err error) {
	p.host, p.rules = i.Setup()
	p.host.Known = &i.known
	host := p.host
	if p.model, err = llama.Chosen(host.Home); err != nil {
		return p, err
	}
	if _, err := host.Server(); err != nil {
		return p, err
	}
	if !p.model.Present(host.Home) {
		return p, unusable(p.model, messages.Fail(messages.MissingDependency, "the model's file %s is missing", p.model.Location(host.Home)))
	}
	if p.ceiling, err = i.Store.Ceiling(p.model.Name); err != nil {
		return p, err
	}
	machine := host.Machine(ctx)
	if p.fit, err = host.Fit(machine, p.model, p.ceiling); err != nil {
		return p, unusable(p.model, messages.Fail(messages.Config, "%v", err))
	}
	i.locked(func() { i.fit = new(p.fit) })
	if p.fit.Level != messages.FitTooLarge {
		return p, nil
	}
	machine.RAMFree = machine.RAMTotal
	for n := range machine.GPUs {
		machine.GPUs[n].Free = machine.GPUs[n].Total
	}
	if idle, _ := host.Fit(machine, p.model, p.ceiling); idle.Level == messages.FitTooLarge {
		return p, tooLarge(p.model, idle.Why)
	} else if now {
		return p, messages.Fail(messages.Transient, "too little memory is free for %s: %s", p.model.Name, p.fit.Why).
			WithHint("it loads once there is enough; close other programs, or see `bcode model recommend`")
	}
	return p, nil
}

func unusable(model catalog.Model, failure *messages.Failure) error {
	if model.Path != "" {
		return failure.WithHint("put a good copy there and run `bcode runtime start`, or run `bcode setup --only model` for another model")
	}
	return failure.WithHint("run `bcode setup --only model`, which downloads it again")
}

func tooLarge(model catalog.Model, why string) error {
	return messages.Fail(messages.Config, "%s is too large for this machine: %s", model.Name, why).
		WithHint("see `bcode model recommend`, or lower inference.context and run `bcode runtime start --afresh`")
}

// arguments leave out what only this build's help does not list, of the flags that it can do without.
// The user's come last, and so win.
func (p plan) arguments(help string) []string {
	args := slices.Clone(p.fit.Args)
	listed := strings.Fields(strings.ReplaceAll(help, ",", " "))
	if at := slices.Index(args, "--cache-ram"); at >= 0 && !slices.Contains(listed, "--cache-ram") {
		args = slices.Delete(args, at, at+2)
	}
	for _, spellings := range [][]string{{"--jinja"}, {"--offline"}, {"--no-ui", "--no-webui"}} {
		if at := slices.IndexFunc(spellings, func(flag string) bool { return slices.Contains(listed, flag) }); at >= 0 {
			args = append(args, spellings[at])
		}
	}
	// The socket is named from its folder, since a whole path may be too long for one.
	where := []string{"--model", p.model.Location(p.host.Home), "--alias", p.model.Name, "--host", filepath.Base(p.host.Home.ModelSocket())}
	return slices.Concat(args, p.model.Args, p.host.Settings.Args, where)
}
