package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"bcode/messages"
	"bcode/ui"
	"bcode/ui/render"
)

type statusCmd struct {
	Agents        []string `placeholder:"NAME" help:"Only these agents' rows."`
	WorkflowLimit count    `default:"6" help:"How many workflow messages."`
	ResolvedLimit count    `default:"5" help:"How many finished claims."`
	SessionsLimit count    `default:"5" help:"How many sessions."`
	RequestsLimit count    `default:"6" help:"How many requests."`
}

func (c statusCmd) query() messages.OverviewQuery {
	return messages.OverviewQuery{
		Agents: lowered(c.Agents), Workflow: int(c.WorkflowLimit), Resolved: int(c.ResolvedLimit),
		Sessions: int(c.SessionsLimit), Requests: int(c.RequestsLimit), Shell: shell(""),
	}
}

func (c statusCmd) Run(s *session) error {
	return call(s, messages.ShowOverview, c.query(), render.Overview)
}

type dashboardCmd struct {
	View        string            `enum:"full,ops" default:"full" help:"full is the team, and ops the tree."`
	Once        bool              `help:"Print it once, as plain text."`
	Status      statusCmd         `embed:""`
	Interactive bool              `hidden:""`
	Interval    messages.Duration `hidden:""`
}

func (c dashboardCmd) Run(s *session, parsed *kong.Context) error {
	switch once := c.Once || s.json; {
	case once && c.View == "ops":
		return call(s, messages.Ps, struct{}{}, func(tree []messages.Status) string { return render.Tree(tree, time.Now()) })
	case once:
		return c.Status.Run(s)
	case !s.hasScreen():
		return errors.New("cannot show the dashboard without a terminal: add --once, or use `bcode ps` or `bcode status`")
	}
	host := ui.Host{View: strings.Replace(c.View, "full", "team", 1), Team: c.Status.query()}
	// The default limits suit a print. A view that scrolls keeps to them only if one is given.
	if !slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && strings.HasSuffix(p.Flag.Name, "-limit") }) {
		host.Team = messages.OverviewQuery{Agents: host.Team.Agents}
	}
	return s.openInterface(host)
}

type opsNextCmd struct {
	Apply         bool    `help:"Do it."`
	ResolveAction *string `enum:"approve,close,escalate" help:"What --apply does with a blocked or escalated request: approve, close or escalate."`
	CreateSession bool    `help:"Start a session for a claim that --apply splits off."`
	bridgeSettings
	Force bool  `help:"Restart the bridge that --apply recovers."`
	Limit count `default:"20" help:"At most this many steps of a sweep."`
}

func (c opsNextCmd) Run(s *session) error {
	chore, err := ask(s, messages.NextChore, messages.ChoreQuery{Shell: shell("")})
	if err != nil {
		return err
	}
	if !c.Apply || len(chore.Command) == 0 {
		return show(s, chore, func() string {
			switch {
			case chore.Kind == "":
				return "Nothing needs you.\n"
			case len(chore.Command) == 0:
				return chore.Kind + ": " + chore.Summary + "\n"
			}
			return fmt.Sprintf("%s: %s\n  next: bcode %s\n", chore.Kind, chore.Summary, strings.Join(chore.Command, " "))
		})
	}
	s.notef("%s: %s", chore.Kind, chore.Summary)
	args := chore.Command
	switch chore.Kind {
	case "bridge-recover":
		return bridgeRecoverCmd{bridgeFlags: bridgeFlags{agentNames{Names: args[len(args)-1:]}, c.bridgeSettings}, Force: c.Force}.Run(s)
	case "request-sweep":
		args = append(args, "--limit", fmt.Sprint(c.Limit))
	case "request-resolve":
		if c.ResolveAction == nil {
			return messages.Errorf(messages.NeedsUser, "that needs your decision: add --resolve-action approve, close or escalate")
		}
		args = append(args, "--action", *c.ResolveAction)
	case "session-remediate":
		args = append(args, fmt.Sprint("--create-session=", c.CreateSession))
	}
	return execute(s, args)
}

type availabilityCmd struct {
	Show availabilityShowCmd `cmd:"" default:"withargs" help:"Show who can be given work, and why. See also 'availability set'."`
	Set  availabilitySetCmd  `cmd:"" help:"Say that an agent is, or is not, to be given work."`
}

type availabilityShowCmd struct {
	Agents []string `aliases:"agent" placeholder:"NAME" help:"Only these agents."`
}

func (c availabilityShowCmd) Run(s *session) error {
	team, err := ask(s, messages.ListTeam, struct{}{})
	if err == nil {
		team, err = pickBy(team, c.Agents, func(mate messages.Teammate) string { return mate.Agent })
	}
	if err != nil {
		return err
	}
	return showList(s, team, render.Teammates, "")
}

type availabilitySetCmd struct {
	Agent string            `required:"" placeholder:"NAME" help:"The agent."`
	State string            `required:"" enum:"auto,available,degraded,rate-limited,offline,disabled" help:"auto, available, degraded, rate-limited, offline or disabled."`
	Note  string            `placeholder:"TEXT" help:"Why."`
	For   messages.Duration `placeholder:"TIME" help:"Go back to auto after this long."`
}

func (c availabilitySetCmd) Run(s *session) error {
	override := messages.Override{Agent: c.Agent, State: messages.OverrideState(c.State), Note: c.Note, Until: until(c.For)}
	return call(s, messages.SetOverride, override, func(set messages.Override) string {
		if c.For > 0 {
			return fmt.Sprintf("%s is %s for %s.\n", set.Agent, set.State, c.For)
		}
		return fmt.Sprintf("%s is %s.\n", set.Agent, set.State)
	})
}
