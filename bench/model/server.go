// Package model is a scripted model server. It speaks enough of the Anthropic,
// OpenAI and Gemini APIs for the real agent CLIs to run against it.
package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Every scripted answer reports these token counts.
const (
	InputTokens  = 10
	OutputTokens = 5
)

// callID lets the server see how many of its tool calls a conversation has had.
func callID(step int) string { return fmt.Sprintf("scriptedcall%d", step) }

// Script says how the server answers until it is given another.
type Script struct {
	Text string
	// Thought is sent as reasoning, on every API but Responses.
	Thought string
	// Tools are called in turn before Text is given, in each conversation that holds Cue.
	Tools []Tool
	Cue   string
	// Status, if set, is the HTTP error to answer with instead.
	Status int
	// StatusAfterTools lets the tools be called first.
	StatusAfterTools bool
	// ResetAt makes a 429 a spent usage window, which opens again at that time.
	ResetAt time.Time
}

// Tool is a tool call, with its arguments as JSON.
type Tool struct {
	Name, Arguments string
	// Namespace is how the Responses API names a tool's MCP server.
	Namespace string
}

// turn is one answer: a tool call with its id, or else the text.
type turn struct {
	Text, Thought string
	Tool          *Tool
	ID            string
}

// Server is an http.Handler. Its zero value answers with empty text.
type Server struct {
	mu     sync.Mutex
	script Script
	bodies []string
}

// Play replaces the script and forgets the calls seen so far.
func (s *Server) Play(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script, s.bodies = script, nil
}

// Calls returns the body of each model call since Play.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := dialectOf(r)
	raw, err := io.ReadAll(r.Body)
	if answer == nil || err != nil {
		http.NotFound(w, r)
		return
	}
	body := string(raw)
	s.mu.Lock()
	script := s.script
	s.bodies = append(s.bodies, body)
	s.mu.Unlock()

	next := turn{Text: script.Text, Thought: script.Thought}
	step := strings.Count(body, `"functionResponse"`) // Gemini's calls have no ids of ours
	for strings.Contains(body, callID(step)) {
		step++
	}
	if step < len(script.Tools) && strings.Contains(body, script.Cue) {
		next.Tool, next.ID = &script.Tools[step], callID(step)
	}
	if script.Status != 0 && (next.Tool == nil || !script.StatusAfterTools) && (script.ResetAt.IsZero() || time.Now().Before(script.ResetAt)) {
		refuse(w, script, strings.Contains(r.URL.Path, "enerateContent"))
		return
	}
	var call struct{ Stream bool }
	_ = json.Unmarshal(raw, &call) // a body that is not JSON asks for no stream
	answer(reply{w, call.Stream || strings.Contains(r.URL.Path, ":stream")}, next)
}

func dialectOf(r *http.Request) func(reply, turn) {
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
		return nil
	case strings.HasSuffix(path, "/messages"):
		return anthropic
	case strings.HasSuffix(path, "/responses"):
		return openAIResponses
	case strings.HasSuffix(path, "/chat/completions"):
		return openAIChat
	case strings.HasSuffix(path, "enerateContent"):
		return gemini
	}
	return nil
}

// refuse writes one error body that all three APIs' clients can read. Gemini's
// code is the status, and OpenAI's is a word.
func refuse(w http.ResponseWriter, script Script, numericCode bool) {
	kind, message, extra := "api_error", "Internal server error", ""
	switch {
	case script.Status == http.StatusUnauthorized:
		kind, message = "authentication_error", "Incorrect API key provided"
	case !script.ResetAt.IsZero():
		kind, message = "usage_limit_reached", "The usage limit has been reached"
		extra = fmt.Sprintf(`,"plan_type":"plus","resets_at":%d`, script.ResetAt.Unix())
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		w.Header().Set("Anthropic-Ratelimit-Unified-Reset", fmt.Sprint(script.ResetAt.Unix()))
	case script.Status == http.StatusTooManyRequests:
		kind, message = "rate_limit_error", "Rate limit reached."
	}
	code := quote(kind)
	if numericCode {
		code = fmt.Sprint(script.Status)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(script.Status)
	_, _ = fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"code":%s,"message":%q%s}}`, kind, code, message, extra)
}
