package messages

import "time"

// Trigger is why a stronger model is asked.
type Trigger string

const (
	DesignRisk      Trigger = "Z1"
	RepeatedFailure Trigger = "Z2"
	PreMergeReview  Trigger = "Z3"
	OnRequest       Trigger = "Z4"
)

// EscalationState is where a packet is. Only one that is approved leaves the machine.
type EscalationState string

const (
	Proposed       EscalationState = "proposed"
	Approved       EscalationState = "approved"
	Declined       EscalationState = "declined"
	Withheld       EscalationState = "blocked"
	Sent           EscalationState = "sent"
	Advised        EscalationState = "answered"
	AdvisedByHand  EscalationState = "answered_manual"
	AdviceNotGiven EscalationState = "failed"
)

// Left reports whether the packet has been given to a model.
func (s EscalationState) Left() bool {
	return s == Sent || s == Advised || s == AdvisedByHand || s == AdviceNotGiven
}

// Escalation is one request for advice. Number counts from 1 within its task.
type Escalation struct {
	Task    string          `json:"task"`
	Number  int             `json:"number"`
	Trigger Trigger         `json:"trigger"`
	Reason  string          `json:"reason"`
	State   EscalationState `json:"state"`
	// Destination is an agent, or "manual".
	Destination string `json:"destination"`
	Packet      string `json:"packet"`
	Bytes       int    `json:"bytes"`
	Tokens      int    `json:"tokens"`
	// Answer is the advice, or why there is none.
	Answer string `json:"answer,omitempty"`
	// Outcome is "helped" once the task completes, or "no_effect" if it is cancelled.
	Outcome string `json:"outcome,omitempty"`
	// Heads are the task's commits when it was asked, and ChangedCode whether it ended with others.
	Heads       string    `json:"heads"`
	ChangedCode bool      `json:"changed_code"`
	Attempt     int       `json:"attempt"`
	Time        time.Time `json:"time"`
}

// Ruling decides a proposed escalation, or answers one by hand. Number 0 is the latest.
type Ruling struct {
	TaskShell
	Number  int    `json:"number"`
	Approve bool   `json:"approve"`
	Answer  string `json:"answer"`
}

// FrontierStatus is how escalation is set up. Ready is the destination's own check.
type FrontierStatus struct {
	Enabled         bool                    `json:"enabled"`
	Provider        string                  `json:"provider"`
	RequireApproval bool                    `json:"require_approval"`
	MaxPacketTokens int                     `json:"max_packet_tokens"`
	Ready           Finding                 `json:"ready"`
	Escalations     map[EscalationState]int `json:"escalations"`
}
