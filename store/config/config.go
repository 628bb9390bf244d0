// Package config reads config.yaml.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// KnownAgents are the CLIs that need no entry, in the order that they are listed.
var KnownAgents = []string{"claude", "codex", "gemini", "hermes", "openclaw", "opencode"}

// Defaults that apply to each entry.
const (
	DefaultRunTimeout   = 30 * time.Minute
	DefaultReadyTimeout = time.Minute
)

const maxFileBytes = 1 << 20

// Config is the whole file. Names of agents and services are in lower case.
type Config struct {
	Agents      map[string]Agent   `yaml:"agents"`
	Services    map[string]Service `yaml:"services"`
	Supervision Supervision        `yaml:"supervision"`
	Team        Team               `yaml:"team"`
	Retention   Retention          `yaml:"retention"`
	// Routing adds to the built-in rules, by agent.
	Routing map[string]Routing `yaml:"routing"`
	Intel   Intel              `yaml:"intel"`
	Notify  struct {
		Command []string `yaml:"command"`
	} `yaml:"notify"`
	Inference Inference `yaml:"inference"`
	Tasks     `yaml:",inline"`
	Sandbox   Sandbox `yaml:"sandbox"`
}

// Agent is a custom command, or settings for a known CLI if Command is empty.
type Agent struct {
	Command []string          `yaml:"command"`
	Args    []string          `yaml:"args"`
	Env     map[string]string `yaml:"env"`
	Timeout Duration          `yaml:"timeout"`
	// Login are the files and folders that a command of the user's own may read and write in a task's sandbox.
	Login []string `yaml:"login"`
	// Model is "local" to point a known CLI at the local model, or else empty.
	Model       string `yaml:"model"`
	MaxRestarts *Count `yaml:"max_restarts"`
}

// Service is a command to keep alive.
type Service struct {
	Command     []string          `yaml:"command"`
	Dir         string            `yaml:"dir"`
	Env         map[string]string `yaml:"env"`
	DependsOn   []string          `yaml:"depends_on"`
	Ready       Ready             `yaml:"ready"`
	MaxRestarts *Count            `yaml:"max_restarts"`
}

// Ready says when a service can be used. Every check that is set must pass.
type Ready struct {
	Command []string `yaml:"command"`
	TCP     string   `yaml:"tcp"`
	HTTP    string   `yaml:"http"`
	Log     string   `yaml:"log"`
	Timeout Duration `yaml:"timeout"`
}

// IsSet reports whether there is anything to check.
func (r Ready) IsSet() bool { return len(r.Command) > 0 || r.TCP != "" || r.HTTP != "" || r.Log != "" }

// Supervision holds the times and limits of the failure policy.
type Supervision struct {
	// MaxRestarts of 0 means no limit.
	MaxRestarts       Count    `yaml:"max_restarts"`
	MaxAttempts       Count    `yaml:"max_attempts"`
	CoolOff           Duration `yaml:"cool_off"`
	FirstDelay        Duration `yaml:"first_delay"`
	MaxDelay          Duration `yaml:"max_delay"`
	RateLimitDelay    Duration `yaml:"rate_limit_delay"`
	MaxRateLimitDelay Duration `yaml:"max_rate_limit_delay"`
	StopTimeout       Duration `yaml:"stop_timeout"`
}

// DefaultSupervision is the policy when the file says nothing.
func DefaultSupervision() Supervision {
	return Supervision{
		MaxRestarts:       5,
		MaxAttempts:       3,
		CoolOff:           Duration(300 * time.Second),
		FirstDelay:        Duration(250 * time.Millisecond),
		MaxDelay:          Duration(30 * time.Second),
		RateLimitDelay:    Duration(2 * time.Second),
		MaxRateLimitDelay: Duration(5 * time.Minute),
		StopTimeout:       Duration(3 * time.Second),
	}
}

// Team holds the times and limits of requests and claims.
type Team struct {
	StaleAfter    Duration `yaml:"stale_after"`
	EscalateAfter Duration `yaml:"escalate_after"`
	ClaimLease    Duration `yaml:"claim_lease"`
	// MaxDepth and MaxOffspring bound the requests that agents send while they answer one.
	MaxDepth     Count `yaml:"max_depth"`
	MaxOffspring Count `yaml:"max_offspring"`
}

// DefaultTeam applies when the file says nothing.
func DefaultTeam() Team {
	return Team{Duration(5 * time.Minute), Duration(15 * time.Minute), Duration(time.Hour), 8, 50}
}

// Retention says when finished history is pruned: once it is older than KeepFor, and than the newest KeepMessages.
type Retention struct {
	KeepFor      Duration `yaml:"keep_for"`
	KeepMessages Count    `yaml:"keep_messages"`
	// Every is the time between passes of upkeep.
	Every Duration `yaml:"every"`
}

func defaultRetention() Retention {
	return Retention{Duration(90 * 24 * time.Hour), 100_000, Duration(time.Minute)}
}

// Routing gives the points that words of a request, and its files, earn an agent.
type Routing struct {
	Keywords map[string]Count `yaml:"keywords"`
	Files    map[string]Count `yaml:"files"`
}

// Decoded turns a saved text file into UTF-8, whatever byte order mark it has.
func Decoded(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Read returns the text of the file, which is empty if there is none.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer file.Close()
	return readText(path, file)
}

func readText(path string, file io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(Decoded(file), maxFileBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the configuration: %w", err)
	}
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("cannot use the configuration: %s is over 1 MiB", path)
	}
	return string(text), nil
}

// Load is Read and then Parse.
func Load(path string) (*Config, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}
