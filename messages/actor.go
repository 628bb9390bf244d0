// Package messages holds what the parts of bcode say to each other: commands,
// events, states and errors, as plain types.
package messages

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The groups of the tree. An actor's name is its group, a slash and its own name.
const (
	Core     = "core"
	Bridges  = "bridges"
	Services = "services"
)

// The core actors.
const (
	API       = Core + "/api"
	Board     = Core + "/board"
	Gateway   = Core + "/gateway"
	Hardware  = Core + "/hardware"
	Notifier  = Core + "/notifier"
	Worktrees = Core + "/worktrees"
	Upkeep    = Core + "/upkeep"
)

// Inference is the actor of the local model. It is in no group.
const Inference = "inference"

// Daemon and Keeper name the two processes above the groups.
const (
	Daemon = "daemon"
	Keeper = "keeper"
)

// ActorName joins a group and a name within it.
func ActorName(group, name string) string { return group + "/" + name }

// SplitName undoes ActorName. The daemon and the keeper have no group.
func SplitName(actor string) (group, name string) {
	if group, name, ok := strings.Cut(actor, "/"); ok {
		return group, name
	}
	return "", actor
}

// State is where an actor is in its life.
type State string

const (
	Starting State = "starting"
	Running  State = "running"
	// Sleeping is ready for use, and holds no memory until then.
	Sleeping State = "sleeping"
	Backoff  State = "backoff"
	Waiting  State = "waiting"
	Paused   State = "paused"
	Stopped  State = "stopped"
)

// Class is a kind of failure. It decides the response.
type Class string

const (
	Crash             Class = "crash"
	MalformedResponse Class = "malformed-response"
	RestartLimit      Class = "restart-limit"
	Transient         Class = "transient"
	RateLimit         Class = "rate-limit"
	Auth              Class = "auth"
	MissingDependency Class = "missing-dependency"
	Config            Class = "config"
	Repo              Class = "repo"
	// Rejected is a request that the agent can never take. It fails that request alone.
	Rejected Class = "rejected"
	// Unavailable is why a request waits although no actor has failed.
	Unavailable Class = "unavailable"
)

// IsCrash reports whether the failure is the actor's own fault, and so counts
// toward its restart limit and a request's attempts.
func (c Class) IsCrash() bool { return c == Crash || c == MalformedResponse }

// Failure is a classified error, with the next step for the user.
type Failure struct {
	Class Class  `json:"class"`
	Cause string `json:"cause"`
	Hint  string `json:"hint,omitempty"`
	// ResetAt is when the provider says that a rate limit ends, if it says.
	ResetAt time.Time `json:"reset_at,omitzero"`
}

// maxCause keeps a child's output from swelling records and tables.
const maxCause = 500

// Fail makes a Failure whose cause is one short line.
func Fail(class Class, format string, args ...any) *Failure {
	return &Failure{Class: class, Cause: Brief(fmt.Sprintf(format, args...), maxCause)}
}

// Hiccup is a transient failure on this machine, for which the network is not to blame.
func Hiccup(format string, args ...any) *Failure {
	return Fail(Transient, format, args...).WithHint("it keeps trying by itself; if this lasts, mend that cause")
}

// WithHint sets the next step and returns f.
func (f *Failure) WithHint(format string, args ...any) *Failure {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

func (f *Failure) Error() string { return string(f.Class) + ": " + f.Cause }

// Explain words an error with its next step, if it has one.
func Explain(err error) string {
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Hint != "" {
		return err.Error() + "; " + failure.Hint
	}
	return err.Error()
}

// History is what the failure policy remembers of an actor. It outlives the daemon.
type History struct {
	Restarts int `json:"restarts"`
	// Crashes are the recent ones, oldest first.
	Crashes []time.Time `json:"crashes,omitempty"`
	// Streak counts provider failures of one class in a row.
	Streak int `json:"streak,omitempty"`
	// OnTrial is set from a restart-limit pause until the actor proves healthy.
	OnTrial bool `json:"on_trial,omitempty"`
	// Failure is the last one, kept until the actor proves healthy.
	Failure *Failure `json:"failure,omitempty"`
	// Hold is Backoff, Waiting, Paused or empty. With a zero Until, only the user ends it.
	Hold  State     `json:"hold,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// Status is one row of the tree.
type Status struct {
	Name     string     `json:"name"`
	State    State      `json:"state"`
	PID      int        `json:"pid"`
	Restarts int        `json:"restarts"`
	Failure  Class      `json:"failure"`
	Error    string     `json:"error"`
	Hint     string     `json:"hint"`
	RetryAt  *time.Time `json:"retry_at"`
	// Activity says what the actor is doing or waiting for.
	Activity string `json:"activity,omitempty"`
	// Since is when the actor entered its state.
	Since       time.Time `json:"since,omitzero"`
	CPUPercent  float64   `json:"cpu_percent"`
	MemoryBytes uint64    `json:"memory_bytes"`
	// Queue counts a bridge's open requests, and Repo is its own repository.
	Queue int    `json:"queue,omitempty"`
	Repo  string `json:"repo,omitempty"`
}

// Enrolment is how the user started a bridge or a service. It is stored, so of
// the environment it holds only PATH.
type Enrolment struct {
	Name string `json:"name"`
	// Wanted is false once the user has stopped the actor.
	Wanted bool   `json:"wanted"`
	Dir    string `json:"dir"`
	Path   string `json:"path"`
	Settings
	// RepoNamed is true if the user named Repo, rather than just stood in it.
	RepoNamed bool `json:"repo_named,omitempty"`
}

// Settings are given on the command line. What is unset stays as it was.
type Settings struct {
	Repo        string   `json:"repo,omitempty"`
	MaxRestarts *int     `json:"max_restarts,omitempty"`
	CoolOff     Duration `json:"cool_off,omitempty"`
	// AutoSweep sweeps the requests that the agent has sent, every SweepInterval.
	AutoSweep     *bool    `json:"auto_sweep,omitempty"`
	SweepInterval Duration `json:"sweep_interval,omitempty"`
	// ClaimOnFiles claims the files of each request that the agent answers, in a
	// scope of ClaimPrefix and the request's id.
	ClaimOnFiles *bool  `json:"claim_on_files,omitempty"`
	ClaimPrefix  string `json:"claim_scope_prefix,omitempty"`
}

// Over fills what s leaves unset from base.
func (s Settings) Over(base Settings) Settings {
	return Settings{
		cmp.Or(s.Repo, base.Repo), cmp.Or(s.MaxRestarts, base.MaxRestarts), cmp.Or(s.CoolOff, base.CoolOff),
		cmp.Or(s.AutoSweep, base.AutoSweep), cmp.Or(s.SweepInterval, base.SweepInterval),
		cmp.Or(s.ClaimOnFiles, base.ClaimOnFiles), cmp.Or(s.ClaimPrefix, base.ClaimPrefix),
	}
}

// WithDefaults sets all that does not come from the configuration.
func (s Settings) WithDefaults() Settings {
	return s.Over(Settings{AutoSweep: new(false), SweepInterval: Duration(30 * time.Second), ClaimOnFiles: new(false), ClaimPrefix: "auto-"})
}
