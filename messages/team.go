package messages

import "time"

// OverrideState is what the user says of an agent's availability.
type OverrideState string

const (
	Auto        OverrideState = "auto"
	Available   OverrideState = "available"
	Degraded    OverrideState = "degraded"
	RateLimited OverrideState = "rate-limited"
	Offline     OverrideState = "offline"
	Disabled    OverrideState = "disabled"
)

// Bars reports whether the state keeps work from an agent.
func (s OverrideState) Bars() bool { return s == RateLimited || s == Offline || s == Disabled }

// Override is the user's word on an agent. With a zero Until it does not expire.
type Override struct {
	Agent string        `json:"agent"`
	State OverrideState `json:"state"`
	Note  string        `json:"note"`
	Until time.Time     `json:"until,omitzero"`
}

// Teammate is an agent as routing sees it.
type Teammate struct {
	Override
	// Bridge is empty if the agent's bridge has never been started.
	Bridge    State  `json:"bridge"`
	Queue     int    `json:"queue"`
	Available bool   `json:"available"`
	Why       string `json:"why"`
}

// Score is how well one agent suits a request.
type Score struct {
	Teammate
	Score   int      `json:"score"`
	Reasons []string `json:"reasons"`
}

// Routing is a choice of agent and its reasons, best first. If no agent is
// Available, Agent is the best suited of those that might become so, or empty.
type Routing struct {
	Agent     string  `json:"agent"`
	Available bool    `json:"available"`
	Scores    []Score `json:"scores"`
}

// Profile is the settings that an agent's bridge was last given.
type Profile struct {
	Agent string `json:"agent"`
	Settings
}

// Preset is a named set of profiles.
type Preset struct {
	Name     string    `json:"name"`
	BuiltIn  bool      `json:"built_in"`
	Profiles []Profile `json:"agents"`
}

// PresetChoice names a preset, and perhaps only some agents, or a repository for them.
type PresetChoice struct {
	Name   string   `json:"name"`
	Agents []string `json:"agents"`
	Repo   string   `json:"repo"`
}

// OverviewQuery says how much of each list an Overview has.
type OverviewQuery struct {
	Agents   []string `json:"agents"`
	Workflow int      `json:"workflow"`
	Resolved int      `json:"resolved"`
	Sessions int      `json:"sessions"`
	Requests int      `json:"requests"`
	Shell    Shell    `json:"shell"`
	// MaxAge is as in a DriftQuery.
	MaxAge Duration `json:"max_age,omitempty"`
}

// Overview is the state of the team.
type Overview struct {
	Agents    []Teammate `json:"agents"`
	Bridges   []Status   `json:"bridges"`
	Latest    []Message  `json:"latest"`
	Requests  []Request  `json:"requests"`
	Workflow  []Message  `json:"workflow"`
	Claims    []Claim    `json:"claims"`
	Conflicts []Conflict `json:"conflicts"`
	Resolved  []Claim    `json:"resolved_claims"`
	Sessions  []Drift    `json:"sessions"`
}

// ChoreQuery has the MaxAge of a DriftQuery.
type ChoreQuery struct {
	Shell
	MaxAge Duration `json:"max_age,omitempty"`
}

// Chore is the most pressing thing for the user to do. Kind is empty if there is none.
type Chore struct {
	Kind     string `json:"kind"`
	Priority int    `json:"priority"`
	Summary  string `json:"summary"`
	// Command is the arguments to bcode that do it. It is empty if that takes judgement.
	Command []string `json:"command"`
}

// ImportReport counts what an import added, and lists what it could not read.
type ImportReport struct {
	Messages  int `json:"messages"`
	Requests  int `json:"requests"`
	Claims    int `json:"claims"`
	Sessions  int `json:"sessions"`
	Settings  int `json:"settings"`
	Unchanged int `json:"already_there"`
	// Damaged entries read FILE:LINE: cause.
	Damaged []string `json:"damaged"`
}
