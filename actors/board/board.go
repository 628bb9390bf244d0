// Package board is the actor that owns the inbox, requests, claims and availability.
// One actor decides them all, so no two decisions can race.
package board

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
	"bcode/supervisors"
	"bcode/supervisors/events"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/wake"
)

// tickEvery is the precision of leases, expiring overrides and sweeps.
const tickEvery = time.Second

// Team is what the board needs to know of the bridges.
type Team interface {
	Config() *config.Config
	// Bridge returns an agent's row in the tree, and its settings. The row's state
	// is empty if the bridge has never been started.
	Bridge(agent string) (messages.Status, messages.Settings)
	// Tell posts to an agent's bridge, if it has one.
	Tell(agent string, letter func(messages.BridgeInbox))
}

// Board implements messages.BoardInbox, whose methods only its mailbox calls. Its
// other exported methods are reads, for any goroutine.
type Board struct {
	Store  *store.Store
	Events *events.Bus
	Inbox  *mailbox.Mailbox[messages.BoardInbox]
	Team   Team
	Waits  Waits

	lastNumber int64
	// heard is when each agent was last known to be there, and swept when its requests last were.
	heard, swept map[string]time.Time

	// mu guards the rest. Only the handler writes, so it reads without the lock.
	mu sync.RWMutex
	// open holds the requests that wait for a reply, and queues their ids by agent, oldest first.
	open      map[string]messages.Request
	queues    map[string][]string
	floating  map[string]bool
	claims    []messages.Claim
	conflicts []messages.Conflict
	overrides map[string]messages.Override
}

// Run rebuilds the board from the store, then serves.
func (b *Board) Run(ctx context.Context, self *supervisors.Self) error {
	b.heard, b.swept = map[string]time.Time{}, map[string]time.Time{}
	open, err := b.Store.OpenRequests()
	if err != nil {
		return err
	}
	b.mu.Lock()
	b.open, b.queues, b.floating = map[string]messages.Request{}, map[string][]string{}, map[string]bool{}
	b.mu.Unlock()
	for _, request := range open {
		if request.State == messages.RequestRunning {
			request.State = messages.RequestPending
			b.Store.NoteRequest(request)
		}
		b.track(request)
	}
	if _, err := b.Reload(struct{}{}); err != nil {
		return err
	}
	self.Go(func(ctx context.Context) error {
		for wake.Sleep(ctx, tickEvery) {
			_ = b.Inbox.Tell(messages.BoardInbox.Tick) // the next tick does as well
		}
		return nil
	})
	self.Ready()
	return b.Inbox.Serve(ctx, b)
}

// Reload leaves the open requests alone, since an import adds none.
func (b *Board) Reload(struct{}) (struct{}, error) {
	last, lastErr := b.Store.LastMessageNumber()
	claims, claimsErr := b.Store.OpenClaims()
	overrides, overridesErr := b.Store.Overrides()
	if err := cmp.Or(lastErr, claimsErr, overridesErr); err != nil {
		return struct{}{}, err
	}
	b.lastNumber = max(b.lastNumber, last)
	for _, claim := range claims {
		b.heard[claim.Agent] = time.Now()
	}
	conflicts := conflictsAmong(claims)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.claims, b.conflicts, b.overrides = claims, conflicts, map[string]messages.Override{}
	for _, override := range overrides {
		b.overrides[override.Agent] = override
	}
	return struct{}{}, nil
}

// Tick ignores a write that fails: what is due stays due.
func (b *Board) Tick() {
	now := time.Now()
	for _, override := range b.overrides {
		if !override.Until.IsZero() && !now.Before(override.Until) {
			_, _ = b.SetOverride(messages.Override{Agent: override.Agent, State: messages.Auto})
		}
	}
	b.lapseClaims(now)
	b.placeFloating()
	for _, agent := range b.Team.Config().AgentNames() {
		bridge, settings := b.Team.Bridge(agent)
		if bridge.State != messages.Stopped && *settings.AutoSweep && now.Sub(b.swept[agent]) >= settings.SweepInterval.Std() {
			b.swept[agent] = now
			_, _ = b.sweep(messages.Sweep{Sender: agent}, true)
		}
	}
}

// nextNumber is the time, so that imported history falls into place among ours.
func (b *Board) nextNumber() int64 {
	b.lastNumber = max(b.lastNumber+1, time.Now().UnixMicro())
	return b.lastNumber
}

