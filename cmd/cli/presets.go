package cli

import (
	"cmp"
	"fmt"
	"slices"

	"bcode/messages"
	"bcode/ui/render"
)

type profilesCmd struct{ agentNames }

func (c profilesCmd) Run(s *session) error {
	profiles, err := ask(s, messages.ListProfiles, struct{}{})
	if err != nil {
		return err
	}
	wanted := lowered(c.all())
	profiles = slices.DeleteFunc(profiles, func(p messages.Profile) bool { return len(wanted) > 0 && !slices.Contains(wanted, p.Agent) })
	return showList(s, profiles, render.Profiles, "No profiles. Starting a bridge saves one.")
}

type profileCmd struct {
	Show   profileShowCmd   `cmd:"" help:"Print an agent's profile as JSON."`
	Delete profileDeleteCmd `cmd:"" help:"Forget an agent's profile. A running bridge keeps its settings."`
}

type profileShowCmd struct {
	Agent string `required:"" placeholder:"NAME" help:"The agent."`
}

func (c profileShowCmd) Run(s *session) error {
	profiles, err := ask(s, messages.ListProfiles, struct{}{})
	i := slices.IndexFunc(profiles, func(p messages.Profile) bool { return p.Agent == messages.Fold(c.Agent) })
	if i < 0 {
		return cmp.Or(err, fmt.Errorf("%s has no profile; starting its bridge saves one", c.Agent))
	}
	s.json, profiles[i].Settings = true, profiles[i].WithDefaults()
	return show(s, profiles[i], nil)
}

type profileDeleteCmd profileShowCmd

func (c profileDeleteCmd) Run(s *session) error {
	return call(s, messages.DeleteProfile, c.Agent, func(struct{}) string { return c.Agent + " has no profile now.\n" })
}

type presetsCmd struct {
	IncludeBuiltins bool   `help:"List the built-in templates too."`
	Repo            string `hidden:""`
}

func (c presetsCmd) Run(s *session) error {
	presets, err := ask(s, messages.ListPresets, struct{}{})
	if err != nil {
		return err
	}
	presets = slices.DeleteFunc(presets, func(p messages.Preset) bool { return p.BuiltIn && !c.IncludeBuiltins })
	return showList(s, presets, presetTable, "No saved presets. --include-builtins lists the templates.")
}

func presetTable(presets []messages.Preset) string {
	return render.Table("PRESET,AGENTS", presets, func(p messages.Preset) (_, _ []string) {
		var agents []string
		for _, profile := range p.Profiles {
			agents = append(agents, profile.Agent)
		}
		return []string{p.Name, render.List(agents)}, nil
	})
}

type presetCmd struct {
	Show   presetShowCmd   `cmd:"" help:"Print a preset or a template as JSON."`
	Save   presetSaveCmd   `cmd:"" help:"Save the agents' profiles under a name."`
	Apply  presetApplyCmd  `cmd:"" help:"Make a preset's settings the agents' profiles."`
	Delete presetDeleteCmd `cmd:"" help:"Delete a preset."`
}

type presetName struct {
	Name string `required:"" placeholder:"NAME" help:"The preset."`
}

type presetShowCmd struct {
	presetName
	Repo string `placeholder:"DIR" help:"Show it as it would be for this repository."`
}

func (c presetShowCmd) Run(s *session) error {
	s.json = true
	return call(s, messages.ShowPreset, messages.PresetChoice{Name: c.Name, Repo: absolute(c.Repo)}, nil)
}

type presetSaveCmd struct {
	presetName
	Agents []string `placeholder:"NAME" help:"The agents. The default is all that have a profile."`
}

func (c presetSaveCmd) Run(s *session) error {
	return call(s, messages.SavePreset, messages.PresetChoice{Name: c.Name, Agents: c.Agents}, one(presetTable))
}

type presetApplyCmd struct {
	presetName
	Agents  []string          `placeholder:"NAME" help:"Only these agents."`
	Repo    string            `placeholder:"DIR" help:"The bridges' repository."`
	Start   bool              `help:"Start the bridges too. Those that are running take the settings at once."`
	Timeout messages.Duration `placeholder:"TIME" help:"How long to wait for them."`
	Verbose bool              `hidden:""`
}

func (c presetApplyCmd) Run(s *session) error {
	preset, err := ask(s, messages.ApplyPreset, messages.PresetChoice{Name: c.Name, Agents: c.Agents, Repo: absolute(c.Repo)})
	if err != nil {
		return err
	}
	if !c.Start {
		return show(s, preset, func() string { return render.Profiles(preset.Profiles) })
	}
	_, err = s.act(teamFlags{Template: c.Name, Agents: c.Agents, Repo: c.Repo, Timeout: c.Timeout}.command(messages.Recover))
	return err
}

type presetDeleteCmd struct{ presetName }

func (c presetDeleteCmd) Run(s *session) error {
	return call(s, messages.DeletePreset, c.Name, func(struct{}) string { return "The preset " + c.Name + " is deleted.\n" })
}
