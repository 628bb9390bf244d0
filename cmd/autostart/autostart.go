// Package autostart writes the file with which systemd or launchd starts bcode at login.
// It calls neither: both read their folder at the next login, so a running tree is left alone.
package autostart

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"bcode/messages"
	"bcode/store/paths"
)

// mark tells our file from one that the user wrote.
const mark = "Written by `bcode autostart enable`, which may replace it."

// passed are the variables that find bcode's folders and programs. No key is ever written.
var passed = []string{"PATH", paths.HomeVariable, "BCODE_SECRETS", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"}

// Entry is bcode's place in one service manager.
type Entry struct {
	Manager string `json:"manager"`
	File    string `json:"file"`
	// link, if set, must point to File for the entry to be started.
	link   string
	format format
	env    messages.Env
}

type format interface {
	// program is the part of the text that names the program.
	program(path string) (string, error)
	variable(name, value string) string
	text(program, variables string) string
}

// For returns the entry on the system that goos names, for the user whose environment is env.
func For(goos string, env messages.Env) (Entry, error) {
	home, config := env.Get("HOME"), env.Get("XDG_CONFIG_HOME")
	if !filepath.IsAbs(home) {
		return Entry{}, errors.New("cannot find the folder for what starts at login: set HOME")
	}
	if goos == "darwin" {
		return Entry{"launchd", filepath.Join(home, "Library/LaunchAgents", label+".plist"), "", launchd{}, env}, nil
	}
	if !filepath.IsAbs(config) {
		config = filepath.Join(home, ".config")
	}
	units := filepath.Join(config, "systemd/user")
	return Entry{"systemd", filepath.Join(units, unit), filepath.Join(units, "default.target.wants", unit), systemd{}, env}, nil
}

// Enable makes program run at login.
func (e Entry) Enable(program string) error {
	start, err := e.format.program(program)
	err = cmp.Or(plain("bcode's path", program), err, e.checkOurs())
	var variables strings.Builder
	for _, name := range passed {
		if value := e.env.Get(name); value != "" {
			err = cmp.Or(err, plain(name, value))
			variables.WriteString(e.format.variable(name, value))
		}
	}
	if err != nil {
		return err
	}
	err = cmp.Or(os.MkdirAll(filepath.Dir(cmp.Or(e.link, e.File)), 0o755), renameio.WriteFile(e.File, []byte(e.format.text(start, variables.String())), 0o644))
	if err == nil && e.link != "" {
		err = renameio.Symlink(e.File, e.link)
	}
	return err
}

// plain refuses what neither format can hold.
func plain(what, value string) error {
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("%s has a control character, or is not UTF-8", what)
	}
	return nil
}

// Disable succeeds if there was no entry.
func (e Entry) Disable() error {
	if err := e.checkOurs(); err != nil {
		return err
	}
	for _, path := range []string{e.link, e.File} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (e Entry) checkOurs() error {
	if text, err := os.ReadFile(e.File); err == nil && !strings.Contains(string(text), mark) {
		return fmt.Errorf("bcode did not write %s, so it is left as it is; move it away first", e.File)
	}
	return nil
}

// Enabled is false once the user has disabled it with systemctl, too.
func (e Entry) Enabled() bool {
	_, err := os.Stat(cmp.Or(e.link, e.File))
	return err == nil
}

// Starts reports whether the entry names this program and this BCODE_HOME.
func (e Entry) Starts(program string) bool {
	raw, readErr := os.ReadFile(e.File)
	start, err := e.format.program(program)
	text, home := string(raw), e.env.Get(paths.HomeVariable)
	sameHome := strings.Contains(text, e.format.variable(paths.HomeVariable, home)) || (home == "" && !strings.Contains(text, paths.HomeVariable))
	return readErr == nil && err == nil && strings.Contains(text, start) && sameHome
}
