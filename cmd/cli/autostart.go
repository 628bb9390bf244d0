package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"bcode/cmd/autostart"
	"bcode/messages"
	"bcode/supervisors/keeper"
)

type autostartCmd struct {
	Enable  autostartSetCmd    `cmd:"" help:"Write a systemd user unit, or on macOS a launchd agent."`
	Disable autostartSetCmd    `cmd:"" help:"Remove it. What is running keeps running."`
	Status  autostartStatusCmd `cmd:"" help:"Show whether it is enabled."`
	Run     autostartRunCmd    `cmd:"" hidden:"" help:"Bring back what was up, and stay until it ends."`
}

func loginEntry() (entry autostart.Entry, program string, err error) {
	entry, err = autostart.For(runtime.GOOS, os.Environ())
	program, programErr := os.Executable()
	return entry, program, cmp.Or(err, programErr)
}

type autostartSetCmd struct{}

func (autostartSetCmd) Run(s *session) error {
	entry, program, err := loginEntry()
	switch {
	case err != nil:
	case s.verb == "disable":
		err = entry.Disable()
	default:
		if entry.Enabled() && !entry.Starts(program) {
			s.notef("It started another bcode, or one with another home, until now.")
		}
		err = entry.Enable(program)
	}
	if err != nil {
		return fmt.Errorf("cannot %s autostart: %w", s.verb, err)
	}
	return autostartStatusCmd{}.Run(s)
}

type autostartStatusCmd struct{}

func (autostartStatusCmd) Run(s *session) error {
	entry, program, err := loginEntry()
	if err != nil {
		return err
	}
	return show(s, struct {
		Enabled bool `json:"enabled"`
		autostart.Entry
	}{entry.Enabled(), entry}, func() string {
		if !entry.Enabled() {
			return "Autostart is off.\n"
		}
		if hint, err := checkEntry(entry, program); err != nil {
			return fmt.Sprintf("Autostart is on, in %s, but %v.\n  next: %s\n", entry.File, err, hint)
		}
		text := "Autostart is on: " + entry.File + " brings back what was up at your next login.\n"
		if entry.Manager == "systemd" && !exists(filepath.Join("/var/lib/systemd/linger", userName())) {
			text += "To have it start at boot and outlast your logout, run `loginctl enable-linger`.\n"
		}
		if !keeper.WasUp(s.home) {
			text += "Nothing is up yet: run `bcode up`.\n"
		}
		return text
	})
}

// checkEntry says why an enabled entry would not start this bcode.
func checkEntry(entry autostart.Entry, program string) (hint string, err error) {
	switch {
	case !entry.Starts(program):
		return "run `bcode autostart enable`", errors.New("it starts another bcode, or one with another home")
	case entry.Manager == "systemd" && !exists("/run/systemd/system"):
		return "under WSL, set systemd=true under [boot] in /etc/wsl.conf; elsewhere run `bcode up` from your login script", errors.New("systemd is not running here")
	}
	return "", nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

type autostartRunCmd struct{}

// Run never undoes a `down`, and leaves a tree that is running to whoever started it.
func (autostartRunCmd) Run(s *session) error {
	if !keeper.WasUp(s.home) || s.daemonRuns() {
		return nil
	}
	return s.stayWithTree(func() error {
		_, err := ask(s, messages.Ps, struct{}{})
		return err
	})
}
