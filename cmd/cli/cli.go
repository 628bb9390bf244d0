// Package cli holds the commands. Each parses, calls the client, and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"bcode/cmd/daemon"
	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/keeper"
)

// Exit statuses.
const (
	exitDone = iota
	exitFailed
	exitUsage
	exitNeedsUser
)

type grammar struct {
	JSON bool `help:"Print JSON."`

	Up          upCmd          `cmd:"" group:"The tree" help:"Bring the tree online: the installed agents and all that is configured."`
	Down        downCmd        `cmd:"" group:"The tree" help:"Stop everything, or only some bridges."`
	RestartTeam restartTeamCmd `cmd:"" group:"The tree" help:"Restart what 'up' starts, with this shell's environment."`
	Ps          psCmd          `cmd:"" group:"The tree" help:"Show the tree, with the cause and next step of any trouble."`
	Dashboard   dashboardCmd   `cmd:"" group:"The tree" help:"Watch and steer the tree in the terminal."`
	Logs        logsCmd        `cmd:"" group:"The tree" help:"Show what actors printed."`
	Events      eventsCmd      `cmd:"" group:"The tree" help:"Show the timeline."`

	Request  requestCmd  `cmd:"" group:"Work" help:"Ask an agent for something, or cancel a request."`
	Requests requestsCmd `cmd:"" group:"Work" help:"List requests and their replies."`

	Bridge  bridgeCmd  `cmd:"" group:"Actors" help:"Start, stop, restart, recover or show agents' bridges."`
	Service serviceCmd `cmd:"" group:"Actors" help:"Start, stop, restart or recover services."`
	Agent   agentCmd   `cmd:"" group:"Actors" help:"Check that an agent can answer."`

	Doctor  doctorCmd  `cmd:"" group:"Set-up" help:"Check this machine, and say how to mend what is wrong."`
	Version versionCmd `cmd:"" group:"Set-up" help:"Print the version."`
}

// Main runs the program and returns its exit status.
func Main(args []string) int {
	home, err := paths.Find()
	switch {
	case len(args) == 2 && args[1] == keeper.KeeperArg && err == nil:
		err = keeper.Main(home)
	case len(args) == 2 && args[1] == keeper.DaemonArg && err == nil:
		err = daemon.Main(home)
	case err == nil:
		err = execute(&session{ctx: context.Background(), home: home, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}, args[1:])
	}
	if err == nil {
		return exitDone
	}
	fmt.Fprintln(os.Stderr, "bcode: "+messages.Clean(err.Error()))
	switch messages.KindOf(err) {
	case messages.BadUsage:
		return exitUsage
	case messages.NeedsUser:
		return exitNeedsUser
	default:
		return exitFailed
	}
}

func execute(s *session, args []string) error {
	var commands grammar
	helped := false
	parser, err := kong.New(&commands,
		kong.Name("bcode"), kong.Description("Keeps coding agents and services alive and working together."),
		kong.Writers(s.stdout, s.stderr), kong.Exit(func(int) { helped = true }),
		kong.WithHyphenPrefixedParameters(true), kong.HelpOptions{Compact: true, NoExpandSubcommands: true})
	if err != nil {
		return fmt.Errorf("internal error: %w", err)
	}
	parsed, err := parser.Parse(respell(parser.Model.Node, args))
	if helped {
		return nil
	}
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok {
		help := "bcode"
		if wrong.Context != nil && wrong.Context.Selected() != nil {
			help = wrong.Context.Selected().FullPath()
		}
		return messages.Errorf(messages.BadUsage, "%v\nSee `%s --help`.", err, help)
	} else if err != nil {
		return err
	}
	s.json, s.verb = commands.JSON, parsed.Selected().Name
	return parsed.Run(s)
}

// runQuietly runs a command line for the terminal interface, which shows only its error.
func (s *session) runQuietly(ctx context.Context, args ...string) error {
	return execute(&session{ctx: ctx, home: s.home, stdin: io.LimitReader(nil, 0), stdout: io.Discard, stderr: io.Discard}, args)
}

type versionCmd struct{}

func (versionCmd) Run(s *session) error {
	return show(s, struct {
		Version string `json:"version"`
	}{messages.Version}, func() string { return "bcode " + messages.Version + "\n" })
}
