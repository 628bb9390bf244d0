package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"bcode/messages"
)

// managed is bcode's own llama-server, which silently drops the tools of a call if the model's template has no place for them.
type managed struct {
	provider
	client *http.Client
	url    string
}

func (m managed) chat(ctx context.Context, chat messages.Chat, settings messages.Provider, onText func(string)) (messages.Answer, error) {
	if len(chat.Tools) > 0 && m.lacksTools(ctx) {
		chat = inPlainText(chat)
	}
	return m.provider.chat(ctx, chat, settings, onText)
}

// lacksTools is false if the server does not say.
func (m managed) lacksTools(ctx context.Context) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, m.url+"/props", nil) // the address is ours
	response, err := m.client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var props struct {
		Template struct {
			Tools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}
	return json.NewDecoder(response.Body).Decode(&props) == nil && props.Template.Tools != nil && !*props.Template.Tools
}

// inPlainText spells tools, calls and results out in the turns. The built-in agent reads calls in that form.
func inPlainText(chat messages.Chat) messages.Chat {
	plain := chat
	plain.Tools, plain.Turns = nil, nil
	plain.System += "\n\nYou act only through these tools:\n"
	for _, tool := range chat.Tools {
		plain.System += fmt.Sprintf(`{"name": %q, "description": %q, "parameters": %s}`+"\n", tool.Name, tool.Description, tool.Parameters)
	}
	plain.System += "To use one, answer with just <tool_call>{\"name\": \"NAME\", \"arguments\": {...}}</tool_call>, and you get its result."
	for _, turn := range chat.Turns {
		var parts []string
		for _, result := range turn.Results {
			parts = append(parts, "<tool_response>\n"+result.Text+"\n</tool_response>")
		}
		parts = append(parts, turn.Text)
		for _, call := range turn.Calls {
			parts = append(parts, fmt.Sprintf(`<tool_call>{"name": %q, "arguments": %s}</tool_call>`, call.Name, call.Arguments))
		}
		plain.Turns = append(plain.Turns, messages.Turn{ByModel: turn.ByModel, Text: strings.TrimSpace(strings.Join(parts, "\n"))})
	}
	return plain
}
