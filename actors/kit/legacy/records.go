package legacy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/pathset"
	"bcode/messages"
	"bcode/store"
)

type oldClaim struct {
	ID, Agent, Scope, Summary, State string
	Timestamp                        stamp
	Files                            []string
	Released                         bool
	ReleasedAt                       stamp  `json:"released_at"`
	Note                             string `json:"resolution_note"`
}

func (c oldClaim) check() error {
	_, err := pathset.Normalize(c.Files, "", "")
	return cmp.Or(messages.CheckLabel("agent", c.Agent), messages.CheckLabel("scope", c.Scope), err)
}

func (im *importer) importClaims() error {
	for _, old := range readList[oldClaim](im, "claims.json") {
		claim := messages.Claim{
			ID: idFrom("claim", old.ID, old.Timestamp.String(), old.Agent, old.Scope), Agent: messages.Fold(old.Agent), Scope: old.Scope,
			Summary: old.Summary, State: cmp.Or(messages.ClaimState(messages.Fold(old.State)), messages.ClaimOpen), Note: old.Note,
			Imported: true, Number: old.Timestamp.number(), CreatedAt: old.Timestamp.Time, ClosedAt: old.ReleasedAt.Time,
		}
		if old.Released && claim.State == messages.ClaimOpen {
			claim.State = messages.ClaimReleased
		}
		if im.repo != "" {
			claim.Repo = git.Main(im.repo)
		}
		var err error
		if claim.Files, err = pathset.Normalize(old.Files, im.repo, im.repo); err != nil {
			claim.Files, _ = pathset.Normalize(old.Files, "", "") // a path elsewhere is kept as it is
		}
		_, lookUpErr := im.store.Claim(claim.ID)
		if err := im.add(lookUpErr, &im.report.Claims, func(b store.Batch) { b.PutClaim(claim) }); err != nil {
			return err
		}
	}
	return nil
}

type oldSession struct {
	ID, Agent, Scope, Branch, State, Note string
	Timestamp                             stamp
	BaseRef                               string `json:"base_ref"`
	RepoRoot                              string `json:"repo_root"`
	Path                                  string `json:"worktree_path"`
	ClaimScope                            string `json:"claim_scope"`
	ClosedAt                              stamp  `json:"closed_at"`
	CloseNote                             string `json:"close_note"`
}

func (s oldSession) check() error {
	if !filepath.IsAbs(s.Path) || !filepath.IsAbs(s.RepoRoot) {
		return errors.New("its repo_root or worktree_path is not a full path")
	}
	return cmp.Or(messages.CheckLabel("agent", s.Agent), messages.CheckLabel("scope", s.Scope))
}

func (im *importer) importSessions(sessions []oldSession) error {
	for _, old := range sessions {
		session := messages.Session{
			ID: idFrom("session", old.ID, old.Timestamp.String(), old.Agent, old.Scope), Agent: messages.Fold(old.Agent), Scope: old.Scope,
			Branch: old.Branch, Path: old.Path, State: messages.SessionActive, Repo: old.RepoRoot, BaseRef: old.BaseRef, ClaimScope: old.ClaimScope,
			Note: old.Note, CloseNote: old.CloseNote, Number: old.Timestamp.number(), CreatedAt: old.Timestamp.Time, ClosedAt: old.ClosedAt.Time,
		}
		if root, err := git.Root(old.RepoRoot); err == nil {
			session.Repo = git.Main(root)
		}
		if resolved, err := filepath.EvalSymlinks(old.Path); err == nil {
			session.Path = resolved
		}
		if messages.Fold(old.State) == string(messages.SessionClosed) {
			session.State = messages.SessionClosed
		}
		if session.State == messages.SessionActive && git.Exists(session.Repo) {
			if err := git.Exclude(session.Repo, session.Path); err != nil {
				return err
			}
		}
		_, lookUpErr := im.store.Session(session.ID)
		if err := im.add(lookUpErr, &im.report.Sessions, func(b store.Batch) { b.PutSession(session) }); err != nil {
			return err
		}
	}
	return nil
}