// change is one atomic step. Nothing of it shows until all of it is on disk.
type change struct {
	board    *Board
	batch    store.Batch
	sent     []messages.Message
	requests [][2]messages.Request
	claims   []messages.Claim
}

func (b *Board) begin() *change { return &change{board: b, batch: store.Batch{}} }

func (c *change) send(m messages.Message) messages.Message {
	m.ID, m.Files = cmp.Or(m.ID, messages.NewID("msg")), append([]string{}, m.Files...)
	m.Number, m.Time = c.board.nextNumber(), time.Now()
	c.batch.AddMessage(m)
	c.sent = append(c.sent, m)
	return m
}

// notify tells an agent something in bcode's name.
func (c *change) notify(agent, request, format string, args ...any) {
	c.send(messages.Message{From: messages.System, To: agent, Role: messages.RoleNotice, RequestID: request, Summary: fmt.Sprintf(format, args...)})
}

func (c *change) put(before, after messages.Request) messages.Request {
	if after.State.Open() {
		after.ClosedAt = time.Time{}
	} else if after.State != before.State {
		after.ClosedAt, after.Floating = time.Now(), false
	}
	c.batch.PutRequest(before, after)
	c.requests = append(c.requests, [2]messages.Request{before, after})
	return after
}

func (c *change) putClaim(claim messages.Claim) {
	c.batch.PutClaim(claim)
	c.claims = append(c.claims, claim)
}

func (c *change) commit() error {
	b := c.board
	if err := b.Store.Commit(c.batch); err != nil {
		return err
	}
	for _, pair := range c.requests {
		b.track(pair[1])
		if pair[0].State != pair[1].State || pair[0].To != pair[1].To {
			b.publishRequest(pair[1])
		}
	}
	for _, m := range c.sent {
		if !m.Role.Asks() || m.RequestID != "" {
			b.Events.Publish(messages.Event{
				Kind: messages.MessageSent, Actor: messages.Board, From: m.From, To: m.To, Request: m.RequestID,
				Text: fmt.Sprintf("%s → %s (%s): %s", m.From, m.To, m.Role, messages.Brief(m.Summary, 80)),
			})
		}
	}
	for _, claim := range c.claims {
		b.trackClaim(claim)
		b.Events.Publish(messages.Event{
			Kind: messages.ClaimChanged, Actor: messages.Board, From: claim.Agent, Text: fmt.Sprintf("%s's claim %s is %s", claim.Agent, claim.Scope, claim.State),
		})
	}
	return nil
}

// track brings the queues in line with a request, and wakes a bridge that gains one.
func (b *Board) track(request messages.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.open[request.ID]
	delete(b.open, request.ID)
	delete(b.floating, request.ID)
	if request.State.Open() && !request.Imported {
		b.open[request.ID] = request
		if request.Floating {
			b.floating[request.ID] = true
		}
	}
	after := b.open[request.ID]
	if before.State.Queued() == after.State.Queued() && before.To == after.To {
		return
	}
	if queue := b.queues[before.To]; before.State.Queued() && queue[0] == request.ID {
		b.queues[before.To] = queue[1:]
	} else if before.State.Queued() {
		b.queues[before.To] = slices.DeleteFunc(queue, func(id string) bool { return id == request.ID })
	}
	if after.State.Queued() {
		b.queues[after.To] = append(b.queues[after.To], request.ID)
		b.Team.Tell(after.To, messages.BridgeInbox.Wake)
	}
}

func (b *Board) publishRequest(request messages.Request) {
	text := fmt.Sprintf("%s → %s: %s", request.From, cmp.Or(request.To, "anyone"), messages.Brief(request.Summary, 80))
	if request.State == messages.RequestFailed {
		text += " (" + request.Error + ")"
	}
	b.Events.Publish(messages.Event{
		Kind: messages.RequestEvent(request.State), Actor: messages.ActorName(messages.Bridges, request.To),
		From: request.From, To: request.To, Request: request.ID, Text: text,
	})
}

// Queued counts the requests that are an agent's to answer.
func (b *Board) Queued(agent string) int {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return len(b.queues[agent])
}

// Open returns the open requests that keep picks, oldest first.
func (b *Board) Open(keep func(messages.Request) bool) (requests []messages.Request) {
	b.mu.RLock()
	for _, request := range b.open {
		if keep(request) {
			requests = append(requests, request)
		}
	}
	b.mu.RUnlock()
	slices.SortFunc(requests, func(a, b messages.Request) int { return cmp.Compare(a.Number, b.Number) })
	return requests
}
