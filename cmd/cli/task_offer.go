package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"bcode/actors/kit/agents"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/store/config"
)

// offerAgents is for a task that names no agent. If the built-in one has no model, it returns
// the installed CLIs, but only with the user's yes: they would send the code to their providers.
func (s *session) offerAgents() []string {
	settings, settingsErr := config.Load(s.home.Config)
	choices, choicesErr := catalog.Load(s.home)
	if cmp.Or(settingsErr, choicesErr) != nil || len(settings.Task.Agents) > 0 || settings.Inference.External() ||
		choices.Model != "" || cmp.Or(choices.Provider, messages.Local) != messages.Local {
		return nil
	}
	installed := slices.DeleteFunc(slices.Clone(config.KnownAgents), func(name string) bool {
		return !agents.Agent{Name: name, Config: settings.Agents[name], Env: os.Environ(), Dir: workDir()}.Installed()
	})
	switch {
	case len(installed) == 0:
	case !s.attended():
		s.notef("The built-in agent has no model. To use what is installed, add --agent %s.", strings.Join(installed, ","))
	case (consent{}).confirm(s, "The built-in agent has no model, so the task is to go to %s. To skip this question, set task.agents in %s.", strings.Join(installed, ", then "), s.home.Config) == nil:
		return installed
	}
	return nil
}
