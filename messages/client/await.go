package client

import (
	"context"

	"bcode/messages"
)

// Await waits for a request that sent describes. It returns when the request is
// closed or needs the user, with the latest that is known of it also after an error.
// A stopped bridge ends the wait unless ctx has a deadline: someone who set one may
// be about to start it, or to answer by hand. held hears of each lesser hold-up.
func Await(ctx context.Context, c *Client, sent messages.Receipt, within string, held func(messages.Status)) (messages.Receipt, error) {
	_, patient := ctx.Deadline()
	for wait := (messages.Await{ID: sent.Request.ID, Within: within}); ; {
		latest, err := Do(ctx, c, messages.AwaitRequest, wait)
		if err != nil {
			return sent, err
		}
		sent.Request, sent.HoldUp = latest.Request, latest.HoldUp
		if !sent.Request.State.Open() || sent.HoldUp.State == messages.Paused || (sent.HoldUp.State == messages.Stopped && !patient) {
			return sent, nil
		}
		wait.Known = sent.HoldUp.State
		held(*sent.HoldUp)
	}
}
