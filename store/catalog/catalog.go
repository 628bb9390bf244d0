// Package catalog lists the models, and holds the user's choice of model and
// provider. Commands change that choice, so it is kept apart from config.yaml.
package catalog

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"bcode/messages"
	"bcode/store/jsonfile"
	"bcode/store/paths"
)

// The figures are those that the boundedcode project publishes. The first is the default.
//
//go:embed profiles.json
var profilesJSON []byte

// Status says how far a model has been tried.
type Status string

const (
	Validated    Status = "validated"
	Experimental Status = "experimental"
	// InReview is a licence that has not been cleared. Such a model is not offered.
	InReview Status = "review"
	Added    Status = "added"
)

// Meaning says whose word the status is.
func (s Status) Meaning() string {
	switch s {
	case Validated:
		return "validated by the boundedcode project on one laptop, not by bcode"
	case Experimental:
		return "listed by the boundedcode project, and validated by nobody"
	case InReview:
		return "its licence is under review by the boundedcode project, so it is not offered"
	}
	return "added by you"
}

// Model is a file on Hugging Face, or with a Path one of the user's own.
type Model struct {
	Name     string `json:"name"`
	Repo     string `json:"repo,omitempty"`
	Revision string `json:"revision,omitempty"`
	File     string `json:"file,omitempty"`
	Path     string `json:"path,omitempty"`
	Bytes    uint64 `json:"bytes"`
	SHA256   string `json:"sha256,omitempty"`
	Licence  string `json:"licence,omitempty"`
	Notice   string `json:"notice,omitempty"`
	Status   Status `json:"status"`

	Context   int    `json:"default_context,omitempty"`
	CacheType string `json:"cache_type,omitempty"`
	// Args are for sampling and reasoning. They never place the model.
	Args []string `json:"model_args,omitempty"`
	// These stand in for the file's header until it is downloaded. KVMiB is at Context.
	Params       float64 `json:"params_b,omitempty"`
	ActiveParams float64 `json:"active_params_b,omitempty"`
	KVMiB        uint64  `json:"kv_mib,omitempty"`
}

// Location is where the file is, or will be.
func (m Model) Location(home paths.Paths) string {
	return cmp.Or(m.Path, filepath.Join(home.Models(), m.Name+".gguf"))
}

// Present reports whether the file is there.
func (m Model) Present(home paths.Paths) bool {
	_, err := os.Stat(m.Location(home))
	return !errors.Is(err, fs.ErrNotExist)
}

// Choices are what `model use`, `model add` and `provider use` have set.
type Choices struct {
	Model     string                       `json:"model,omitempty"`
	Added     []Model                      `json:"added,omitempty"`
	Provider  string                       `json:"provider,omitempty"`
	Providers map[string]messages.Provider `json:"providers,omitempty"`
}

func Load(home paths.Paths) (Choices, error) { return jsonfile.Read[Choices](home.Choices()) }

func Update(home paths.Paths, change func(*Choices) error) error {
	return jsonfile.Update(home.Choices(), change)
}

var profiles = sync.OnceValue(func() (models []Model) {
	if err := json.Unmarshal(profilesJSON, &models); err != nil {
		panic("internal error: profiles.json: " + err.Error())
	}
	return models
})

// Models lists the profiles, then the user's own.
func (c Choices) Models() []Model { return slices.Concat(profiles(), c.Added) }

// Forget drops a model from the user's own, and from use.
func (c *Choices) Forget(name string) {
	c.Added = slices.DeleteFunc(c.Added, func(added Model) bool { return added.Name == name })
	if c.Model == name {
		c.Model = ""
	}
}

// Offered leaves out what is under review.
func (c Choices) Offered() []Model {
	return slices.DeleteFunc(c.Models(), func(m Model) bool { return m.Status == InReview })
}

// Find says which models there are, if name is none of them.
func (c Choices) Find(name string) (Model, error) {
	for _, model := range c.Models() {
		if model.Name == messages.Fold(name) {
			return model, nil
		}
	}
	var names []string
	for _, model := range c.Offered() {
		names = append(names, model.Name)
	}
	return Model{}, messages.Errorf(messages.NotFound, "there is no model %q: the models are %s", name, strings.Join(names, ", "))
}

// ProviderNamed returns the provider in use if name is empty.
func (c Choices) ProviderNamed(name string) (messages.Provider, error) {
	name = cmp.Or(messages.Fold(name), c.Provider, messages.Local)
	if !slices.Contains(messages.Providers, name) {
		return messages.Provider{}, messages.Errorf(messages.NotFound, "there is no provider %q: the providers are %s", name, strings.Join(messages.Providers, ", "))
	}
	provider := c.Providers[name]
	provider.Name = name
	return provider, nil
}
