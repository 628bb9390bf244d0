package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/pathset"
	"bcode/messages"
)

// maxConflicts bounds the list that an import of many overlapping claims gives.
const maxConflicts = 100

// overlap returns what two agents' claims both hold, or "".
func overlap(a, b messages.Claim) string {
	if a.Agent == b.Agent || !a.In(b.Repo) {
		return ""
	}
	for _, entry := range a.Files {
		if touches(b.Files, entry) {
			return entry
		}
	}
	if strings.EqualFold(a.Scope, b.Scope) {
		return "the scope " + a.Scope
	}
	return ""
}

func touches(entries []string, entry string) bool {
	return slices.ContainsFunc(entries, func(other string) bool { return pathset.Overlap(entry, other) })
}

// conflictsAmong looks only at imported claims, since no other can overlap.
func conflictsAmong(claims []messages.Claim) []messages.Conflict {
	conflicts := []messages.Conflict{}
	for i, first := range claims {
		for j := 0; first.Imported && j < len(claims) && len(conflicts) < maxConflicts; j++ {
			if second := claims[j]; j > i || !second.Imported {
				if over := overlap(first, second); over != "" {
					conflicts = append(conflicts, messages.Conflict{First: first, Second: second, Over: over})
				}
			}
		}
	}
	return conflicts
}

func (b *Board) rivals(claim messages.Claim) (rivals []messages.Claim) {
	for _, held := range b.claims {
		if overlap(held, claim) != "" {
			rivals = append(rivals, held)
		}
	}
	return rivals
}

func (b *Board) newClaim(claim messages.Claim) messages.Claim {
	claim.State, claim.Number, claim.CreatedAt = messages.ClaimOpen, b.nextNumber(), time.Now()
	return claim
}

func (b *Board) Claim(wish messages.NewClaim) (messages.Claim, error) {
	b.heard[wish.Agent] = time.Now()
	if stored, err := b.Store.Claim(wish.ID); messages.KindOf(err) != messages.NotFound {
		return stored, err
	}
	claim := b.newClaim(wish.Claim)
	rivals := b.rivals(claim)
	if len(rivals) > 0 && !wish.Force {
		holder := rivals[0]
		return claim, fmt.Errorf("cannot claim it: %s holds %s (scope %q: %s); ask %[1]s to release it, or take it with --force",
			holder.Agent, overlap(holder, claim), holder.Scope, messages.Brief(holder.Summary, 80))
	}
	if i := slices.IndexFunc(b.claims, func(held messages.Claim) bool {
		return held.Agent == claim.Agent && held.Repo == claim.Repo && strings.EqualFold(held.Scope, claim.Scope)
	}); i >= 0 {
		if claim = extend(b.claims[i], claim); len(claim.Files) > messages.MaxClaimFiles {
			return claim, fmt.Errorf("cannot hold more than %d paths in one claim: claim their folders", messages.MaxClaimFiles)
		}
	}
	// Each holder loses its part before the new claim is stored, so a crash leaves no overlap.
	for _, held := range rivals {
		c := b.begin()
		c.notify(held.Agent, "", "%s took %s from your claim %q.", claim.Agent, overlap(held, wish.Claim), held.Scope)
		held.Files = slices.DeleteFunc(slices.Clone(held.Files), func(entry string) bool { return touches(wish.Files, entry) })
		if len(held.Files) == 0 || strings.EqualFold(held.Scope, claim.Scope) {
			held = finish(b.claims[slices.IndexFunc(b.claims, sameClaim(held))], messages.ClaimTaken, "taken by "+claim.Agent)
		}
		c.putClaim(held)
		if err := c.commit(); err != nil {
			return claim, err
		}
	}
	c := b.begin()
	c.putClaim(claim)
	return claim, c.commit()
}

