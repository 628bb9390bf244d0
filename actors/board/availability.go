package board

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"bcode/actors/board/routing"
	"bcode/messages"
	"bcode/store"
)

func (b *Board) SetOverride(override messages.Override) (messages.Override, error) {
	if override.State == messages.Auto {
		override.Until = time.Time{}
	}
	batch := store.Batch{}
	batch.PutOverride(override)
	if err := b.Store.Commit(batch); err != nil {
		return override, err
	}
	b.mu.Lock()
	b.overrides[override.Agent] = override
	b.mu.Unlock()
	b.Events.Publish(messages.Event{
		Kind: messages.OverrideChanged, Actor: messages.ActorName(messages.Bridges, override.Agent), Text: fmt.Sprintf("availability is %s", override.State),
	})
	b.placeFloating()
	b.Team.Tell(override.Agent, messages.BridgeInbox.Wake)
	return override, nil
}

// Teammate says whether one agent can be given work.
func (b *Board) Teammate(agent string) messages.Teammate {
	bridge, _ := b.Team.Bridge(agent)
	b.mu.RLock()
	override := cmp.Or(b.overrides[agent], messages.Override{Agent: agent, State: messages.Auto})
	mate := messages.Teammate{Override: override, Bridge: bridge.State, Queue: len(b.queues[agent])}
	b.mu.RUnlock()
	return routing.Assess(mate, bridge)
}

// Teammates lists every agent, by name.
func (b *Board) Teammates() []messages.Teammate {
	var team []messages.Teammate
	for _, agent := range b.Team.Config().AgentNames() {
		team = append(team, b.Teammate(agent))
	}
	return team
}

// Route chooses an agent for a request, other than those in skip.
func (b *Board) Route(request messages.Message, skip ...string) messages.Routing {
	return routing.Choose(request, b.Teammates(), b.Team.Config().Routing, skip...)
}

func (b *Board) route(request messages.Message, allowSelf bool) messages.Routing {
	if allowSelf {
		return b.Route(request)
	}
	return b.Route(request, request.From)
}

// placeFloating routes the requests that found nobody available, if someone now is.
func (b *Board) placeFloating() {
	if len(b.floating) == 0 {
		return
	}
	available := slices.DeleteFunc(b.Teammates(), func(mate messages.Teammate) bool { return !mate.Available })
	placeable := func(r messages.Request) bool {
		return r.Floating && slices.ContainsFunc(available, func(mate messages.Teammate) bool { return r.AllowSelf || mate.Agent != r.From })
	}
	for _, before := range b.Open(placeable) {
		m, err := b.Store.Message(before.ID)
		chosen := b.route(m, before.AllowSelf)
		if err != nil || !chosen.Available {
			continue
		}
		c, after := b.begin(), before
		after.To, after.Floating, after.Since = chosen.Agent, false, time.Now()
		if after.To != before.To {
			m.ID, m.To, m.RequestID = "", after.To, before.ID
			c.send(m)
		}
		if c.put(before, after); c.commit() != nil {
			return // the next tick tries again
		}
	}
}
