package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/catalog"
	"bcode/store/config"
	"bcode/store/secrets"
	"bcode/ui/render"
)

type providerCmd struct {
	Show   providerShowCmd   `cmd:"" help:"Show a provider's settings, and what each caller has used."`
	Use    providerUseCmd    `cmd:"" help:"Choose the provider, and change its settings."`
	Models providerModelsCmd `cmd:"" help:"List the models that a provider offers."`
	Test   providerTestCmd   `cmd:"" help:"Send a provider one short request."`
	Key    struct {
		Set    providerKeyCmd `cmd:"" help:"Store it, from a hidden prompt or stdin."`
		Delete providerKeyCmd `cmd:"" help:"Forget it."`
	} `cmd:"" help:"Set or delete a provider's key."`
}

type providerName struct {
	Provider string `arg:"" optional:"" help:"local, openai, anthropic, gemini or openai-compatible. The default is the one in use."`
}

func (n providerName) settings(s *session) (messages.Provider, error) {
	choices, err := catalog.Load(s.home)
	if err != nil {
		return messages.Provider{}, err
	}
	return choices.ProviderNamed(n.Provider)
}

// access carries this shell's override of the key, which the daemon's environment may lack.
func (n providerName) access(s *session) (messages.Access, error) {
	settings, err := n.settings(s)
	return messages.Access{Provider: settings.Name, Key: os.Getenv(secrets.Variable(settings.Name))}, err
}

type providerShowCmd struct{ providerName }

type providerView struct {
	messages.Provider
	// KeyIn says where the key is kept.
	KeyIn    string              `json:"key_in"`
	Spending []messages.Spending `json:"spending"`
}

func (c providerShowCmd) Run(s *session) (err error) {
	var view providerView
	if view.Provider, err = c.settings(s); err == nil {
		_, view.KeyIn, err = secrets.Vault{Home: s.home}.Get(view.Name)
	}
	if err == nil {
		view.Spending, err = ask(s, messages.ListSpending, struct{}{})
	}
	if err != nil {
		return err
	}
	return show(s, view, func() string { return render.Provider(view.Provider, view.KeyIn, view.Spending) })
}

type providerUseCmd struct {
	providerName
	Model            *string  `placeholder:"NAME" help:"The provider's model."`
	BaseURL          *string  `placeholder:"URL" help:"Its address. openai-compatible needs one, ending in /v1."`
	Effort           *string  `enum:"minimal,low,medium,high,xhigh,max,default" help:"How much it reasons: minimal, low, medium, high, xhigh, max or default."`
	ContextWindow    *count   `placeholder:"TOKENS" help:"The model's context size, where the provider does not say."`
	ContextLimit     *count   `placeholder:"TOKENS" help:"The most of that to use."`
	InputPrice       *float64 `placeholder:"USD" help:"The price of a million input tokens."`
	CachedInputPrice *float64 `placeholder:"USD" help:"The same, when they are cached."`
	OutputPrice      *float64 `placeholder:"USD" help:"The price of a million output tokens."`
}

func setIf[T any](to, given *T) { *to = *cmp.Or(given, to) }

func (c providerUseCmd) Run(s *session) error {
	var p messages.Provider
	err := catalog.Update(s.home, func(choices *catalog.Choices) (err error) {
		if p, err = choices.ProviderNamed(c.Provider); err != nil {
			return err
		}
		setIf(&p.Model, c.Model)
		setIf(&p.BaseURL, c.BaseURL)
		setIf(&p.Effort, c.Effort)
		setIf(&p.ContextWindow, (*int)(c.ContextWindow))
		setIf(&p.ContextLimit, (*int)(c.ContextLimit))
		setIf(&p.InputPrice, c.InputPrice)
		setIf(&p.CachedInputPrice, c.CachedInputPrice)
		setIf(&p.OutputPrice, c.OutputPrice)
		p.Effort = strings.TrimPrefix(p.Effort, "default")
		if choices.Providers == nil {
			choices.Providers = map[string]messages.Provider{}
		}
		choices.Provider, choices.Providers[p.Name] = p.Name, p
		return checkProvider(p)
	})
	if err != nil {
		return err
	}
	_, keyIn, err := secrets.Vault{Home: s.home}.Get(p.Name)
	if keyIn == "" && p.Name != messages.Local {
		s.notef("It has no key yet: run `bcode provider key set`.")
	}
	return cmp.Or(err, show(s, p, func() string { return render.Provider(p, keyIn, nil) }))
}

