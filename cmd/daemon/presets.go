package daemon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store"
)

// templates are the built-in presets. Each adds an agent to the one before.
func templates() (presets []messages.Preset) {
	var profiles []messages.Profile
	for _, agent := range []string{"codex", "hermes", "claude", "openclaw"} {
		profiles = append(profiles, messages.Profile{Agent: agent, Settings: messages.Settings{AutoSweep: new(true), ClaimOnFiles: new(agent == "hermes")}})
	}
	for i, name := range []string{"local-pair", "local-trio", "local-squad"} {
		presets = append(presets, messages.Preset{Name: name, BuiltIn: true, Profiles: slices.Clone(profiles[:i+2])})
	}
	return presets
}

func (d *daemon) profiles(struct{}) ([]messages.Profile, error) { return d.store.Profiles() }

func profileOf(profiles []messages.Profile, agent string) (messages.Profile, bool) {
	if i := slices.IndexFunc(profiles, func(p messages.Profile) bool { return p.Agent == agent }); i >= 0 {
		return profiles[i], true
	}
	return messages.Profile{Agent: agent}, false
}

func (d *daemon) deleteProfile(agent string) (struct{}, error) {
	batch := store.Batch{}
	batch.DropProfile(messages.Fold(agent))
	return struct{}{}, cmp.Or(messages.CheckLabel("agent", agent), d.store.Commit(batch))
}

// presets lists the user's, then the built-in ones that those do not shadow.
func (d *daemon) presets(struct{}) ([]messages.Preset, error) {
	presets, err := d.store.Presets()
	for _, template := range templates() {
		if !slices.ContainsFunc(presets, func(p messages.Preset) bool { return p.Name == template.Name }) {
			presets = append(presets, template)
		}
	}
	return presets, err
}

// preset returns the chosen part of a preset, in the chosen repository.
func (d *daemon) preset(choice messages.PresetChoice) (messages.Preset, error) {
	presets, err := d.presets(struct{}{})
	if err != nil {
		return messages.Preset{}, err
	}
	var names []string
	for _, preset := range presets {
		if names = append(names, preset.Name); preset.Name != messages.Fold(choice.Name) {
			continue
		}
		if len(choice.Agents) > 0 {
			chosen := []messages.Profile{}
			for _, agent := range choice.Agents {
				profile, _ := profileOf(preset.Profiles, messages.Fold(agent))
				chosen = append(chosen, profile)
			}
			preset.Profiles = chosen
		}
		for i := range preset.Profiles {
			preset.Profiles[i].Repo = cmp.Or(choice.Repo, preset.Profiles[i].Repo)
		}
		return preset, nil
	}
	return messages.Preset{}, messages.Errorf(messages.NotFound, "there is no preset or template %q: there are %s", choice.Name, strings.Join(names, ", "))
}

func (d *daemon) savePreset(choice messages.PresetChoice) (messages.Preset, error) {
	profiles, err := d.store.Profiles()
	preset := messages.Preset{Name: messages.Fold(choice.Name), Profiles: profiles}
	if err = cmp.Or(err, messages.CheckLabel("name", preset.Name)); err != nil {
		return preset, err
	}
	if len(choice.Agents) > 0 {
		preset.Profiles = nil
	}
	for _, agent := range choice.Agents {
		profile, ok := profileOf(profiles, messages.Fold(agent))
		if !ok {
			return preset, fmt.Errorf("cannot save it: %s has no profile; `bcode bridge start %[1]s` makes one", agent)
		}
		preset.Profiles = append(preset.Profiles, profile)
	}
	if len(preset.Profiles) == 0 {
		return preset, fmt.Errorf("cannot save it: no bridge has a profile; `bcode up` makes them")
	}
	batch := store.Batch{}
	batch.PutPreset(preset)
	return preset, d.store.Commit(batch)
}

// applyPreset writes profiles, which a bridge takes at its next start.
func (d *daemon) applyPreset(choice messages.PresetChoice) (preset messages.Preset, err error) {
	if choice.Repo != "" {
		if choice.Repo, err = git.Root(choice.Repo); err != nil {
			return preset, err
		}
	}
	if preset, err = d.preset(choice); err != nil {
		return preset, err
	}
	batch := store.Batch{}
	for _, profile := range preset.Profiles {
		if _, err := d.agentNamed(profile.Agent); err != nil {
			return preset, err
		}
		batch.PutProfile(profile)
	}
	return preset, d.store.Commit(batch)
}

func (d *daemon) deletePreset(name string) (struct{}, error) {
	preset, err := d.preset(messages.PresetChoice{Name: name})
	if err != nil {
		return struct{}{}, err
	}
	if preset.BuiltIn {
		return struct{}{}, fmt.Errorf("cannot delete %s: it is built in", preset.Name)
	}
	batch := store.Batch{}
	batch.DropPreset(preset.Name)
	return struct{}{}, d.store.Commit(batch)
}
