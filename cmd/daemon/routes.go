package daemon

import (
	"context"
	"slices"

	"bcode/actors/api"
	"bcode/messages"
	"bcode/store/backup"
	"bcode/supervisors/mailbox"
)

// agentRoutes are all that a sandboxed agent can reach. None takes an environment
// or starts a program of the caller's choosing.
func (d *daemon) agentRoutes() []api.Route {
	return []api.Route{
		api.Handle(messages.Send, d.send),
		api.Handle(messages.ListMessages, direct(d.store.Messages)),
		api.Handle(messages.AwaitRequest, d.awaitRequest),
		api.Handle(messages.MakeClaim, d.claim),
		api.Handle(messages.ReleaseClaims, d.release),
		api.Handle(messages.RenewClaims, askBoard(d, messages.BoardInbox.Renew)),
		api.Handle(messages.ListClaims, direct(d.claims)),
		api.Handle(messages.ListTeam, snapshot(d.board.Teammates)),
		api.Handle(messages.AskCode, d.askCodeInRun),
	}
}

func (d *daemon) ownerRoutes() []api.Route {
	return slices.Concat(d.intelRoutes(), d.taskRoutes(), d.agentRoutes(), d.soakRoutes(), []api.Route{
		api.Handle(messages.Ps, snapshot(d.rows)),
		api.Handle(messages.ControlActors, d.control),
		api.Handle(messages.CheckAgent, d.checkAgent),
		api.Handle(messages.ListEvents, direct(d.store.Events)),
		api.Stream(messages.FollowEvents, d.followEvents),
		api.Stream(messages.FollowLogs, d.followLogs),

		api.Stream(messages.FollowMessages, d.followMessages),
		api.Handle(messages.ListRequests, direct(d.requests)),
		api.Handle(messages.TraceRequest, direct(d.trace)),
		api.Handle(messages.CancelRequest, askBoard(d, messages.BoardInbox.Cancel)),
		api.Handle(messages.RetryRequest, d.retry),
		api.Handle(messages.SweepRequests, askBoard(d, messages.BoardInbox.Sweep)),
		api.Handle(messages.CheckCommit, direct(d.checkCommit)),

		api.Handle(messages.StartSession, d.startSession),
		api.Handle(messages.EndSessions, d.endSessions),
		api.Handle(messages.FindSession, direct(func(of messages.SessionEnd) (messages.Session, error) {
			return d.sessionFor(messages.Fold(of.Agent), of.Scope, of.Shell.Place)
		})),
		api.Handle(messages.ListSessions, direct(d.store.Sessions)),
		api.Handle(messages.ListDrift, d.drift),
		api.Handle(messages.Remediate, d.remediate),

		api.Handle(messages.SetOverride, d.setOverride),
		api.Handle(messages.Route, direct(d.route)),
		api.Handle(messages.ShowOverview, d.overview),
		api.Handle(messages.NextChore, d.nextChore),
		api.Handle(messages.Import, d.importFolder),
		api.Handle(messages.BackUp, func(ctx context.Context, path string) (messages.Backup, error) {
			return backup.Write(ctx, d.store, d.home, path)
		}),

		api.Handle(messages.ListProfiles, direct(d.profiles)),
		api.Handle(messages.DeleteProfile, direct(d.deleteProfile)),
		api.Handle(messages.ListPresets, direct(d.presets)),
		api.Handle(messages.ShowPreset, direct(d.preset)),
		api.Handle(messages.SavePreset, direct(d.savePreset)),
		api.Handle(messages.ApplyPreset, direct(d.applyPreset)),
		api.Handle(messages.DeletePreset, direct(d.deletePreset)),

		api.Handle(messages.ListEndpoints, d.endpoints),
		api.Handle(messages.ListLinks, d.links),

		api.Handle(messages.ShowRuntime, snapshot(d.runtime)),
		api.Handle(messages.StartRuntime, d.startRuntime),
		api.Stream(messages.CallModel, d.chat),
		api.Handle(messages.ListRemoteModels, d.remoteModels),
		api.Handle(messages.ListSpending, direct(func(struct{}) ([]messages.Spending, error) { return d.store.Spending() })),
	})
}

func askBoard[In, Out any](d *daemon, method func(messages.BoardInbox, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) { return mailbox.Ask(ctx, d.boardInbox, method, in) }
}

// direct is for a handler that waits on no actor, and so answers while one is stuck.
func direct[In, Out any](handler func(In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(_ context.Context, in In) (Out, error) { return handler(in) }
}

func snapshot[Out any](take func() Out) func(context.Context, struct{}) (Out, error) {
	return direct(func(struct{}) (Out, error) { return take(), nil })
}
