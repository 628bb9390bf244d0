package cli

import (
	"strings"

	"bcode/messages"
	"bcode/messages/client"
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
		s.start = startOnce
		return endOfStream(s, client.Follow(s.ctx, s.daemon(), messages.FollowEvents, query, func(event messages.Event) error {
			query.After, query.Limit = event.ID, 0
			return show(s, event, func() string { return render.Event(event) + "\n" })
		}))
	}
	events, err := ask(s, messages.ListEvents, *query)
	if err != nil {
		return err
	}
	return show(s, events, func() string {
		var text strings.Builder
		for _, event := range events {
			text.WriteString(render.Event(event) + "\n")
		}
		return text.String()
	})
}
