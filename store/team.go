package store

import "bcode/messages"

const (
	claimPrefix    = "claim/"
	sessionPrefix  = "session/"
	overridePrefix = "override/"
	profilePrefix  = "profile/"
	presetPrefix   = "preset/"

	claimsIndex      = "claims/"
	claimantIndex    = "claimant/"
	heldIndex        = "held/"
	finishedIndex    = "finished/"
	sessionsIndex    = "sessions/"
	sessionUserIndex = "sessions-of/"
	activeIndex      = "active/"
)

// PutClaim adds a new or changed claim to the batch.
func (b Batch) PutClaim(c messages.Claim) {
	b[claimPrefix+c.ID] = encode(c)
	b.list(indexEntry(claimsIndex, c.Number, c.ID), true)
	b.list(indexEntry(byName(claimantIndex, c.Agent), c.Number, c.ID), true)
	b.list(indexEntry(heldIndex, c.Number, c.ID), c.State == messages.ClaimOpen)
	if c.State != messages.ClaimOpen {
		b.list(indexEntry(finishedIndex, max(c.ClosedAt.UnixMicro(), c.Number), c.ID), true)
	}
}

// Claim returns a NotFound error for an unknown id.
func (s *Store) Claim(id string) (messages.Claim, error) {
	return found[messages.Claim](s, claimPrefix, "claim", id)
}

// Claims returns the selected claims, open or not, oldest first.
func (s *Store) Claims(query messages.Query) ([]messages.Claim, error) {
	return newest(s, narrowed(claimsIndex, claimantIndex, query), query, s.Claim)
}

// OpenClaims returns them oldest first.
func (s *Store) OpenClaims() ([]messages.Claim, error) {
	return newest(s, heldIndex, messages.Query{}, s.Claim)
}

// FinishedClaims returns those that ended last.
func (s *Store) FinishedClaims(limit int) ([]messages.Claim, error) {
	return newest(s, finishedIndex, messages.Query{Limit: limit}, s.Claim)
}

// PutSession adds a new or changed session to the batch.
func (b Batch) PutSession(session messages.Session) { b.setSession(session, true) }

// DropSession removes a session that could not be started.
func (b Batch) DropSession(session messages.Session) { b.setSession(session, false) }

func (b Batch) setSession(session messages.Session, exists bool) {
	b[sessionPrefix+session.ID] = nil
	if exists {
		b[sessionPrefix+session.ID] = encode(session)
	}
	b.list(indexEntry(sessionsIndex, session.Number, session.ID), exists)
	b.list(indexEntry(byName(sessionUserIndex, session.Agent), session.Number, session.ID), exists)
	b.list(indexEntry(activeIndex, session.Number, session.ID), exists && session.State != messages.SessionClosed)
}

// Session returns a NotFound error for an unknown id.
func (s *Store) Session(id string) (messages.Session, error) {
	return found[messages.Session](s, sessionPrefix, "session", id)
}

// Sessions returns the selected sessions, oldest first.
func (s *Store) Sessions(query messages.Query) ([]messages.Session, error) {
	if query.All {
		return newest(s, narrowed(sessionsIndex, sessionUserIndex, query), query, s.Session)
	}
	active, err := newest(s, activeIndex, messages.Query{}, s.Session)
	return messages.Select(active, query, func(session messages.Session) string { return session.Agent }), err
}

// PutOverride keeps the state Auto too, so that an import does not bring an old one back.
func (b Batch) PutOverride(o messages.Override) { b[overridePrefix+o.Agent] = encode(o) }

func (s *Store) Overrides() ([]messages.Override, error) {
	return records[messages.Override](s, overridePrefix)
}

func (b Batch) PutProfile(p messages.Profile) { b[profilePrefix+p.Agent] = encode(p) }
func (b Batch) DropProfile(agent string)      { b[profilePrefix+agent] = nil }

func (s *Store) Profiles() ([]messages.Profile, error) {
	return records[messages.Profile](s, profilePrefix)
}

func (b Batch) PutPreset(p messages.Preset) { b[presetPrefix+p.Name] = encode(p) }
func (b Batch) DropPreset(name string)      { b[presetPrefix+name] = nil }

func (s *Store) Presets() ([]messages.Preset, error) {
	return records[messages.Preset](s, presetPrefix)
}
