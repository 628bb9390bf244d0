package messages

import "time"

// Stats covers the tasks created since a time, and the actors' events since then.
type Stats struct {
	Since    time.Time          `json:"since,omitzero"`
	Tasks    int                `json:"tasks"`
	ByStatus map[TaskStatus]int `json:"by_status"`
	// Verified counts only task_verified.
	Completed      int `json:"completed"`
	Verified       int `json:"verified"`
	CloudCompleted int `json:"cloud_completed"`

	EscalationsSent     int `json:"escalations_sent"`
	EscalationsDeclined int `json:"escalations_declined"`
	EscalationsBlocked  int `json:"escalations_blocked"`

	ProcessedTokens int     `json:"processed_tokens"`
	GeneratedTokens int     `json:"generated_tokens"`
	CachedTokens    int     `json:"cached_tokens"`
	WallHours       float64 `json:"wall_hours"`

	Condensations        int `json:"condensations"`
	Resumes              int `json:"resumes"`
	ContextResets        int `json:"context_resets"`
	VerificationRuns     int `json:"verification_runs"`
	VerificationFailures int `json:"verification_failures"`

	LocalOnlyRate        float64 `json:"local_only_rate"`
	EscalationRate       float64 `json:"escalation_rate"`
	FrontierTokenShare   float64 `json:"frontier_token_share"`
	AttemptsPerCompleted float64 `json:"attempts_per_completed"`
	VerifiedPerHour      float64 `json:"verified_per_hour"`

	Providers []ProviderUse `json:"providers"`
	Actors    []ActorStats  `json:"actors"`
	// Trend splits the window into equal parts, oldest first.
	Trend []Period `json:"trend"`
}

// ActorStats has as its Availability the share of the time that the actor was meant to run in which it did.
type ActorStats struct {
	Name         string  `json:"name"`
	Restarts     int     `json:"restarts"`
	Availability float64 `json:"availability"`
}

// Period is the tasks created in one part of the window.
type Period struct {
	Start    time.Time `json:"start"`
	Tasks    int       `json:"tasks"`
	Verified int       `json:"verified"`
	Tokens   int       `json:"tokens"`
}
