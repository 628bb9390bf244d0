package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"bcode/actors/kit/llama"
	"bcode/hw/fit"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/catalog"
	"bcode/store/config"
	"bcode/ui/render"
)

// host is this machine as this shell sees it. None of these commands needs the daemon.
func (s *session) host() (llama.Host, error) {
	runner, runnerErr := ownRunner()
	settings, err := config.Load(s.home.Config)
	if err := cmp.Or(err, runnerErr); err != nil {
		return llama.Host{}, err
	}
	return llama.Host{Runner: runner, Env: os.Environ(), Home: s.home, Settings: settings.Inference}, nil
}

// ifRunning returns a session that asks the daemon only if it is up.
func (s *session) ifRunning() *session {
	passive := *s
	passive.start, passive.client = startNever, nil
	return &passive
}

type hwCmd struct{}

func (hwCmd) Run(s *session) error {
	host, err := s.host()
	if err != nil {
		return err
	}
	machine := host.Probe(s.ctx)
	return show(s, machine, func() string { return render.Machine(machine) })
}

// shelf is the models, and the machine that they are measured against.
type shelf struct {
	llama.Host
	choices catalog.Choices
	machine messages.Machine
}

func (s *session) shelf() (sh shelf, err error) {
	if sh.Host, err = s.host(); err == nil {
		sh.choices, err = catalog.Load(s.home)
	}
	if err != nil {
		return sh, err
	}
	sh.machine = sh.Machine(s.ctx)
	for _, problem := range sh.machine.Problems {
		s.notef("Note: %s.", problem)
	}
	// What the model in use has on the GPU would be free for another. Its weights in
	// RAM are a cached file, which counts as free already.
	if runtime, err := client.Do(s.ctx, s.ifRunning().daemon(), messages.ShowRuntime, struct{}{}); err == nil && runtime.Actor.PID != 0 && runtime.Fit != nil {
		for i := range sh.machine.GPUs {
			gpu := &sh.machine.GPUs[i]
			gpu.Free = min(gpu.Total, gpu.Free+runtime.Fit.VRAMBytes/uint64(len(sh.machine.GPUs)))
		}
	}
	return sh, nil
}

// rated is a model with its fit.
type rated struct {
	messages.Fit
	Model      catalog.Model  `json:"model"`
	Status     catalog.Status `json:"status"`
	Downloaded bool           `json:"downloaded"`
	InUse      bool           `json:"in_use"`
	// Recommended is set only in a list.
	Recommended bool `json:"recommended"`
}

func (sh shelf) rate(model catalog.Model) (rated, error) {
	placed, err := sh.Fit(sh.machine, model, messages.Ceiling{})
	return rated{placed, model, model.Status, model.Present(sh.Home), model.Name == sh.choices.Model, false}, err
}

// rateAll shows a damaged file as of unknown fit. best is -1 if nothing fits.
func (sh shelf) rateAll() (all []rated, best int) {
	var fits []messages.Fit
	models := sh.choices.Offered()
	for _, model := range models {
		r, _ := sh.rate(model)
		all, fits = append(all, r), append(fits, r.Fit)
	}
	if best = fit.Recommend(models, fits); best >= 0 {
		all[best].Recommended = true
	}
	return all, best
}

func (sh shelf) recommend() (rated, error) {
	all, best := sh.rateAll()
	if best < 0 {
		return rated{}, fmt.Errorf("no model on the list fits in this machine's free memory; add a smaller one with `bcode model add`, or use a cloud provider with `bcode provider use`")
	}
	return all[best], nil
}

func (r rated) describe() string {
	return render.Fit(r.Fit) + render.Model(r.Model.Bytes, r.Model.Licence, r.Model.Notice, r.Status.Meaning())
}

type modelListCmd struct{}

func (modelListCmd) Run(s *session) error {
	sh, err := s.shelf()
	if err != nil {
		return err
	}
	all, _ := sh.rateAll()
	return show(s, all, func() string {
		return render.Table("MODEL,FIT,RAM,VRAM,SIZE,LICENCE,STATUS,NOTE", all, func(r rated) (_, _ []string) {
			var notes []string
			for _, note := range []struct {
				holds bool
				text  string
			}{{r.InUse, "in use"}, {r.Downloaded, "here"}, {r.Recommended, "recommended"}} {
				if note.holds {
					notes = append(notes, note.text)
				}
			}
			return []string{r.Name, string(r.Level), render.Bytes(r.RAMBytes), render.Bytes(r.VRAMBytes), render.Bytes(r.Model.Bytes), r.Model.Licence, string(r.Status), strings.Join(notes, ", ")}, nil
		}) + "\nvalidated: " + catalog.Validated.Meaning() + ".\n"
	})
}

// modelFitCmd is also show.
type modelFitCmd struct {
	Model     string `arg:"" optional:"" help:"A model's name, or a GGUF file. The default is the one in use."`
	Context   count  `aliases:"ctx,ctx-size" placeholder:"TOKENS" help:"The context size, in place of inference.context."`
	CacheType string `placeholder:"TYPE" help:"The KV cache's type, such as f16 or q8_0."`
}

func (c modelFitCmd) Run(s *session) error {
	sh, err := s.shelf()
	if err != nil {
		return err
	}
	sh.Settings.Context, sh.Settings.CacheType = cmp.Or(config.Count(c.Context), sh.Settings.Context), cmp.Or(c.CacheType, sh.Settings.CacheType)
	if err := sh.Settings.Check(); err != nil {
		return messages.Errorf(messages.BadUsage, "%v", err)
	}
	model, err := sh.choices.Find(cmp.Or(c.Model, sh.choices.Model))
	if info, statErr := os.Stat(c.Model); err != nil && statErr == nil {
		model, err = catalog.Model{Name: filepath.Base(c.Model), Path: absolute(c.Model), Bytes: uint64(info.Size()), Status: catalog.Added}, nil
	}
	if err != nil {
		return err
	}
	r, err := sh.rate(model)
	if err != nil {
		return err
	}
	return show(s, r, r.describe)
}

type modelRecommendCmd struct{}

func (modelRecommendCmd) Run(s *session) error {
	sh, err := s.shelf()
	if err != nil {
		return err
	}
	r, err := sh.recommend()
	if err != nil {
		return err
	}
	return show(s, r, func() string { return r.describe() + "\nTo use it: bcode model use " + r.Name + "\n" })
}
