package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/llama"
	"bcode/hw/fit"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/ui/render"
)

const starterConfig = `# bcode needs no settings. For example:
#
# agents:
#   reviewer:
#     command: [my-agent, --quiet]   # prompt on stdin, reply on stdout
# services:
#   web:
#     command: [npm, run, dev]
# inference:
#   context: 32768
`

type setupCmd struct {
	Check bool     `help:"Only report, and exit 1 while a step is open."`
	Only  []string `enum:"config,tools,inference,model,sandbox,frontier" placeholder:"STEP" help:"Only these steps: config, tools, inference, model, sandbox, frontier."`
	Force bool     `help:"With --only, do a step again. For inference, that builds llama.cpp from source."`
	consent
}

func (c setupCmd) Validate() error {
	if c.Force && (len(c.Only) == 0 || slices.Contains(c.Only, "config")) {
		return errors.New("--force needs --only, and never rewrites the configuration")
	}
	return nil
}

// step is one thing that a first run needs.
type step struct {
	name string
	// check returns how things stand, or why the step is open.
	check func() (string, error)
	do    func() error
}

type stepResult struct {
	Step   string `json:"step"`
	Done   bool   `json:"done"`
	Detail string `json:"detail"`
}

func (c setupCmd) Run(s *session) error {
	steps, err := c.steps(s)
	if err != nil {
		return err
	}
	var results []stepResult
	var open []string
	var failure error
	for _, step := range steps {
		if len(c.Only) > 0 && !slices.Contains(c.Only, step.name) {
			continue
		}
		detail, err := step.check()
		if (err != nil || c.Force) && !c.Check {
			if err = step.do(); err == nil {
				detail, err = step.check()
			}
			failure = cmp.Or(failure, err)
		}
		// Only tasks need the last two, and `bcode setup && bcode up` must work without them.
		if err != nil {
			if detail = messages.Explain(err); len(c.Only) > 0 || (step.name != "sandbox" && step.name != "frontier") {
				open = append(open, step.name)
			}
		}
		results = append(results, stepResult{step.name, err == nil, detail})
	}
	err = showList(s, results, func(results []stepResult) string {
		return render.Table("STEP,STATE,DETAIL", results, func(r stepResult) (_, _ []string) {
			return []string{r.Step, map[bool]string{true: "done", false: "open"}[r.Done], r.Detail}, nil
		})
	}, "")
	if len(open) > 0 {
		return messages.Errorf(cmp.Or(messages.KindOf(failure), messages.Refused), "still open: %s; `bcode setup --only STEP` does one", strings.Join(open, ", "))
	}
	return err
}

func (c setupCmd) steps(s *session) ([]step, error) {
	host, err := s.host()
	choices, choicesErr := catalog.Load(s.home)
	// Steps that are asked for by name are needed whatever the provider.
	unlessMoot := func(check func() (string, error)) func() (string, error) {
		switch provider := cmp.Or(choices.Provider, messages.Local); {
		case len(c.Only) == 0 && host.Settings.External():
			return func() (string, error) { return "not needed with a server of your own", nil }
		case len(c.Only) == 0 && provider != messages.Local:
			return func() (string, error) { return "not needed with " + provider, nil }
		}
		return check
	}
	return []step{
		{"config", func() (string, error) { _, err := os.Stat(s.home.Config); return s.home.Config, err }, func() error {
			return cmp.Or(os.MkdirAll(filepath.Dir(s.home.Config), 0o700), os.WriteFile(s.home.Config, []byte(starterConfig), 0o600))
		}},
		{"tools", func() (string, error) { return "bcode needs no outside tools", nil }, func() error { return nil }},
		{"inference", unlessMoot(func() (string, error) { return checkServer(s, host) }), func() error { return c.installServer(s, host) }},
		{"model", unlessMoot(func() (string, error) { return checkModel(s) }), func() error { return c.installModel(s) }},
		{"sandbox", func() (string, error) { return checkSandbox(s) }, func() error { return sandboxBuildCmd{agreed: c.consent}.build(s) }},
		{"frontier", func() (string, error) { return checkFrontier(s) }, func() error { return nil }},
	}, cmp.Or(err, choicesErr)
}

func checkServer(s *session, host llama.Host) (string, error) {
	spec, err := host.Server()
	if err == nil {
		_, err = host.Help(s.ctx)
	}
	return spec.Path, err
}

func checkModel(s *session) (string, error) {
	model, err := llama.Chosen(s.home)
	if err != nil {
		return "", err
	}
	if _, err := fit.Read(model.Location(s.home)); err != nil {
		return "", messages.Fail(messages.MissingDependency, "%v", err).WithHint("run `bcode setup --only model`")
	}
	return model.Name, nil
}

func (c setupCmd) installServer(s *session, host llama.Host) error {
	release := host.Pinned(host.Probe(s.ctx))
	what, install := "downloaded from "+release.Assets, func(ctx context.Context) error { return host.Install(ctx, release, s.stderr, s.progress()) }
	if c.Force || len(release.Archives) == 0 {
		what, install = fmt.Sprintf("built from %s (CUDA: %t), which takes some minutes", release.Source, host.HasCUDA()), func(ctx context.Context) error { return host.Build(ctx, release, s.stderr) }
	}
	if err := c.confirm(s, "%s (MIT licence) is to be %s.", release.Name, what); err != nil {
		return err
	}
	ctx, stop := s.interruptible()
	defer stop()
	if err := install(ctx); err != nil {
		return err
	}
	if _, err := llama.Chosen(s.home); err != nil {
		return nil // there is no model to serve yet
	}
	return s.refreshRuntime()
}

// installModel fetches the model in use, or else the one that fits best.
func (c setupCmd) installModel(s *session) error {
	if model, err := llama.Chosen(s.home); err == nil && model.Repo != "" {
		return c.useModel(s, model, true)
	}
	sh, err := s.shelf()
	if err != nil {
		return err
	}
	best, err := sh.recommend()
	if err != nil {
		return err
	}
	s.notef("%s%s", render.Machine(sh.machine), render.Fit(best.Fit))
	return c.useModel(s, best.Model, c.Force)
}
