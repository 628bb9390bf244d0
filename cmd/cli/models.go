package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"bcode/actors/kit/fetch"
	"bcode/hw/fit"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/store/config"
	"bcode/store/secrets"
	"bcode/ui/render"
)

type modelCmd struct {
	List      modelListCmd      `cmd:"" help:"List the models, and how each fits this machine."`
	Show      modelFitCmd       `cmd:"" help:"Show a model, with its licence and placement."`
	Fit       modelFitCmd       `cmd:"" help:"Show where a model or a GGUF file would go, and why."`
	Recommend modelRecommendCmd `cmd:"" help:"Name the best model for this machine."`
	Use       modelUseCmd       `cmd:"" help:"Make a model the local one, downloading it if need be."`
	Fetch     modelFetchCmd     `cmd:"" help:"Download a model. Run it again to resume."`
	Add       modelAddCmd       `cmd:"" help:"Add a GGUF file of yours, or one on Hugging Face."`
	Remove    modelRemoveCmd    `cmd:"" help:"Delete a download, and forget a model that you added. A file of your own stays."`
	Token     struct {
		Set    tokenCmd `cmd:"" help:"Store it, from a hidden prompt or stdin."`
		Delete tokenCmd `cmd:"" help:"Forget it."`
	} `cmd:"" help:"Set or delete the Hugging Face token, for gated models."`
}

type modelName struct {
	Name string `arg:"" help:"The model."`
}

func (n modelName) find(s *session) (model catalog.Model, inUse bool, err error) {
	choices, err := catalog.Load(s.home)
	if err == nil {
		model, err = choices.Find(n.Name)
	}
	return model, choices.Model == model.Name, err
}

func (s *session) hub() (fetch.Hub, error) {
	token, _, err := secrets.Vault{Home: s.home}.Get(secrets.HuggingFace)
	return fetch.Hub{Endpoint: os.Getenv("HF_ENDPOINT"), Token: token}, err
}

// fetchModel leaves a file that is there alone, unless it is forced.
func (c consent) fetchModel(s *session, model catalog.Model, force bool) error {
	path := model.Location(s.home)
	if model.Status == catalog.InReview {
		return fmt.Errorf("cannot use %s: %s", model.Name, model.Status.Meaning())
	}
	if model.Repo != "" && (force || !model.Present(s.home)) {
		hub, err := s.hub()
		if err != nil {
			return err
		}
		if err := c.confirm(s, "%s is to be downloaded from %s.\n%s", model.Name, model.Repo,
			strings.TrimRight(render.Model(model.Bytes, model.Licence, model.Notice, model.Status.Meaning()), "\n")); err != nil {
			return err
		}
		if err := hub.Download(model, path, s.progress()).Run(s.ctx); err != nil {
			return err
		}
	}
	_, err := fit.Read(path)
	return err
}

// refreshRuntime lets a running daemon take up a change of model or server.
func (s *session) refreshRuntime() error {
	return s.controlIfRunning(messages.Restart, messages.Inference)
}

func (s *session) controlIfRunning(action messages.Action, group string, names ...string) error {
	_, err := s.ifRunning().control(messages.Control{Action: action, Group: group, Names: names})
	if messages.KindOf(err) == messages.NotRunning {
		return nil
	}
	return err
}

type modelFetchCmd struct {
	modelName
	consent
	Force bool `help:"Download it again, although it is here."`
}

func (c modelFetchCmd) Run(s *session) error {
	model, inUse, err := c.find(s)
	changes := c.Force || !model.Present(s.home)
	if err == nil {
		err = c.fetchModel(s, model, c.Force)
	}
	if err == nil && changes && inUse {
		err = s.refreshRuntime()
	}
	if err != nil {
		return err
	}
	return show(s, model, func() string { return fmt.Sprintf("%s is in %s.\n", model.Name, model.Location(s.home)) })
}

type modelUseCmd struct {
	modelName
	consent
}

func (c modelUseCmd) Run(s *session) error {
	model, _, err := c.find(s)
	if err == nil {
		err = c.useModel(s, model, false)
	}
	if err != nil {
		return err
	}
	return show(s, model, func() string {
		return model.Name + " is the local model. After `bcode up`, try `bcode request --to-agent local --summary … --wait`.\n"
	})
}

