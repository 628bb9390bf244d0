package board

import (
	"time"

	"bcode/messages"
)

func (b *Board) Sweep(sweep messages.Sweep) ([]messages.SweepStep, error) {
	return b.sweep(sweep, false)
}

func (b *Board) sweep(sweep messages.Sweep, automatic bool) ([]messages.SweepStep, error) {
	steps := []messages.SweepStep{}
	for _, request := range b.Open(func(r messages.Request) bool { return sweep.Sender == "" || r.From == sweep.Sender }) {
		if sweep.Limit > 0 && len(steps) == sweep.Limit {
			break
		}
		action, to := b.NextStep(request, automatic)
		if action == "" {
			continue
		}
		if !sweep.DryRun {
			if err := b.followUp(request, action, to); err != nil {
				return nil, err
			}
		}
		steps = append(steps, messages.SweepStep{RequestID: request.ID, Action: action, To: to, Summary: request.Summary})
	}
	return steps, nil
}

// NextStep says what a sweep would do to an open request.
func (b *Board) NextStep(request messages.Request, automatic bool) (action messages.SweepAction, to string) {
	assignee := b.Teammate(request.To)
	action, to = nextStep(request, situation{
		now: time.Now(), times: b.Team.Config().Team, automatic: automatic,
		// An agent that has acknowledged by hand needs no bridge to be reminded.
		assigneeAvailable: !assignee.State.Bars(),
		assigneeIsLocal:   request.To == messages.Local || b.Team.Config().Agents[request.To].Model != "",
		other: func() string {
			asked, _ := b.Store.Message(request.ID) // without it, only the agents' states decide
			if routing := b.Route(asked, request.From, request.To); routing.Available {
				return routing.Agent
			}
			return ""
		},
	})
	// Left to itself, bcode spares a request that is in line for an agent at work,
	// and does not give up on one whose bridge will go on without help.
	atWork := assignee.Available && assignee.Bridge == messages.Running
	willResume := assignee.Bridge == messages.Waiting || assignee.Bridge == messages.Backoff
	if automatic && request.State == messages.RequestPending && (atWork || (willResume && action == messages.Escalate)) {
		return "", ""
	}
	return action, to
}

// followUp sends the request's whole text again, to whoever must now act on it.
func (b *Board) followUp(before messages.Request, action messages.SweepAction, to string) error {
	m, err := b.Store.Message(before.ID)
	if err != nil {
		return err
	}
	m.ID, m.To, m.RequestID = "", to, before.ID
	c, after := b.begin(), before
	after.Since = time.Now()
	switch action {
	case messages.Remind:
		m.Summary, after.Reminded = "Follow-up: "+m.Summary, true
		after.FollowUps++
	case messages.Reroute:
		m.Summary, after.Rerouted, after.To, after.Attempts, after.Floating = "Rerouted: "+m.Summary, true, to, 0, false
		after.FollowUps++
	case messages.Escalate:
		m.Summary, m.Role, after.State = "Escalated: "+m.Summary, messages.Role(messages.RequestEscalated), messages.RequestEscalated
	}
	c.send(m)
	c.put(before, after)
	return c.commit()
}
