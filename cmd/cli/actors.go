package cli

import (
	"errors"
	"slices"

	"bcode/messages"
)

type bridgeCmd struct {
	Start    bridgeStartCmd   `cmd:"" help:"Start bridges, with this shell's environment."`
	Stop     bridgeStopCmd    `cmd:"" help:"Stop bridges. A request in progress goes back to its queue."`
	Restart  bridgeRestartCmd `cmd:"" help:"Stop bridges and start them afresh."`
	Recover  bridgeRecoverCmd `cmd:"" help:"Make bridges try again now. With no name, all that are not running."`
	Status   bridgeStatusCmd  `cmd:"" help:"Show bridges."`
	Profiles profilesCmd      `cmd:"" help:"List the settings that bridges were last started with."`
	Profile  profileCmd       `cmd:"" help:"Show or delete one agent's profile."`
	Presets  presetsCmd       `cmd:"" help:"List the saved sets of profiles."`
	Preset   presetCmd        `cmd:"" help:"Show, save, apply or delete a preset."`
}

// agentNames takes agents as arguments or as a flag.
type agentNames struct {
	Names  []string `arg:"" optional:"" name:"agent" help:"The agents."`
	Agents []string `aliases:"agent" placeholder:"NAME" help:"The same, as a flag."`
}

func (a agentNames) all() []string { return slices.Concat(a.Names, a.Agents) }

type bridgeFlags struct {
	agentNames
	bridgeSettings
}

// bridgeSettings are saved as the bridge's profile.
type bridgeSettings struct {
	AutoSweep        *bool             `negatable:"" help:"Remind, reroute and escalate the overdue requests that this agent has sent."`
	SweepInterval    messages.Duration `placeholder:"TIME" help:"How often to sweep. The default is 30s."`
	ClaimOnFiles     *bool             `negatable:"" help:"Claim the files of each request that the agent answers."`
	ClaimScopePrefix string            `placeholder:"TEXT" help:"The start of those claims' scopes. The default is auto-."`
	Repo             string            `placeholder:"DIR" help:"The bridge's repository, for requests sent from outside any."`
	MaxRestarts      *count            `placeholder:"N" help:"Pause after more crashes than this within the cool-off. 0 is no limit."`
	CoolOff          messages.Duration `aliases:"cool-off-seconds" placeholder:"TIME" help:"The window in which crashes count."`
	Timeout          messages.Duration `placeholder:"TIME" help:"How long to wait for it."`
	Verbose          bool              `hidden:""`
	Interval         messages.Duration `hidden:""`
}

func (f bridgeFlags) command(action messages.Action) messages.Control {
	return messages.Control{
		Action: action, Group: messages.Bridges, Names: f.all(), Timeout: f.Timeout,
		Settings: messages.Settings{
			Repo: f.Repo, MaxRestarts: (*int)(f.MaxRestarts), CoolOff: f.CoolOff,
			AutoSweep: f.AutoSweep, SweepInterval: f.SweepInterval, ClaimOnFiles: f.ClaimOnFiles, ClaimPrefix: f.ClaimScopePrefix,
		},
	}
}

// run requires a name, so that a slip does not act on every bridge.
func (f bridgeFlags) run(s *session, action messages.Action) error {
	if len(f.all()) == 0 {
		return messages.Errorf(messages.BadUsage, "name an agent, as in `bcode bridge %s codex`", action)
	}
	if action == messages.Stop {
		return s.stopActors(f.command(action))
	}
	_, err := s.act(f.command(action))
	return err
}

type bridgeStartCmd struct{ bridgeFlags }

func (c bridgeStartCmd) Run(s *session) error { return c.run(s, messages.Start) }

type bridgeRestartCmd struct{ bridgeFlags }

func (c bridgeRestartCmd) Run(s *session) error { return c.run(s, messages.Restart) }

type bridgeStopCmd struct {
	agentNames
	// A stop always ends in KILL for what ignores TERM.
	Force   bool              `hidden:""`
	Timeout messages.Duration `hidden:""`
}

func (c bridgeStopCmd) Run(s *session) error {
	return bridgeFlags{agentNames: c.agentNames}.run(s, messages.Stop)
}

type bridgeRecoverCmd struct {
	bridgeFlags
	Force      bool `help:"Restart healthy bridges too."`
	FailIfIdle bool `help:"Exit 1 if no bridge needed it."`
}

func (c bridgeRecoverCmd) Run(s *session) error {
	action := messages.Recover
	if c.Force {
		action = messages.Restart
	}
	result, err := s.act(c.command(action))
	if err == nil && c.FailIfIdle && !result.Changed {
		return errors.New("no bridge needed recovery")
	}
	return err
}

type bridgeStatusCmd struct{ agentNames }

func (c bridgeStatusCmd) Run(s *session) error {
	tree, err := ask(s, messages.Ps, struct{}{})
	if err != nil {
		return err
	}
	bridges, _ := pick(withUnstarted(tree, c.all()), []string{messages.Bridges})
	if bridges, err = pick(bridges, c.all()); err != nil {
		return err
	}
	return s.showRows(bridges, "No bridge has been started: run `bcode up`.")
}

type serviceCmd struct {
	Start   serviceAction `cmd:"" help:"Start services and what they depend on, with this shell's environment."`
	Stop    serviceAction `cmd:"" help:"Stop services. Those that depend on them keep running."`
	Restart serviceAction `cmd:"" help:"Stop services and start them afresh."`
	Recover serviceAction `cmd:"" help:"Make services try again now. One that is running is left alone."`
}

type serviceAction struct {
	Names   []string          `arg:"" name:"service" help:"The services."`
	Timeout messages.Duration `placeholder:"TIME" help:"How long to wait for it."`
}

func (c serviceAction) Run(s *session) error {
	command := messages.Control{Action: messages.Action(s.verb), Group: messages.Services, Names: c.Names, Timeout: c.Timeout}
	if command.Action == messages.Stop {
		return s.stopActors(command)
	}
	_, err := s.act(command)
	return err
}
