package agents

import (
	"net/http"
	"strconv"
	"strings"

	"bcode/actors/kit/fault"
	"bcode/messages"
)

// classify reads an error that a CLI reports as such. It is never given the
// model's own words. status is the HTTP status, or 0 if only the text has it.
func (t *transcript) classify(status int, text string) *messages.Failure {
	failure := fault.Classify(status, text, t.now().In(t.zone))
	failure.Cause = messages.Fail(failure.Class, "%s", t.secrets.Replace(text)).Cause
	return failure
}

// refusedToStart is the exit reader of a CLI that says nothing structured about
// bad flags, bad settings or an input that it will not take.
func refusedToStart(t *transcript, status int) {
	if t.ended || status <= 0 || status > 2 {
		return
	}
	said := t.complaint.String()
	switch {
	case fault.Mentions(said, "exceeds the maximum"):
		t.fail(t.classify(0, t.lastError.String()))
	case t.sawEvent:
	case fault.Mentions(said, "config", "unknown option", "unknown argument", "unexpected argument", "requires --", "usage:"):
		t.fail(messages.Fail(messages.Config, "%s", said))
	}
}

func describeStatus(status int) string {
	if status == 0 {
		return "nothing"
	}
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}
