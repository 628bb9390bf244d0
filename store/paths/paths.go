// Package paths says where bcode keeps its files.
package paths

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// HomeVariable puts everything under one folder.
const HomeVariable = "BCODE_HOME"

// Paths are absolute.
type Paths struct {
	Config string // the file
	State  string
	Logs   string
	// Data holds what is downloaded.
	Data string
}

// Find reads the environment. It makes a relative BCODE_HOME absolute there, so
// that children in other folders find the same home.
func Find() (Paths, error) {
	if home := os.Getenv(HomeVariable); home != "" {
		home, err := filepath.Abs(home)
		if err != nil {
			return Paths{}, fmt.Errorf("cannot use %s: %w", HomeVariable, err)
		}
		return Under(home), os.Setenv(HomeVariable, home)
	}
	config, err := xdg("XDG_CONFIG_HOME", ".config")
	if err != nil {
		return Paths{}, err
	}
	state, stateErr := xdg("XDG_STATE_HOME", ".local/state")
	data, dataErr := xdg("XDG_DATA_HOME", ".local/share")
	return Paths{filepath.Join(config, "config.yaml"), state, filepath.Join(state, "logs"), data}, cmp.Or(stateErr, dataErr)
}

// Under gives the paths of a BCODE_HOME.
func Under(home string) Paths {
	return Paths{filepath.Join(home, "config.yaml"), filepath.Join(home, "state"), filepath.Join(home, "logs"), home}
}

func xdg(variable, standard string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "bcode"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot find a folder for bcode's files: set HOME or %s", HomeVariable)
	}
	return filepath.Join(home, standard, "bcode"), nil
}

// Prepare makes the state and log folders, for their owner alone.
func (p Paths) Prepare() error {
	for _, dir := range []string{p.State, p.Logs} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("cannot make bcode's folder: %w", err)
		}
		if err := os.Chmod(dir, 0o700); err != nil {
			return fmt.Errorf("cannot make bcode's folder private: %w", err)
		}
	}
	return nil
}

func (p Paths) Socket() string   { return filepath.Join(p.State, "daemon.sock") }
func (p Paths) Database() string { return filepath.Join(p.State, "db") }

// Cache holds the gate's copies of repositories and its build caches. It can be deleted.
func (p Paths) Cache() string { return filepath.Join(p.Data, "cache") }

// Task holds a task's worktrees, caches and packets.
func (p Paths) Task(id string) string { return filepath.Join(p.Data, "tasks", id) }

func (p Paths) Models() string      { return filepath.Join(p.Data, "models") }
func (p Paths) Llama() string       { return filepath.Join(p.Data, "llama.cpp") }
func (p Paths) Choices() string     { return filepath.Join(p.State, "models.json") }
func (p Paths) Credentials() string { return filepath.Join(p.State, "credentials.json") }

// ModelSocket is llama-server's, which goes by the ending.
func (p Paths) ModelSocket() string { return filepath.Join(p.State, "llama.sock") }

// AgentSocket takes only the calls that a sandboxed agent may make.
func (p Paths) AgentSocket() string { return filepath.Join(p.State, "agents.sock") }

// TreeLock is held for as long as a keeper or a daemon lives.
func (p Paths) TreeLock() string { return filepath.Join(p.State, "tree.lock") }

// KeeperLock is held by the keeper alone, so the kernel can name its pid.
func (p Paths) KeeperLock() string { return filepath.Join(p.State, "keeper.lock") }

// Successor names the program that the keeper is to hand over to, until the keeper has read it.
func (p Paths) Successor() string { return filepath.Join(p.State, "successor") }

// UpMark exists from a start until `down`. While it does, what was up comes back.
func (p Paths) UpMark() string { return filepath.Join(p.State, "up") }

// SoakMark is made only by a soak, in its scratch home. It gives the daemon fault hooks.
func (p Paths) SoakMark() string { return filepath.Join(p.State, "soak") }

// Scratch holds the files of runs in progress. Each daemon empties it.
func (p Paths) Scratch() string { return filepath.Join(p.State, "scratch") }
