package cli

import (
	"strings"

	"bcode/messages"
	"bcode/ui/render"
)

type eventsCmd struct {
	Agents []string `aliases:"agent" placeholder:"NAME" help:"Only these actors' events."`
	Limit  count    `default:"20" help:"How many, newest last. 0 is all."`
	Follow bool     `short:"f" help:"Keep printing what happens. With --json, one object a line."`
}

func (c eventsCmd) Run(s *session) error {
	query := &messages.EventQuery{Actors: lowered(c.Agents), Limit: int(c.Limit)}
	if c.Follow {
		return follow(s, messages.FollowEvents, query, func(event messages.Event) error {
			query.After, query.Limit = event.ID, 0
			return show(s, event, func() string { return render.Event(event) + "\n" })
		})
	}
	return list(s, messages.ListEvents, *query, func(events []messages.Event) string {
		var text strings.Builder
		for _, event := range events {
			text.WriteString(render.Event(event) + "\n")
		}
		return text.String()
	}, "No events.")
}
