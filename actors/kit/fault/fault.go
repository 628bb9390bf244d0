// Package fault classes the errors of model providers, whether an agent CLI or an SDK met them.
package fault

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"bcode/messages"
)

// Patterns are compiled on first use, since every command pays for a package's init.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	statusInText = pattern(`(?i)\b(?:status|http|error code)[ :=]+([45]\d\d)\b`)
	delayInText  = pattern(`(?i)(?:retry[ -]after|retry in|try again in):? (?:about )?(\d+(?:\.\d+)?) ?(ms|s|m|h)`)
	clockInText  = pattern(`try again at (?:(\w{3} \d+)(?:st|nd|rd|th)?, (\d{4}),? )?(\d+:\d\d [AP]M)`)
)

// Classify takes the HTTP status, or 0 if only the text has it. now is in the zone of any time in the text.
func Classify(status int, text string, now time.Time) *messages.Failure {
	if match := statusInText().FindStringSubmatch(text); match != nil && status == 0 {
		status, _ = strconv.Atoi(match[1])
	}
	resetAt := resetTime(text, now)
	failure := messages.Fail(classOf(status, strings.ToLower(text), !resetAt.IsZero()), "%s", text)
	failure.ResetAt = resetAt
	return failure
}

func classOf(status int, text string, statesReset bool) messages.Class {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	}
	switch {
	// OpenClaw benches a key for a while after a failure, also once it is mended.
	case says("temporarily disabled") && statesReset:
		return messages.RateLimit
	// An empty account comes as a 429 or a 400, and waiting does not mend it.
	case says("billing", "credit balance", "insufficient_quota", "insufficient credit") && !statesReset && !says("usage limit"):
		return messages.Auth
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		return messages.Auth
	case status == http.StatusTooManyRequests:
		return messages.RateLimit
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return messages.Transient
	case status == http.StatusNotFound:
		return messages.Config
	case status == http.StatusRequestEntityTooLarge,
		says("prompt is too long", "context window", "context length", "context size", "context_length", "exceeds the maximum"):
		return messages.Rejected
	case says("usage limit", "rate limit", "too many requests", "quota"):
		return messages.RateLimit
	case says("api key", "api_key", "not logged in", "log in again", "sign in again", "authentication", "unauthorized",
		"missing environment variable", "no inference provider", "isn't configured yet"):
		return messages.Auth
	case says("model") && says("does not exist", "not found", "not supported", "unknown model"):
		return messages.Config
	case says("high demand", "overloaded", "at capacity", "internal server error", "temporarily", "timed out",
		"connection", "cannot connect", "disconnected", "fetch failed", "network"):
		return messages.Transient
	}
	return messages.Crash
}

// resetTime finds when a rate limit ends, or returns zero.
func resetTime(text string, now time.Time) time.Time {
	if match := delayInText().FindStringSubmatch(text); match != nil {
		if delay, err := time.ParseDuration(match[1] + strings.ToLower(match[2])); err == nil {
			return now.Add(delay)
		}
	}
	match := clockInText().FindStringSubmatch(text)
	if match == nil {
		return time.Time{}
	}
	// A time without a date is today's. One that has just passed lost its seconds.
	day, year := cmp.Or(match[1], now.Format("Jan 2")), cmp.Or(match[2], now.Format("2006"))
	at, _ := time.ParseInLocation("Jan 2 2006 3:04 PM", day+" "+year+" "+match[3], now.Location())
	return at
}