func extend(held, more messages.Claim) messages.Claim {
	held.Summary, held.ExpiresAt, held.Files = cmp.Or(more.Summary, held.Summary), cmp.Or(more.ExpiresAt, held.ExpiresAt), slices.Clip(held.Files)
	for _, entry := range more.Files {
		if !slices.Contains(held.Files, entry) {
			held.Files = append(held.Files, entry)
		}
	}
	return held
}

func finish(claim messages.Claim, state messages.ClaimState, note string) messages.Claim {
	claim.State, claim.Note, claim.ClosedAt = state, note, time.Now()
	return claim
}

func sameClaim(claim messages.Claim) func(messages.Claim) bool {
	return func(other messages.Claim) bool { return other.ID == claim.ID }
}

// Release acts in Place.Repo, or in every repository if that is empty.
func (b *Board) Release(release messages.Release) ([]messages.Claim, error) {
	b.heard[release.Agent] = time.Now()
	finished := []messages.Claim{}
	for _, claim := range slices.Clone(b.claims) {
		if claim.Agent != release.Agent || !claim.In(release.Place.Repo) || (release.Scope != "" && !strings.EqualFold(claim.Scope, release.Scope)) {
			continue
		}
		c := b.begin()
		finished = append(finished, finish(claim, release.State, release.Note))
		c.putClaim(finished[len(finished)-1])
		if err := c.commit(); err != nil {
			return nil, err
		}
	}
	return finished, nil
}

func (b *Board) Renew(agent string) (struct{}, error) {
	b.heard[agent] = time.Now()
	return struct{}{}, nil
}

func (b *Board) lapseClaims(now time.Time) {
	lease := b.Team.Config().Team.ClaimLease.Std()
	for agent, queue := range b.queues {
		if len(queue) > 0 && b.open[queue[0]].State == messages.RequestRunning {
			b.heard[agent] = now
		}
	}
	for agent, heard := range b.heard {
		if now.Sub(heard) >= lease {
			delete(b.heard, agent)
		}
	}
	for i := len(b.claims) - 1; i >= 0; i-- {
		if why := b.whyGone(b.claims[i], now, lease); why != "" {
			c := b.begin()
			c.notify(b.claims[i].Agent, "", "Your claim %q has lapsed: %s.", b.claims[i].Scope, why)
			if c.putClaim(finish(b.claims[i], messages.ClaimLapsed, why)); c.commit() != nil {
				return
			}
		}
	}
}

// whyGone returns "" while a claim holds. One with a term of its own holds until then.
func (b *Board) whyGone(claim messages.Claim, now time.Time, lease time.Duration) string {
	if claim.ByBridge {
		if bridge, _ := b.Team.Bridge(claim.Agent); bridge.State == messages.Stopped || bridge.State == messages.Paused {
			return fmt.Sprintf("the bridge that made it is %s", bridge.State)
		}
	}
	if !claim.ExpiresAt.IsZero() {
		if now.Before(claim.ExpiresAt) {
			return ""
		}
		return "its time ran out"
	}
	if _, there := b.heard[claim.Agent]; !there {
		return fmt.Sprintf("nothing was heard from %s for %s", claim.Agent, lease)
	}
	return ""
}

func (b *Board) trackClaim(claim messages.Claim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch i := slices.IndexFunc(b.claims, sameClaim(claim)); {
	case i < 0:
		b.claims = append(b.claims, claim)
	case claim.State == messages.ClaimOpen:
		b.claims[i] = claim
	default:
		b.claims = slices.Delete(b.claims, i, i+1)
	}
	if slices.ContainsFunc(b.conflicts, func(c messages.Conflict) bool { return c.First.ID == claim.ID || c.Second.ID == claim.ID }) {
		b.conflicts = conflictsAmong(b.claims)
	}
}

// Claims returns the selected open claims, oldest first.
func (b *Board) Claims(query messages.Query) []messages.Claim {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return messages.Select(b.claims, query, func(claim messages.Claim) string { return claim.Agent })
}

// Conflicts returns the open claims that overlap.
func (b *Board) Conflicts() []messages.Conflict {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Clone(b.conflicts)
}
