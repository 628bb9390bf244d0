package messages

import (
	"context"
	"encoding/json"
)

// Local names the local model, both as a provider and as an agent.
const Local = "local"

// ContextExceeded starts the cause of a call that is too long for the model.
const ContextExceeded = "too long for the model's context"

// BytesPerToken is on the low side for code, so that a text keeps within its budget.
const BytesPerToken = 3

// Endpoint is where the local model is served: a socket, or else a URL. Context is 0 if it is not known.
type Endpoint struct {
	Socket, URL, Model string
	Context            int
}

// Providers are all the kinds that the gateway speaks to.
var Providers = []string{Local, "openai", "anthropic", "gemini", "openai-compatible"}

// Provider is how one kind is used. Prices are in US dollars a million tokens.
type Provider struct {
	Name             string  `json:"name"`
	Model            string  `json:"model,omitempty"`
	BaseURL          string  `json:"base_url,omitempty"`
	ContextWindow    int     `json:"context_window,omitempty"`
	ContextLimit     int     `json:"context_limit,omitempty"`
	Effort           string  `json:"effort,omitempty"`
	InputPrice       float64 `json:"input_price,omitempty"`
	CachedInputPrice float64 `json:"cached_input_price,omitempty"`
	OutputPrice      float64 `json:"output_price,omitempty"`
}

// Access picks a provider for one call. With no name, it is the one in use. Key
// is set only if the caller's environment overrides the stored one.
type Access struct {
	Provider string `json:"provider"`
	Key      string `json:"key"`
	// Model, if set, is in place of the provider's own setting.
	Model string `json:"model,omitempty"`
}

// RemoteModel is one that a provider offers. Context is 0 if it does not say.
type RemoteModel struct {
	ID      string `json:"id"`
	Context int    `json:"context_window"`
}

// Chat is one call to a model.
type Chat struct {
	Access
	// Caller is who the tokens are charged to.
	Caller    string `json:"caller"`
	System    string `json:"system"`
	Turns     []Turn `json:"turns"`
	Tools     []Tool `json:"tools"`
	MaxTokens int    `json:"max_tokens"`
}

// Turn is the user's, with any tool results, or the model's, with any tool calls.
type Turn struct {
	ByModel bool         `json:"by_model"`
	Text    string       `json:"text"`
	Calls   []ToolCall   `json:"calls,omitempty"`
	Results []ToolResult `json:"results,omitempty"`
	// Reasoning is the model's thinking in its provider's own form. It must come
	// back unchanged, and is left out when the next call goes to another provider.
	Reasoning   json.RawMessage `json:"reasoning,omitempty"`
	ReasoningBy string          `json:"reasoning_by,omitempty"`
}

// Tool has a JSON Schema for its parameters.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// ToolCall has the arguments as the model wrote them, which need not be valid JSON.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type ToolResult struct {
	Call ToolCall `json:"call"`
	Text string   `json:"text"`
}

// Answer is the model's turn.
type Answer struct {
	Turn
	Model string `json:"model"`
	Usage Usage  `json:"usage"`
	// CachedTokens are among the input tokens.
	CachedTokens int `json:"cached_tokens"`
	// CutShort is true if it stopped at the limit on tokens.
	CutShort bool `json:"cut_short"`
}

// ChatChunk is more text, or the end: an Answer or a Failure. Again says that the
// call was sent again, so the text so far is void.
type ChatChunk struct {
	Text    string   `json:"text,omitempty"`
	Again   bool     `json:"again,omitempty"`
	Answer  *Answer  `json:"answer,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Spending is what one caller has used of one provider.
type Spending struct {
	Caller   string `json:"caller"`
	Provider string `json:"provider"`
	Calls    int    `json:"calls"`
	Usage
}

// ChatJob ends when Wanted does. Progress may be called from another goroutine.
type ChatJob struct {
	Chat
	Wanted   context.Context
	Progress func(ChatChunk)
}

// Permit lets one run of an agent CLI reach the local model, until Revoke is called.
type Permit struct {
	URL, Token string
	Revoke     func()
}

// GatewayInbox is what the gateway can be asked.
type GatewayInbox interface {
	// Chat returns a channel that gets the last chunk.
	Chat(ChatJob) (<-chan ChatChunk, error)
	Admit(caller string) (Permit, error)
}
