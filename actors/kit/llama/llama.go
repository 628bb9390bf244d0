// Package llama finds, installs and reaches llama-server.
package llama

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/hw/fit"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/store/config"
	"bcode/store/paths"
	"bcode/supervisors/proc"
)

const program = "llama-server"

// Host is this machine, with one environment and the user's settings.
type Host struct {
	Runner   *proc.Runner
	Env      messages.Env
	Home     paths.Paths
	Settings config.Inference
	// Known, if set, spares asking the same program the same thing again.
	Known *Answers
}

// Server takes the configured program, else the one that setup installed, else
// the one on PATH. Its error is a *messages.Failure.
func (h Host) Server(args ...string) (proc.Spec, error) {
	name := program
	if _, err := os.Stat(filepath.Join(h.Home.Llama(), program)); err == nil {
		name = filepath.Join(h.Home.Llama(), program)
	}
	// The server reads its flags, and a key, from these too.
	env := slices.DeleteFunc(slices.Clone(h.Env), func(entry string) bool { return strings.HasPrefix(entry, "LLAMA_") })
	spec, err := proc.Command(append([]string{cmp.Or(h.Settings.Server, name)}, args...), filepath.Dir(h.Home.Config), env)
	if err != nil && h.Settings.Server != "" {
		return spec, messages.Fail(messages.MissingDependency, "cannot run %s", h.Settings.Server).WithHint("mend inference.server, or remove it and run `bcode setup --only inference`")
	} else if err != nil {
		return spec, messages.Fail(messages.MissingDependency, "%s is not installed", program).WithHint("run `bcode setup --only inference`")
	}
	spec.Dir = "/"
	return spec, nil
}

// Fit places a model by its file, or before a download by its profile.
func (h Host) Fit(machine messages.Machine, model catalog.Model, ceiling messages.Ceiling) (messages.Fit, error) {
	shape := fit.Guess(model)
	if model.Path != "" || model.Present(h.Home) {
		var err error
		if shape, err = fit.Read(model.Location(h.Home)); err != nil {
			return messages.Fit{Name: model.Name, Level: messages.FitUnknown, Why: err.Error()}, err
		}
	}
	wish := fit.WishFor(model, int(h.Settings.Context), strings.ToLower(h.Settings.CacheType))
	wish.Ceiling = ceiling
	placed := fit.Place(machine, shape, wish)
	placed.Name = model.Name
	return placed, nil
}

// Chosen returns the model in use. Its error is a *messages.Failure.
func Chosen(home paths.Paths) (model catalog.Model, err error) {
	choices, err := catalog.Load(home)
	if err == nil && choices.Model == "" {
		return model, messages.Fail(messages.MissingDependency, "no local model has been chosen").WithHint("run `bcode setup --only model`, or `bcode model use NAME`")
	} else if err == nil {
		model, err = choices.Find(choices.Model)
	}
	if err != nil {
		return model, messages.Fail(messages.Config, "%v", err).WithHint("mend %s, then run `bcode model use NAME`", home.Choices())
	}
	return model, nil
}