type oldSettings struct {
	Repo          string
	ClaimOnFiles  *bool   `json:"claim_on_files"`
	ClaimPrefix   string  `json:"claim_scope_prefix"`
	AutoSweep     *bool   `json:"auto_sweep"`
	SweepInterval float64 `json:"sweep_interval"`
	MaxRestarts   *int    `json:"max_restarts"`
	CoolOff       float64 `json:"cool_off_seconds"`
}

func (s oldSettings) profile(agent string) messages.Profile {
	seconds := func(n float64) messages.Duration {
		return messages.Duration(min(max(n, 0), math.MaxInt32) * float64(time.Second))
	}
	if s.MaxRestarts != nil && *s.MaxRestarts < 0 {
		s.MaxRestarts = nil
	}
	if !filepath.IsAbs(s.Repo) {
		s.Repo = ""
	}
	return messages.Profile{Agent: messages.Fold(agent), Settings: messages.Settings{
		Repo: s.Repo, MaxRestarts: s.MaxRestarts, CoolOff: seconds(s.CoolOff), AutoSweep: s.AutoSweep,
		SweepInterval: seconds(s.SweepInterval), ClaimOnFiles: s.ClaimOnFiles, ClaimPrefix: s.ClaimPrefix,
	}}
}

func (im *importer) readProfiles() (profiles []messages.Profile) {
	for name, agent := range im.filesIn("bridges", ".profile.json") {
		var old oldSettings
		if im.readWhole(name, &old) {
			profiles = append(profiles, old.profile(agent))
		}
	}
	return profiles
}

func (im *importer) readPresets() (presets []messages.Preset) {
	var old map[string]struct{ Agents map[string]oldSettings }
	im.readWhole("bridges/presets.json", &old)
	for name, entry := range old {
		preset := messages.Preset{Name: messages.Fold(name), Profiles: []messages.Profile{}}
		for _, agent := range slices.Sorted(maps.Keys(entry.Agents)) {
			preset.Profiles = append(preset.Profiles, entry.Agents[agent].profile(agent))
		}
		presets = append(presets, preset)
	}
	return presets
}

func (im *importer) readOverrides() (overrides []messages.Override) {
	var old map[string]messages.Override
	im.readWhole("availability.json", &old)
	for agent, override := range old {
		state := strings.NewReplacer("rate_limited", "rate-limited", "rate_limit", "rate-limited").Replace(messages.Fold(string(override.State)))
		override.Agent, override.State = messages.Fold(agent), messages.OverrideState(state)
		if override.State.Bars() || override.State == messages.Available || override.State == messages.Degraded {
			overrides = append(overrides, override)
		} else if override.State != messages.Auto {
			im.damaged("availability.json", 1, fmt.Errorf("%s has the unknown state %q", agent, state))
		}
	}
	return overrides
}

func (im *importer) importSettings(profiles []messages.Profile) error {
	return cmp.Or(
		addMissing(im, profiles, im.store.Profiles, store.Batch.PutProfile, func(p messages.Profile) string { return p.Agent }),
		addMissing(im, im.readPresets(), im.store.Presets, store.Batch.PutPreset, func(p messages.Preset) string { return p.Name }),
		addMissing(im, im.readOverrides(), im.store.Overrides, store.Batch.PutOverride, func(o messages.Override) string { return o.Agent }),
	)
}

func addMissing[T any](im *importer, found []T, stored func() ([]T, error), put func(store.Batch, T), name func(T) string) error {
	have, err := stored()
	for _, record := range found {
		var lookUpErr error
		if !slices.ContainsFunc(have, func(other T) bool { return name(other) == name(record) }) {
			lookUpErr = &messages.Error{Kind: messages.NotFound}
		}
		if err == nil && messages.CheckLabel("name", name(record)) == nil {
			err = im.add(lookUpErr, &im.report.Settings, func(b store.Batch) { put(b, record) })
		}
	}
	return err
}
