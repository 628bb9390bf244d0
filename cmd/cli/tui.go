package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/gdamore/tcell/v2"
	"golang.org/x/sys/unix"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store/config"
	"bcode/ui"
)

type tuiCmd struct {
	Dir  string `short:"C" placeholder:"DIR" help:"Work in this folder."`
	Task string `placeholder:"ID" help:"Open this task."`
}

func (c tuiCmd) Run(s *session) error {
	if !s.hasScreen() {
		return errors.New("cannot open the interface without a terminal: use the commands, which `bcode --help` lists")
	}
	if c.Dir != "" {
		if err := os.Chdir(c.Dir); err != nil {
			return fmt.Errorf("cannot work in %s: %w", c.Dir, errors.Unwrap(err))
		}
	}
	return s.openInterface(ui.Host{Task: c.Task})
}

func (s *session) hasScreen() bool {
	_, isTerminal := terminalOf(s.stdout)
	return isTerminal || s.screen != nil
}

// openInterface fills in what the interface needs of this package.
func (s *session) openInterface(host ui.Host) error {
	// One call starts the daemon before the views make several at once.
	s.start = startOnce
	if _, err := ask(s, messages.ShowRuntime, struct{}{}); err != nil {
		return err
	}
	log, err := openInterfaceLog(s.home.State)
	if err != nil {
		return err
	}
	defer log.Close()
	if host.Screen = s.screen; host.Screen == nil {
		if host.Screen, err = tcell.NewScreen(); err != nil {
			return fmt.Errorf("cannot use this terminal: %w; set TERM, or use the commands", err)
		}
		restore, err := divertStderr(log)
		if err != nil {
			return err
		}
		defer restore()
	}
	host.Daemon, host.Shell, host.Log = s.daemon(), shell(""), log
	host.Run, host.Complete, host.Settings = runForInterface, complete, s.interfaceSettings
	ctx, stop := s.interruptible()
	defer stop()
	return ui.Run(ctx, host)
}

// openInterfaceLog starts afresh once the log has grown large.
func openInterfaceLog(dir string) (*os.File, error) {
	const largest = 1 << 20
	path, flags := filepath.Join(dir, "tui.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND
	if info, err := os.Stat(path); err == nil && info.Size() > largest {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(path, flags, 0o600)
}

// divertStderr keeps what a library logs off the screen. A crash still reaches the terminal.
func divertStderr(log *os.File) (restore func(), err error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	terminal := os.NewFile(uintptr(fd), "stderr")
	return func() {
		// Nothing is left to tell of a failure here.
		_, _ = unix.Dup2(fd, unix.Stderr), debug.SetCrashOutput(nil, debug.CrashOptions{})
		terminal.Close()
	}, cmp.Or(debug.SetCrashOutput(terminal, debug.CrashOptions{}), unix.Dup2(int(log.Fd()), unix.Stderr))
}

func runForInterface(ctx context.Context, command ui.Command) error {
	s := &session{ctx: ctx, stdin: io.LimitReader(nil, 0), stdout: command.Stdout, stderr: command.Stderr, user: command.User}
	if s.user == nil {
		s.start = startNever
	}
	err := execute(s, command.Args)
	switch status, _ := errors.AsType[silentExit](err); status {
	case exitNeedsUser:
		return messages.Errorf(messages.NeedsUser, "it stopped, and needs you")
	case exitFailed:
		return errors.New("it did not succeed")
	}
	return err
}

func (s *session) interfaceSettings() (ui.Settings, error) {
	view := ui.Settings{Config: s.home.Config, State: s.home.State, Logs: s.home.Logs, Models: s.home.Models()}
	view.Repo, _ = git.Root(workDir()) // the chat says what to do outside one
	settings, err := config.Load(s.home.Config)
	if err == nil {
		view.NoSandbox, view.Agents = settings.Sandbox.Kind == config.NoSandbox, append([]string{messages.BuiltIn}, settings.AgentNames()...)
	}
	return view, err
}
