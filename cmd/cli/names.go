package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"bcode/messages"
	"bcode/store/catalog"
	"bcode/store/config"
	"bcode/supervisors/logs"
	"bcode/ui"
)

// offeredRecords is how many of the newest tasks or requests a shell is offered.
const offeredRecords = 50

// namesFor lists what a flag or argument of a command can name. What cannot be read is not offered.
func namesFor(s *session, command *kong.Node, value *kong.Value) (offers []ui.Word) {
	noun, _, _ := strings.Cut(command.Path(), " ")
	is := func(names ...string) bool { return slices.Contains(names, value.Name) }
	settings, _ := config.Load(s.home.Config)
	settings = cmp.Or(settings, &config.Config{})
	switch {
	case is("agent") && (noun == "task" || noun == "bench"):
		return plainWords(append(settings.AgentNames(), messages.BuiltIn))
	case is("agent", "agents", "to-agent", "from-agent"):
		return plainWords(settings.AgentNames())
	case is("service"):
		return plainWords(settings.ServiceNames())
	case is("actor"):
		return plainWords(slices.Concat(settings.AgentNames(), settings.ServiceNames(), possibleActors(s, logs.NewDir(s.home.Logs))))
	case is("provider"):
		return plainWords(messages.Providers)
	case (is("model") && noun != "provider") || (is("name") && noun == "model" && command.Name != "add"):
		choices, _ := catalog.Load(s.home)
		for _, model := range choices.Offered() {
			offers = append(offers, ui.Word{Text: model.Name})
		}
	case is("workspace") || (is("name") && noun == "workspace" && (command.Name == "use" || command.Name == "show")):
		workspaces, _ := ask(s, messages.ListWorkspaces, struct{}{})
		for _, workspace := range workspaces.All {
			offers = append(offers, ui.Word{Text: workspace.Name})
		}
	case is("request-id", "reply-to") || (is("id") && noun == "request"):
		requests, _ := ask(s, messages.ListRequests, messages.Query{Limit: offeredRecords})
		for _, request := range requests {
			offers = append(offers, ui.Word{Text: request.ID, Help: request.Summary})
		}
	case is("id", "from") || (is("task") && noun == "tui"):
		tasks, _ := ask(s, messages.ListTasks, messages.Query{Limit: offeredRecords})
		for _, task := range tasks {
			offers = append(offers, ui.Word{Text: task.ID, Help: task.Request})
		}
	}
	return offers
}

func plainWords(texts []string) []ui.Word {
	words := make([]ui.Word, len(texts))
	for i, text := range texts {
		words[i].Text = text
	}
	return words
}
