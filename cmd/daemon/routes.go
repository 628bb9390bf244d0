package daemon

import (
	"context"

	"bcode/actors/api"
	"bcode/messages"
	"bcode/supervisors/mailbox"
)

func (d *daemon) routes() []api.Route {
	return []api.Route{
		api.Handle(messages.Ps, func(context.Context, struct{}) ([]messages.Status, error) { return d.rows(), nil }),
		api.Handle(messages.ControlActors, d.control),
		api.Handle(messages.CheckAgent, d.checkAgent),
		api.Handle(messages.SendRequest, d.sendRequest),
		api.Handle(messages.AwaitRequest, d.awaitRequest),
		api.Handle(messages.CancelRequest, askBoard(d, messages.BoardInbox.Cancel)),
		api.Handle(messages.ListRequests, readStore(d.store.Requests)),
		api.Handle(messages.ListEvents, readStore(d.store.Events)),
		api.Stream(messages.FollowEvents, d.followEvents),
		api.Stream(messages.FollowLogs, d.followLogs),
	}
}

func askBoard[In, Out any](d *daemon, method func(messages.BoardInbox, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) { return mailbox.Ask(ctx, d.boardInbox, method, in) }
}

// readStore answers without any actor, so it works while one is stuck.
func readStore[In, Out any](read func(In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(_ context.Context, in In) (Out, error) { return read(in) }
}
