package board

import (
	"fmt"

	"bcode/messages"
)

// settle returns an open request as it is after a run.
func settle(request messages.Request, run messages.Outcome, maxAttempts int) messages.Request {
	request.State, request.Usage = messages.RequestPending, request.Usage.Plus(run.Usage)
	switch {
	case run.Reply != "":
		request.Attempts++
		request.State, request.Reply, request.Conversation, request.Error = messages.RequestAnswered, run.Reply, run.Conversation, ""
	case run.Failure == nil:
	case run.Failure.Class.IsCrash():
		request.Error = run.Failure.Error()
		if request.Attempts++; request.Attempts >= maxAttempts {
			request.State, request.Error = messages.RequestFailed, fmt.Sprintf("gave up after %d attempts; last: %s", request.Attempts, request.Error)
		}
	case run.Failure.Class == messages.Repo, run.Failure.Class == messages.Rejected:
		request.State, request.Error = messages.RequestFailed, run.Failure.Error()
	default:
		request.Error = run.Failure.Error()
	}
	return request
}
