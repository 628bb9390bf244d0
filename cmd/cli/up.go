package cli

import (
	"cmp"
	"context"
	"errors"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"bcode/actors/kit/agents"
	"bcode/messages"
	"bcode/supervisors/keeper"
)

// teamFlags narrow a command from the whole tree to some bridges.
type teamFlags struct {
	Template string            `placeholder:"NAME" help:"Only the bridges of a preset, or of local-pair, local-trio or local-squad."`
	Agents   []string          `placeholder:"NAME" help:"Only these agents' bridges."`
	Repo     string            `placeholder:"DIR" help:"The bridges' repository, for requests sent from outside any."`
	Timeout  messages.Duration `placeholder:"TIME" help:"How long to wait for it."`
	Verbose  bool              `hidden:""`
}

func (f teamFlags) command(action messages.Action) messages.Control {
	command := messages.Control{Action: action, Names: f.Agents, Preset: f.Template, Settings: messages.Settings{Repo: f.Repo}, Timeout: f.Timeout}
	if len(f.Agents) > 0 || f.Template != "" {
		command.Group = messages.Bridges
	}
	return command
}

// bringUp starts or restarts the team and shows the whole tree.
func (f teamFlags) bringUp(s *session, action messages.Action) error {
	if err := s.moveToThisBuild(); err != nil {
		return err
	}
	result, err := s.control(f.command(action))
	if err != nil {
		return err
	}
	err = s.showRows(result.Tree, "")
	if !slices.ContainsFunc(result.Actors, func(actor string) bool { return messages.Names([]string{messages.Bridges}, actor) }) {
		s.notef("\nNo agent is installed or configured yet. To add one, install a CLI, for example\n"+
			"  %s\n  %s\nor name a command of your own in %s:\n"+
			"  agents:\n    reviewer:\n      command: [my-agent, --quiet]   # prompt on stdin, reply on stdout\n"+
			"For a model on this machine, run `bcode setup`. Then run `bcode up` again.", agents.InstallCommand("claude"), agents.InstallCommand("codex"), s.home.Config)
	}
	return cmp.Or(err, verdict(result))
}

type upCmd struct {
	teamFlags
	Foreground bool `help:"Stay until the tree ends. Ctrl-C takes it down."`
}

func (c upCmd) Run(s *session) error {
	if !c.Foreground {
		return c.bringUp(s, messages.Start)
	}
	if s.daemonRuns() {
		return errors.New("cannot run in the foreground: bcode is already running; run `bcode down` first")
	}
	s.tied = true
	return s.stayWithTree(func() error { return c.bringUp(s, messages.Start) })
}

func (s *session) daemonRuns() bool {
	conn, err := keeper.Dial(s.ctx, s.home)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// stayWithTree calls start, and returns when the tree ends. A signal ends the tree.
func (s *session) stayWithTree(start func() error) error {
	interrupted, stop := signal.NotifyContext(s.ctx, syscall.SIGINT)
	defer stop()
	s.ctx, stop = signal.NotifyContext(interrupted, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	err := start()
	if err == nil || messages.KindOf(err) == messages.NeedsUser {
		if err = keeper.AwaitEnd(s.ctx, s.home); err == nil && keeper.WasUp(s.home) {
			err = errors.New("the tree ended without `bcode down`: see `bcode logs daemon`")
		}
	}
	if s.ctx.Err() != nil {
		err = nil
	}
	// Ctrl-C is the user's `down`. TERM is the system's shutdown, after which the tree comes back.
	end := keeper.Stop
	if interrupted.Err() != nil {
		end = keeper.Down
	}
	_, endErr := end(context.Background(), s.home)
	return cmp.Or(err, endErr)
}

type restartTeamCmd struct{ teamFlags }

func (c restartTeamCmd) Run(s *session) error { return c.bringUp(s, messages.Restart) }

type downCmd struct {
	teamFlags
	Force bool `help:"Kill what is left after --timeout (3s), without waiting for the ordered stop."`
}

func (c downCmd) Run(s *session) error {
	if command := c.command(messages.Stop); command.Group != "" {
		return s.stopActors(command)
	}
	patience := context.Background()
	if c.Force {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(patience, cmp.Or(c.Timeout.Std(), 3*time.Second))
		defer cancel()
	}
	wasRunning, err := keeper.Down(patience, s.home)
	if err != nil {
		return err
	}
	return show(s, struct {
		WasRunning bool `json:"was_running"`
	}{wasRunning}, func() string {
		if wasRunning {
			return "bcode is down.\n"
		}
		return "bcode was not running.\n"
	})
}

// stopActors does not start a daemon just to stop something in it.
func (s *session) stopActors(command messages.Control) error {
	s.start = startNever
	_, err := s.act(command)
	if messages.KindOf(err) != messages.NotRunning {
		return err
	}
	if keeper.WasUp(s.home) {
		return errors.New("the daemon is not running, but what was up returns with it: run `bcode down` to keep all of it down, or `bcode up` and then this command")
	}
	return s.showRows([]messages.Status{}, "bcode was not running.")
}