func checkProvider(p messages.Provider) error {
	switch {
	case p.BaseURL == "" && p.Name == "openai-compatible":
		return errors.New("cannot use openai-compatible without --base-url")
	case p.BaseURL != "" && p.Name == messages.Local:
		return errors.New("cannot give local an address here: set inference.mode to external, with external_url, in the configuration")
	case p.BaseURL != "" && !config.IsModelAddress(p.BaseURL):
		return errors.New("cannot use that address: write it like https://example.com/v1, and give the key to `bcode provider key set`")
	case min(p.InputPrice, p.CachedInputPrice, p.OutputPrice) < 0:
		return errors.New("cannot use a negative price")
	}
	return nil
}

type providerModelsCmd struct{ providerName }

func (c providerModelsCmd) Run(s *session) error {
	access, err := c.access(s)
	if err != nil {
		return err
	}
	return list(s, messages.ListRemoteModels, access, func(models []messages.RemoteModel) string {
		return render.Table("MODEL,CONTEXT", models, func(m messages.RemoteModel) (_, _ []string) { return []string{m.ID, render.Tokens(m.Context)}, nil })
	}, "It offers no models.")
}

type providerTestCmd struct {
	providerName
	Prompt  string            `default:"Reply with the word OK." placeholder:"TEXT" help:"What to ask."`
	Timeout messages.Duration `default:"10m" placeholder:"TIME" help:"How long to wait, a load of the local model included."`
}

func (c providerTestCmd) Run(s *session) error {
	const longestAnswer = 1024
	access, err := c.access(s)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(s.ctx, c.Timeout.Std(), messages.Errorf(messages.NeedsUser, "%s gave no answer within %s", access.Provider, c.Timeout))
	defer cancel()
	began := time.Now()
	answer, err := client.Chat(ctx, s.daemon(), messages.Chat{Access: access, Caller: messages.Operator, MaxTokens: longestAnswer, Turns: []messages.Turn{{Text: c.Prompt}}}, nil)
	if err != nil {
		return err
	}
	return show(s, answer, func() string {
		return fmt.Sprintf("%s\n\n%s answered with %s in %s (%s).\n", answer.Text, access.Provider, answer.Model, render.Span(time.Since(began)), cmp.Or(render.Usage(answer.Usage), "no usage stated"))
	})
}

type providerKeyCmd struct{ providerName }

func (c providerKeyCmd) Run(s *session) error {
	settings, err := c.settings(s)
	if err != nil {
		return err
	}
	return s.changeSecret(settings.Name, "Key for "+settings.Name)
}

type secretView struct {
	Name  string `json:"name"`
	KeyIn string `json:"key_in"`
}

// changeSecret sets or deletes one, as the command's last word says.
func (s *session) changeSecret(name, prompt string) (err error) {
	vault, view := secrets.Vault{Home: s.home}, secretView{Name: name}
	if s.verb == "delete" {
		err = vault.Delete(name)
	} else if secret, readErr := s.readSecret(prompt); readErr != nil {
		err = readErr
	} else {
		view.KeyIn, err = vault.Set(name, secret)
	}
	if err != nil {
		return err
	}
	return show(s, view, func() string { return fmt.Sprintf("%s: %s.\n", prompt, cmp.Or(view.KeyIn, "deleted")) })
}
