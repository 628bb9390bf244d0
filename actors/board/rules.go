package board

import (
	"cmp"
	"fmt"
	"time"

	"bcode/messages"
	"bcode/store/config"
)

// accepts reports whether a run's report is news.
func accepts(request messages.Request, report messages.Settlement) bool {
	return request.State.Queued() && request.To == report.To && request.Attempts == report.Attempts
}

// settle returns a request as it is after a run.
func settle(request messages.Request, run messages.Outcome, maxAttempts int) messages.Request {
	reported := request.Reported
	request.Usage, request.Reported = request.Usage.Plus(run.Usage), ""
	if run.Reply != "" {
		request.Attempts++
		request.Replied, request.Conversation, request.Error = true, run.Conversation, ""
		request.State = cmp.Or(reported, messages.RequestAnswered)
		if run.Afresh {
			request.Note = fmt.Sprintf("%s does not have the conversation of %s, so it started afresh from what bcode has of it", request.To, request.ReplyTo)
		}
		return request
	}
	request.State = messages.RequestPending
	if run.Failure == nil {
		return request
	}
	request.Error = run.Failure.Error()
	switch {
	case run.Failure.Class.IsCrash():
		if request.Attempts++; request.Attempts >= maxAttempts {
			request.State, request.Error = messages.RequestFailed, fmt.Sprintf("gave up after %d attempts; last: %s", request.Attempts, request.Error)
		}
	case run.Failure.Class == messages.Repo, run.Failure.Class == messages.Rejected:
		request.State = messages.RequestFailed
	}
	return request
}

// situation is what a sweep knows beyond the request.
type situation struct {
	now   time.Time
	times config.Team
	// automatic sweeps leave an acknowledged request alone until it is overdue.
	automatic         bool
	assigneeAvailable bool
	// other returns an available agent who is neither party, or "".
	other           func() string
	assigneeIsLocal bool
}

// nextStep returns an empty action if the request is to be left alone.
func nextStep(request messages.Request, s situation) (action messages.SweepAction, to string) {
	if request.To == messages.Operator {
		return "", "" // no agent may answer in the user's place, and the user may be asleep
	}
	quiet := s.now.Sub(request.Since) >= s.times.StaleAfter.Std()
	overdue := quiet && s.now.Sub(request.CreatedAt) >= s.times.EscalateAfter.Std()
	switch request.State {
	case messages.RequestAcknowledged:
		if !request.Reminded && s.assigneeAvailable && (quiet || !s.automatic) {
			return messages.Remind, request.To
		}
	case messages.RequestPending:
		// What was given to the local model stays on this machine.
		pinned := request.Pinned || s.assigneeIsLocal
		if quiet && !request.Rerouted && !pinned {
			if other := s.other(); other != "" {
				return messages.Reroute, other
			}
		}
		// With nobody to take it, it waits.
		overdue = overdue && (request.Rerouted || pinned)
	default:
		return "", ""
	}
	if overdue {
		return messages.Escalate, request.From
	}
	return "", ""
}
