package daemon

import (
	"context"

	"bcode/messages"
)

func (d *daemon) checkAgent(ctx context.Context, check messages.AgentCheck) ([]messages.Finding, error) {
	if err := d.team.reload(); err != nil {
		return nil, err
	}
	agent, err := d.agentNamed(check.Agent)
	if err != nil {
		return nil, err
	}
	repo, err := d.repoFor(agent, check.Shell.Place)
	if err != nil {
		return nil, err
	}
	bridge := messages.ActorName(messages.Bridges, agent)
	as, whose := setup{messages.Enrolment{Name: bridge, Dir: check.Shell.Dir}, check.Shell.Env, d.team.Config()}, "this shell's, since the bridge is not up"
	if m := d.team.member(bridge); m != nil && m.current().Wanted {
		as, whose = m.current(), "the bridge's, as it was last started"
	}
	environment := messages.Finding{Check: "environment", Verdict: messages.Pass, Detail: whose}
	return append([]messages.Finding{environment}, d.agent(as).Trial(ctx, repo)...), nil
}

func (d *daemon) setOverride(ctx context.Context, override messages.Override) (_ messages.Override, err error) {
	if override.Agent, err = d.agentNamed(override.Agent); err != nil {
		return override, err
	}
	return askBoard(d, messages.BoardInbox.SetOverride)(ctx, override)
}

// route reads the configuration again, so that a rule can be tried as it is written.
func (d *daemon) route(request messages.Message) (messages.Routing, error) {
	if err := d.team.reload(); err != nil {
		return messages.Routing{}, err
	}
	return d.board.Route(request, messages.Fold(request.From)), nil
}
