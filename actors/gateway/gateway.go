// Package gateway is the actor through which every call to a model goes. It holds
// the keys, retries what is worth retrying, and counts tokens and cost.
package gateway

import (
	"cmp"
	"context"
	"sync"
	"time"

	"bcode/messages"
	"bcode/store"
	"bcode/store/catalog"
	"bcode/store/paths"
	"bcode/store/secrets"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/wake"
)

const (
	tries      = 4
	firstPause = 500 * time.Millisecond
	// A longer Retry-After goes back to the caller, whose wait then shows in `ps`.
	longestPause = 30 * time.Second
)

// Gateway implements messages.GatewayInbox.
type Gateway struct {
	Store *store.Store
	Home  paths.Paths
	Inbox *mailbox.Mailbox[messages.GatewayInbox]
	// Local waits until the local model is served, and holds it until release.
	Local func(context.Context) (_ messages.Endpoint, release func(), _ error)

	self     *supervisors.Self
	door     *door
	metering sync.Mutex
}

// provider is one company's API. Its errors are *apiError, or the connection's own.
type provider interface {
	chat(ctx context.Context, chat messages.Chat, settings messages.Provider, onText func(string)) (messages.Answer, error)
	models(ctx context.Context) ([]messages.RemoteModel, error)
}

func (g *Gateway) Run(ctx context.Context, self *supervisors.Self) error {
	g.self, g.door = self, nil
	self.Ready()
	return g.Inbox.Serve(ctx, g)
}

func (g *Gateway) Chat(job messages.ChatJob) (<-chan messages.ChatChunk, error) {
	last := make(chan messages.ChatChunk, 1)
	g.self.Go(func(ctx context.Context) error {
		chunk := messages.ChatChunk{Failure: messages.Hiccup("the gateway crashed")}
		defer func() { last <- chunk }()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(job.Wanted, cancel)()
		answer, failure := g.answer(ctx, job)
		if chunk = (messages.ChatChunk{Failure: failure}); failure == nil {
			chunk.Answer = &answer
		}
		return nil
	})
	return last, nil
}

// line is an open way to a provider.
type line struct {
	provider
	settings messages.Provider
	key      string
	release  func()
}

// connect's error is a *messages.Failure.
func (g *Gateway) connect(ctx context.Context, access messages.Access) (l line, err error) {
	choices, err := catalog.Load(g.Home)
	if err == nil {
		l.settings, err = choices.ProviderNamed(access.Provider)
	}
	if l.key = access.Key; err == nil && l.key == "" {
		l.key, _, err = secrets.Vault{Home: g.Home}.Get(l.settings.Name)
	}
	if err != nil {
		return l, messages.Fail(messages.Config, "%v", err)
	}
	l.release, l.settings.Model = func() {}, cmp.Or(access.Model, l.settings.Model)
	if l.settings.Name != messages.Local {
		l.provider, err = newProvider(ctx, l.settings, l.key)
		return l, err
	}
	endpoint, release, err := g.Local(ctx)
	if err == nil {
		l.provider, l.release = newLocal(endpoint, l.key, release)
		l.settings.Model = cmp.Or(endpoint.Model, l.settings.Model, messages.Local)
	}
	return l, err
}

func newProvider(ctx context.Context, settings messages.Provider, key string) (provider, error) {
	switch name := settings.Name; {
	case name == "openai-compatible" && settings.BaseURL == "":
		return nil, messages.Fail(messages.Config, "%s has no address", name).WithHint("run `bcode provider use %s --base-url URL`", name)
	case name != "openai-compatible" && key == "":
		return nil, messages.Fail(messages.Auth, "%s has no key", name).WithHint("run `bcode provider key set %s`", name)
	case name == "anthropic":
		return newAnthropic(settings, key), nil
	case name == "gemini":
		return newGemini(ctx, settings, key)
	}
	return newOpenAI(settings, key), nil
}

// Models lists what a provider offers. Any goroutine may call it.
func (g *Gateway) Models(ctx context.Context, access messages.Access) ([]messages.RemoteModel, error) {
	l, err := g.connect(ctx, access)
	if err != nil {
		return nil, classify(err, l)
	}
	defer l.release()
	models, err := l.models(ctx)
	if err != nil {
		return nil, classify(err, l)
	}
	return append([]messages.RemoteModel{}, models...), nil
}

func (g *Gateway) answer(ctx context.Context, job messages.ChatJob) (messages.Answer, *messages.Failure) {
	withEffort, spoke := true, false
	for try := 1; ; try++ {
		if spoke {
			job.Progress(messages.ChatChunk{Again: true})
		}
		spoke = false
		l, err := g.connect(ctx, job.Access)
		if err != nil {
			return messages.Answer{}, classify(err, l)
		}
		if !withEffort {
			l.settings.Effort = ""
		}
		answer, err := call(ctx, l, job.Chat, func(text string) {
			if text != "" {
				spoke = true
				job.Progress(messages.ChatChunk{Text: text})
			}
		})
		if err == nil {
			answer.ByModel, answer.ReasoningBy, answer.Model = true, l.settings.Name, l.settings.Model
			answer.Usage.CostUSD = cost(answer, l.settings)
			g.meter(job.Caller, l.settings.Name, answer.Usage)
			return answer, nil
		}

		failure := classify(err, l)
		pause := max(time.Until(failure.ResetAt), firstPause<<(try-1))
		switch passing := failure.Class == messages.Transient || failure.Class == messages.RateLimit || failure.Class == messages.MalformedResponse; {
		case l.settings.Effort != "" && refusesEffort(err):
			withEffort = false
		case !passing || try >= tries || pause > longestPause || !wake.Sleep(ctx, pause):
			return messages.Answer{}, failure
		}
		g.self.Log.Notef("%s's call to %s is sent again: %s", job.Caller, l.settings.Name, failure)
	}
}

func call(ctx context.Context, l line, chat messages.Chat, onText func(string)) (messages.Answer, error) {
	defer l.release()
	if l.settings.Model == "" {
		return messages.Answer{}, messages.Fail(messages.Config, "%s has no model", l.settings.Name).
			WithHint("see `bcode provider models %s`, then run `bcode provider use %[1]s --model NAME`", l.settings.Name)
	}
	return l.chat(ctx, chat, l.settings, onText)
}

func cost(answer messages.Answer, prices messages.Provider) float64 {
	fresh, cached := float64(answer.Usage.InputTokens-answer.CachedTokens), float64(answer.CachedTokens)
	return (fresh*prices.InputPrice + cached*cmp.Or(prices.CachedInputPrice, prices.InputPrice) + float64(answer.Usage.OutputTokens)*prices.OutputPrice) / 1e6
}

func (g *Gateway) meter(caller, provider string, usage messages.Usage) {
	g.metering.Lock()
	defer g.metering.Unlock()
	_ = g.Store.AddSpending(caller, provider, usage) // an answer is worth more than its count
}
