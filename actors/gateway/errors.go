package gateway

import (
	"cmp"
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
	return ok && refusal.status == http.StatusBadRequest && fault.Mentions(refusal.text, "effort", "thinking")
}

// withheld is an answer that the provider's filters stopped, as they would again.
func withheld(provider, why string) error {
	return messages.Fail(messages.Rejected, "%s withheld its answer: %s", provider, why)
}

func badTool(tool messages.Tool, err error) error {
	return messages.Fail(messages.Rejected, "the parameters of the tool %s are no JSON Schema: %v", tool.Name, err)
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
	failure.ResetAt = cmp.Or(fault.RetryAfter(refusal.header, time.Now()), failure.ResetAt)
	switch failure.Class {
	case messages.Auth:
		return failure.WithHint("run `bcode provider key set %s`", name)
	case messages.Config:
		return failure.WithHint("see `bcode provider models %s`", name)
	case messages.Rejected:
		if fault.TooLong(refusal.status, text) {
			failure.Cause = messages.ContextExceeded + ": " + failure.Cause
		}
	case messages.Crash:
		// An error in the middle of a stream comes under its 200.
		if failure.Class = messages.Rejected; refusal.status < http.StatusBadRequest {
			failure.Class = messages.Transient
		}
	}
	return failure
}
