package cli

import (
	"context"
	"errors"
	"os/signal"
	"slices"
	"syscall"

	"bcode/messages"
)

type autoCmd struct {
	Run    autoRunCmd      `cmd:"" default:"withargs" help:"Start an agent's bridge and show its log. Ctrl-C stops it, unless it was up before."`
	Status bridgeStatusCmd `cmd:"" help:"Show bridges."`
}

type autoRunCmd struct {
	Agent string `required:"" placeholder:"NAME" help:"The agent."`
	Once  bool   `help:"Answer what is in its queue, then end."`
	bridgeSettings
}

func (c autoRunCmd) Run(s *session) (err error) {
	bridge := messages.ActorName(messages.Bridges, messages.Fold(c.Agent))
	flags := bridgeFlags{agentNames{Names: []string{c.Agent}}, c.bridgeSettings}
	calm := s.ctx
	var stop context.CancelFunc
	s.ctx, stop = signal.NotifyContext(calm, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s.start = startOnce
	before, err := ask(s, messages.Ps, struct{}{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(before, func(row messages.Status) bool { return row.Name == bridge && row.State != messages.Stopped }) {
		defer func() {
			s.ctx = calm
			_, _ = s.control(flags.command(messages.Stop)) // after `down` there is nothing to stop
		}()
	}
	if _, err = s.act(flags.command(messages.Start)); err == nil && c.Once {
		err = drain(s, messages.Fold(c.Agent))
	} else if err == nil {
		err = logsCmd{tailFlags: tailFlags{Lines: 1}}.follow(s, []string{bridge})
	}
	if s.ctx.Err() != nil {
		return nil
	}
	return err
}

var errDrained = errors.New("the queue is empty")

// drain returns when an agent's queue is empty, or it cannot go on without the user.
func drain(s *session, agent string) error {
	// The stream starts with the last event, so there is always a first look.
	err := follow(s, messages.FollowEvents, &messages.EventQuery{Limit: 1}, func(messages.Event) error {
		team, err := ask(s, messages.ListTeam, struct{}{})
		for _, mate := range team {
			if mate.Agent == agent && mate.Queue == 0 {
				return errDrained
			} else if mate.Agent == agent && !mate.Available {
				return messages.Errorf(messages.NeedsUser, "%s still has %d in its queue: %s", agent, mate.Queue, mate.Why)
			}
		}
		return err
	})
	if errors.Is(err, errDrained) {
		return nil
	}
	return err
}
