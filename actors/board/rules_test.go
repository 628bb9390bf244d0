package board

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"bcode/messages"
	"bcode/store/config"
)

func TestNextStep(t *testing.T) {
	const pending, acknowledged = messages.RequestPending, messages.RequestAcknowledged
	now := time.Now()
	for name, c := range map[string]struct {
		request    messages.Request
		age, quiet time.Duration // minutes
		other      string
		want       messages.SweepAction
	}{
		"fresh":                 {messages.Request{State: pending}, 4, 4, "claude", ""},
		"stale":                 {messages.Request{State: pending}, 5, 5, "claude", messages.Reroute},
		"nobody to take it":     {messages.Request{State: pending}, 600, 600, "", ""},
		"pinned":                {messages.Request{State: pending, Pinned: true}, 10, 10, "claude", ""},
		"pinned and overdue":    {messages.Request{State: pending, Pinned: true}, 15, 15, "claude", messages.Escalate},
		"old and just rerouted": {messages.Request{State: pending, Rerouted: true}, 60, 1, "claude", ""},
		"rerouted in vain":      {messages.Request{State: pending, Rerouted: true}, 15, 10, "claude", messages.Escalate},
		"for the user":          {messages.Request{State: pending, To: messages.Operator}, 600, 600, "claude", ""},
		"for the local model":   {messages.Request{State: pending, To: messages.Local}, 10, 10, "claude", ""},
		"running":               {messages.Request{State: messages.RequestRunning}, 600, 600, "claude", ""},
		"answered":              {messages.Request{State: messages.RequestAnswered}, 600, 600, "claude", ""},
		"just acknowledged":     {messages.Request{State: acknowledged}, 60, 1, "claude", ""},
		"acknowledged":          {messages.Request{State: acknowledged}, 6, 5, "claude", messages.Remind},
		"reminded in vain":      {messages.Request{State: acknowledged, Reminded: true}, 15, 5, "claude", messages.Escalate},
	} {
		c.request.CreatedAt, c.request.Since = now.Add(-c.age*time.Minute), now.Add(-c.quiet*time.Minute)
		action, _ := nextStep(c.request, situation{now, config.DefaultTeam(), true, true, func() string { return c.other }, c.request.To == messages.Local})
		assert.Equal(t, c.want, action, name)
	}
}
