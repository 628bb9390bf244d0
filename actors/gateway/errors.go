package gateway

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"bcode/actors/kit/fault"
	"bcode/messages"
)

var errCutOff = errors.New("the answer's stream ended early")

// apiError is a provider's refusal, whichever SDK met it.
type apiError struct {
	status int
	header http.Header
	text   string
}

func (e *apiError) Error() string { return "HTTP " + strconv.Itoa(e.status) + ": " + e.text }

func refusesEffort(err error) bool {
	refusal, ok := errors.AsType[*apiError](err)
	if !ok || refusal.status != http.StatusBadRequest {
		return false
	}
	text := strings.ToLower(refusal.text)
	return strings.Contains(text, "effort") || strings.Contains(text, "thinking")
}

// classify never lets the key into the failure: some providers quote it back.
func classify(err error, l line) *messages.Failure {
	if failure, ok := errors.AsType[*messages.Failure](err); ok {
		return failure
	}
	text, name := err.Error(), l.settings.Name
	if l.key != "" {
		text = strings.ReplaceAll(text, l.key, "[key]")
	}
	refusal, ok := errors.AsType[*apiError](err)
	if !ok {
		return messages.Fail(messages.Transient, "cannot get an answer from %s: %s", name, text)
	}
	failure := fault.Classify(refusal.status, name+" answers "+text, time.Now())
	if after := refusal.header.Get("Retry-After"); after != "" {
		if seconds, err := strconv.ParseFloat(after, 64); err == nil {
			failure.ResetAt = time.Now().Add(time.Duration(seconds * float64(time.Second)))
		} else {
			failure.ResetAt, _ = http.ParseTime(after)
		}
	}
	switch failure.Class {
	case messages.Auth:
		return failure.WithHint("run `bcode provider key set %s`", name)
	case messages.Config:
		return failure.WithHint("see `bcode provider models %s`", name)
	case messages.Rejected:
		failure.Cause = messages.ContextExceeded + ": " + failure.Cause
	case messages.Crash:
		// An error in the middle of a stream comes under its 200.
		if failure.Class = messages.Rejected; refusal.status < http.StatusBadRequest {
			failure.Class = messages.Transient
		}
	}
	return failure
}
