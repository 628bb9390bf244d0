// Package fault classes the errors of model providers, whether an agent CLI or an SDK met them.
package fault

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

var statusInText = lazy.Regexp(`(?i)\b(?:status|http|error code)[ :=]+([45]\d\d)\b`)

// Classify takes the HTTP status, or 0 if only the text has it. now is in the zone of any time in the text.
func Classify(status int, text string, now time.Time) *messages.Failure {
	if match := statusInText.Groups(text); match != nil && status == 0 {
		status, _ = strconv.Atoi(match[1])
	}
	resetAt := resetTime(text, now)
	failure := messages.Fail(classOf(status, text, !resetAt.IsZero()), "%s", text)
	failure.ResetAt = resetAt
	return failure
}

// Mentions reports whether text, in any case, has one of the phrases, which are in lower case.
func Mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// TooLong reports whether a shorter prompt would be taken. llama-server may say so
// under a 500, and OpenAI under a 429, for a prompt above the limit of a whole minute.
func TooLong(status int, text string) bool {
	if status == http.StatusTooManyRequests {
		return Mentions(text, "tokens must be reduced")
	}
	return status == http.StatusRequestEntityTooLarge || Mentions(text, "tokens must be reduced", "prompt is too long", "input is too long",
		"context window", "context length", "context size", "context limit", "context_length", "exceeds the maximum")
}

func classOf(status int, text string, statesReset bool) messages.Class {
	says := func(phrases ...string) bool { return Mentions(text, phrases...) }
	switch {
	// OpenClaw benches a key for a while after a failure, also once it is mended.
	case says("temporarily disabled") && statesReset:
		return messages.RateLimit
	// An empty account comes as a 429 or a 400, and waiting does not mend it.
	// Gemini speaks of billing at any rate limit, with a link to its page on those.
	case says("billing", "credit balance", "insufficient_quota", "insufficient credit", "insufficient balance", "out of credits", "out of extra usage", "spend cap") &&
		!statesReset && !says("usage limit", "/rate-limits"):
		return messages.Auth
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		return messages.Auth
	// codex words a filtered answer as a dropped stream, which would be tried for ever.
	case TooLong(status, text), says("content_filter", "response was blocked due to"):
		return messages.Rejected
	case status == http.StatusTooManyRequests:
		return messages.RateLimit
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return messages.Transient
	case status == http.StatusNotFound:
		return messages.Config
	case says("usage limit", "rate limit", "rate_limit", "too many requests", "quota"):
		return messages.RateLimit
	case says("api key", "api_key", "not logged in", "log in again", "sign in again", "login is required", "upgrade to plus", "authentication", "unauthorized",
		"missing environment variable", "no inference provider", "isn't configured yet"):
		return messages.Auth
	case says("model") && says("does not exist", "not found", "not supported", "unknown model"):
		return messages.Config
	case says("high demand", "overloaded", "at capacity", "capacity is unavailable", "internal server error", "temporarily", "timed out",
		"connection", "cannot connect", "disconnected", "fetch failed", "network"):
		return messages.Transient
	}
	return messages.Crash
}