func (c consent) useModel(s *session, model catalog.Model, fetchAgain bool) error {
	if err := c.fetchModel(s, model, fetchAgain); err != nil {
		return err
	}
	if err := catalog.Update(s.home, func(choices *catalog.Choices) error { choices.Model = model.Name; return nil }); err != nil {
		return err
	}
	return s.refreshRuntime()
}

type modelAddCmd struct {
	Name    string `arg:"" help:"A name for it."`
	Source  string `arg:"" help:"A GGUF file, hf:OWNER/REPO/FILE.gguf, or that file's address on huggingface.co."`
	Context count  `placeholder:"TOKENS" help:"Its usual context size."`
}

func (c modelAddCmd) Run(s *session) error {
	if err := cmp.Or(config.CheckName(messages.Fold(c.Name)), config.Inference{Context: config.Count(c.Context)}.Check()); err != nil {
		return err
	}
	model, err := c.describe(s)
	if err != nil {
		return err
	}
	model.Name, model.Status, model.Context = messages.Fold(c.Name), catalog.Added, int(c.Context)
	err = catalog.Update(s.home, func(choices *catalog.Choices) error {
		if _, err := choices.Find(model.Name); err == nil {
			return fmt.Errorf("cannot add it: there is a model %s already", model.Name)
		}
		choices.Added = append(choices.Added, model)
		return nil
	})
	if err != nil {
		return err
	}
	return show(s, model, func() string { return fmt.Sprintf("%s is added. To use it: bcode model use %[1]s\n", model.Name) })
}

func (c modelAddCmd) describe(s *session) (catalog.Model, error) {
	info, err := os.Stat(c.Source)
	if err == nil {
		_, err := fit.Read(absolute(c.Source))
		return catalog.Model{Path: absolute(c.Source), Bytes: uint64(info.Size())}, err
	}
	model, ok := fetch.ParseSource(c.Source)
	switch {
	case !ok || !strings.HasSuffix(strings.ToLower(model.File), ".gguf"):
		return model, fmt.Errorf("cannot add %s: there is no such file, and it is not like hf:OWNER/REPO/FILE.gguf", c.Source)
	case strings.Contains(model.File, "-of-0"):
		return model, fmt.Errorf("cannot add %s: it is one part of several; download them all, and add the first as a file", c.Source)
	}
	hub, err := s.hub()
	if err != nil {
		return model, err
	}
	return hub.Describe(s.ctx, model)
}

type modelRemoveCmd struct {
	modelName
	consent
}

func (c modelRemoveCmd) Run(s *session) error {
	model, inUse, err := c.find(s)
	if err == nil && model.Path == "" {
		err = c.deleteDownload(s, model)
	}
	// The file is locked only now, so that no other command waits on the question above.
	if err == nil && (inUse || model.Status == catalog.Added) {
		err = catalog.Update(s.home, func(choices *catalog.Choices) error { choices.Forget(model.Name); return nil })
	}
	if err == nil && inUse {
		err = s.stopLocalModel()
	}
	if err != nil {
		return err
	}
	return show(s, model, func() string { return model.Name + " is removed.\n" })
}

func (c consent) deleteDownload(s *session, model catalog.Model) error {
	path := model.Location(s.home)
	if model.Present(s.home) {
		if err := c.confirm(s, "%s (%s) is to be deleted.", path, render.Bytes(model.Bytes)); err != nil {
			return err
		}
	}
	return fetch.Remove(path)
}

// stopLocalModel leaves a server of the user's own in use.
func (s *session) stopLocalModel() error {
	if settings, err := config.Load(s.home.Config); err == nil && settings.Inference.External() {
		return nil
	}
	return cmp.Or(s.controlIfRunning(messages.Stop, messages.Bridges, messages.Local), s.controlIfRunning(messages.Stop, messages.Inference))
}

type tokenCmd struct{}

func (tokenCmd) Run(s *session) error {
	return s.changeSecret(secrets.HuggingFace, "Hugging Face token")
}
