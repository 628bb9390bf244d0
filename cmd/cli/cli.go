// Package cli holds the commands. Each parses, calls the client, and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"bcode/actors/indexer"
	"bcode/bench/infra"
	"bcode/bench/soak"
	"bcode/cmd/daemon"
	"bcode/cmd/manual"
	"bcode/hw"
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

// silentExit is the status of a command whose output has said all there is to say.
type silentExit int

func (e silentExit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// startedWithin is when the keeper and the daemon are taken to have done what they do once.
const startedWithin = 5 * time.Second

// Main runs the program and returns its exit status.
func Main(args []string) int {
	home, err := paths.Find()
	switch {
	case len(args) == 2 && args[1] == keeper.KeeperArg && err == nil:
		time.AfterFunc(startedWithin, hw.ShedProgramPages)
		err = keeper.Main(home)
	case len(args) == 2 && args[1] == keeper.DaemonArg && err == nil:
		time.AfterFunc(startedWithin, hw.ShedProgramPages)
		err = daemon.Main(home)
	case len(args) == 2 && args[1] == indexer.ChildArg:
		err = indexer.ChildMain()
	case len(args) == 2 && args[1] == infra.ChildArg:
		err = infra.ChildMain()
	case len(args) == 2 && args[1] == soak.ChildArg:
		err = soak.ChildMain()
	case len(args) > 1 && args[1] == completeArg:
		completeForShell(os.Stdout, args[2:])
	default:
		if args, err = unwrap(args); err == nil {
			err = execute(&session{ctx: context.Background(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}, args)
		}
	}
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[silentExit](err); ok {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "bcode: "+messages.Clean(messages.Explain(err)))
	switch messages.KindOf(err) {
	case messages.BadUsage:
		return exitUsage
	case messages.NeedsUser:
		return exitNeedsUser
	default:
		return exitFailed
	}
}

const description = "Keeps coding agents and services alive and working together."

// newParser knows the commands that args can mean.
func newParser(flags *globals, args []string, options ...kong.Option) (*kong.Kong, error) {
	parser, err := kong.New(flags, append(append(grammarFor(args), options...),
		kong.Name("bcode"), kong.Description(description+" Beside the commands below it has: "+strings.Join(lesser, ", ")+"."),
		kong.WithHyphenPrefixedParameters(true), kong.HelpOptions{Compact: true, NoExpandSubcommands: true})...)
	if err != nil {
		return nil, fmt.Errorf("internal error: %w", err)
	}
	return parser, nil
}

func execute(s *session, args []string) error {
	if len(args) == 0 {
		args = []string{"tui"}
	}
	var flags globals
	helped := false
	parser, err := newParser(&flags, args, kong.Writers(s.stdout, s.stderr), kong.Exit(func(int) { helped = true }))
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(respell(parser.Model.Node, args))
	if helped {
		return nil
	}
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok {
		return usageError(wrong)
	} else if err != nil {
		return err
	}
	if flags.Home != "" && s.user != nil {
		return messages.Errorf(messages.BadUsage, "cannot change --home inside the interface")
	} else if flags.Home != "" {
		_ = os.Setenv(paths.HomeVariable, flags.Home) // an argument holds no NUL
	}
	if s.home, err = paths.Find(); err != nil {
		return err
	}
	s.json, s.verb = s.json || flags.JSON, parsed.Selected().Name
	return parsed.Run(s)
}

// usageError shows how the command that was meant is written.
func usageError(wrong *kong.ParseError) error {
	if wrong.Context == nil || wrong.Context.Selected() == nil {
		return messages.Errorf(messages.BadUsage, "%v\nSee `bcode --help`.", wrong)
	}
	meant := wrong.Context.Selected()
	path, _, _ := strings.Cut(meant.FullPath(), " (") // without its aliases
	return messages.Errorf(messages.BadUsage, "%v\nUsage: %s\nSee `%s --help`.", wrong, manual.Usage(meant), path)
}

type versionCmd struct{}

func (versionCmd) Run(s *session) error {
	return show(s, struct {
		Version string `json:"version"`
	}{messages.Version}, func() string { return "bcode " + messages.Version + "\n" })
}
