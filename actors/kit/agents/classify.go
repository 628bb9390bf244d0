package agents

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

// classify reads an error that a CLI reports as such. It is never given the
// model's own words. status is the HTTP status, or 0 if only the text has it.
func (t *transcript) classify(status int, text string) *messages.Failure {
	if match := statusInText().FindStringSubmatch(text); match != nil && status == 0 {
		status, _ = strconv.Atoi(match[1])
	}
	resetAt := resetTime(text, t.now().In(t.zone))
	failure := messages.Fail(classOf(status, strings.ToLower(text), !resetAt.IsZero()), "%s", t.secrets.Replace(text))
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
		says("prompt is too long", "context window", "context length", "context_length", "exceeds the maximum"):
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

// resetTime finds when a rate limit ends, or returns zero. now is in the CLI's zone.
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

// refusedToStart is the exit reader of a CLI that says nothing structured about
// bad flags, bad settings or an input that it will not take.
func refusedToStart(t *transcript, status int) {
	if t.ended || status <= 0 || status > 2 {
		return
	}
	said := t.complaint.String()
	lower := strings.ToLower(said)
	switch {
	case strings.Contains(lower, "exceeds the maximum"):
		t.fail(t.classify(0, t.lastError.String()))
	case t.sawEvent:
	case slices.ContainsFunc([]string{"config", "unknown option", "unknown argument", "unexpected argument", "requires --", "usage:"},
		func(phrase string) bool { return strings.Contains(lower, phrase) }):
		t.fail(messages.Fail(messages.Config, "%s", said))
	}
}

func describeStatus(status int) string {
	if status == 0 {
		return "nothing"
	}
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}
