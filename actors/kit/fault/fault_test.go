package fault

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

var now = time.Date(2027, 1, 2, 7, 20, 0, 0, time.UTC)

// refusals are in the words of the providers and their CLIs.
var refusals = []struct {
	status int
	text   string
	want   messages.Class
}{
	{429, "You exceeded your current quota, please check your plan and billing details.", messages.Auth},
	{429, "You exceeded your current quota, please check your plan and billing details. For more information on this error, head to: https://ai.google.dev/gemini-api/docs/rate-limits.", messages.RateLimit},
	{429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 38324. The input or output tokens must be reduced in order to run successfully.", messages.Rejected},
	{429, "This request exceeds the maximum of tokens per minute.", messages.RateLimit},
	{400, "You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC.", messages.RateLimit},
	{400, "API key not valid. Please pass a valid API key.", messages.Auth},
	{400, "request (4390 tokens) exceeds the available context size (4096 tokens), try increasing it", messages.Rejected},
	{500, "Context size has been exceeded.", messages.Rejected},
	{409, "conflict_error", messages.Transient},
	{0, "Your workspace is out of credits. Add credits to continue.", messages.Auth},
	{0, "You hit your spend cap set in your workspace. Increase your spend cap to continue.", messages.Auth},
	{0, "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.", messages.Auth},
	{0, "ChatGPT login is required", messages.Auth},
	{0, "Policy-restricted capacity is unavailable. Please try again later.", messages.Transient},
	{0, "stream disconnected before completion: Incomplete response returned, reason: content_filter", messages.Rejected},
	{0, "Codex ran out of room in the model's context window.", messages.Rejected},
}

var resets = map[string]time.Time{
	"try again at Jan 9th, 2027 1:05 PM.":                 time.Date(2027, 1, 9, 13, 5, 0, 0, time.UTC),
	"try again at 7:20 AM.":                               now,
	"You will regain access on 2027-02-01 at 00:00 UTC.":  time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC),
	"Please retry in 34.5s.":                              now.Add(34500 * time.Millisecond),
	"Please try again in 250ms.":                          now.Add(250 * time.Millisecond),
	"Please try again in 1h2m30s. Visit":                  now.Add(time.Hour + 150*time.Second),
	"try again in 20 minutes":                             now.Add(20 * time.Minute),
	"Try again in 2 days 3 hours.":                        now.Add(51 * time.Hour),
	"Retry-After: 2 seconds":                              now.Add(2 * time.Second),
	"try again in 1 month":                                {},
	"try again in 99999999h":                              {},
	"try again at Jan 9th, 9999 1:05 PM, or try it later": {},
}

func TestClasses(t *testing.T) {
	for _, r := range refusals {
		assert.Equal(t, r.want, Classify(r.status, r.text, now).Class, r.text)
	}
}

func TestResetTime(t *testing.T) {
	for text, want := range resets {
		assert.Equal(t, want, Classify(0, text, now).ResetAt, text)
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Time{
		"1.5": now.Add(1500 * time.Millisecond), "Sat, 02 Jan 2027 08:20:00 GMT": now.Add(time.Hour), "": {}, "NaN": {}, "1e30": {}, "-1": {},
	} {
		assert.Equal(t, want, RetryAfter(http.Header{"Retry-After": {value}}, now), value)
	}
	assert.Equal(t, now.Add(20*time.Millisecond), RetryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"20"}}, now))
}

func FuzzClassify(f *testing.F) {
	for _, r := range refusals {
		f.Add(r.status, r.text)
	}
	for text := range resets {
		f.Add(0, text)
	}
	f.Fuzz(func(t *testing.T, status int, text string) {
		failure := Classify(status, text, now)
		_, err := json.Marshal(failure)
		require.NoError(t, err, "a failure is stored")
		require.Equal(t, messages.Clean(failure.Cause), failure.Cause)
		require.NotContains(t, failure.Cause, "\n")
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusUnauthorized {
			require.False(t, failure.Class.IsCrash(), "the provider's fault costs no attempt")
		}
		for _, at := range []time.Time{failure.ResetAt, RetryAfter(http.Header{"Retry-After": {text}}, now)} {
			require.True(t, at.IsZero() || at.Sub(now).Abs() <= longestWait, at)
		}
	})
}
