package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bcode/messages"
)

// Tasks are the sections of the file that concern tasks.
type Tasks struct {
	Task struct {
		// Agents do a task that names none, in this order.
		Agents []string `yaml:"agents"`
		// Parallel of 0 is taken from the hardware.
		Parallel  Count  `yaml:"parallel"`
		Contract  Flag   `yaml:"contract"`
		Ambiguity string `yaml:"ambiguity"`
	} `yaml:"task"`
	Budgets    Budgets    `yaml:"budgets"`
	BuiltIn    BuiltIn    `yaml:"builtin"`
	Frontier   Frontier   `yaml:"frontier"`
	Escalation Escalation `yaml:"escalation"`
}

// Budgets are copied into each new task.
type Budgets struct {
	MaxAttempts       Count    `yaml:"max_attempts"`
	MaxWallClock      Duration `yaml:"max_wall_clock"`
	MaxLocalTokens    Count    `yaml:"max_local_tokens"`
	MaxEscalations    Count    `yaml:"max_escalations"`
	ContextPackTokens Count    `yaml:"context_pack_tokens"`
}

// BuiltIn bounds one attempt of the built-in agent. The tokens are those that it generates, and 0 is no limit.
type BuiltIn struct {
	MaxIterations    Count    `yaml:"max_iterations"`
	MaxOutputTokens  Count    `yaml:"max_output_tokens"`
	NoProgressTokens Count    `yaml:"no_progress_tokens"`
	MaxTokens        Count    `yaml:"max_tokens"`
	MaxDuration      Duration `yaml:"max_duration"`
}

// Manual is the frontier provider that is the user.
const Manual = "manual"

// Frontier is who is asked for advice: an agent, or Manual.
type Frontier struct {
	Enabled         Flag     `yaml:"enabled"`
	Provider        string   `yaml:"provider"`
	RequireApproval Flag     `yaml:"require_approval"`
	MaxPacketTokens Count    `yaml:"max_packet_tokens"`
	Timeout         Duration `yaml:"timeout"`
}

// Escalation is when. Its words count only as whole words.
type Escalation struct {
	FailedAttempts     Count    `yaml:"failed_attempts"`
	RejectedStrategies Count    `yaml:"rejected_strategies"`
	ArchitecturalRisk  []string `yaml:"architectural_risk"`
	HighRiskReview     []string `yaml:"high_risk_review"`
}

// The ways to treat a request that can be read in two ways.
const (
	AskUser = "ask"
	Proceed = "proceed"
)

// DefaultTasks applies when the file says nothing.
func DefaultTasks() (t Tasks) {
	t.Task.Contract, t.Task.Ambiguity = true, AskUser
	t.Budgets.MaxAttempts, t.Budgets.MaxWallClock, t.Budgets.MaxLocalTokens = 6, Duration(4*time.Hour), 4_000_000
	t.Budgets.MaxEscalations, t.Budgets.ContextPackTokens = 2, 24_000
	t.BuiltIn = BuiltIn{150, 8192, 40_000, 50_000, Duration(35 * time.Minute)}
	t.Frontier = Frontier{false, "codex", true, 24_000, Duration(15 * time.Minute)}
	t.Escalation = Escalation{3, 2,
		strings.Split("idempotency,idempotent,outbox,distributed transaction,saga,two-phase,accounting,double-entry,payment,event contract,"+
			"schema migration,breaking change,protobuf,openapi,authentication,authorization,oauth,jwt,cryptography,cryptographic,encrypt,encryption", ","),
		strings.Fields("auth authn authz authentication authorization oauth jwt permission rbac acl crypto password payment billing money iam terraform helm kubernetes k8s"),
	}
	return t
}

// CanDoTasks is true of the team's agents and the built-in one.
func (c *Config) CanDoTasks(name string) bool { return name == messages.BuiltIn || c.HasAgent(name) }

func (c *Config) validateTasks() *fault {
	for i, name := range c.Task.Agents {
		if c.Task.Agents[i] = messages.Fold(name); !c.CanDoTasks(c.Task.Agents[i]) {
			return &fault{[]string{"task", "agents"}, fmt.Sprintf("there is no agent %q", name)}
		}
	}
	c.Task.Ambiguity, c.Frontier.Provider = strings.ToLower(c.Task.Ambiguity), messages.Fold(c.Frontier.Provider)
	isAdviser := slices.Contains(KnownAgents, c.Frontier.Provider) || len(c.Agents[c.Frontier.Provider].Command) > 0
	return cmp.Or(
		oneOf(c.Task.Ambiguity, AskUser, Proceed).under("task", "ambiguity"),
		c.Budgets.validate(),
		faultIf(c.BuiltIn.MaxOutputTokens < 1, "must be 1 or more", "builtin", "max_output_tokens"),
		faultIf(c.Frontier.MaxPacketTokens < leastPack, "must be 2000 or more", "frontier", "max_packet_tokens"),
		faultIf(!isAdviser && c.Frontier.Provider != Manual, "must be manual, an agent CLI or an agent of your own", "frontier", "provider"),
	)
}

const leastPack = 2000

func (b Budgets) validate() *fault {
	return cmp.Or(
		faultIf(b.MaxAttempts < 1, "must be 1 or more", "budgets", "max_attempts"),
		faultIf(b.MaxLocalTokens < 1, "must be 1 or more", "budgets", "max_local_tokens"),
		faultIf(b.ContextPackTokens < leastPack, "must be 2000 or more", "budgets", "context_pack_tokens"),
	)
}
