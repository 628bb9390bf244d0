package coder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kaptinlin/jsonrepair"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// arguments are those of every tool. Malformed says why a call's own could not be read.
type arguments struct {
	Command   string      `json:"command,omitempty"`
	Path      string      `json:"path,omitempty"`
	Pattern   string      `json:"pattern,omitempty"`
	Old       string      `json:"old,omitempty"`
	New       *string     `json:"new,omitempty"`
	Content   *string     `json:"content,omitempty"`
	Line      json.Number `json:"line,omitempty"`
	Kind      string      `json:"kind,omitempty"`
	Name      string      `json:"name,omitempty"`
	Malformed string      `json:"malformed,omitempty"`
}

// ownName gives our word for one that a model has learnt from another agent.
func ownName(word string, table string) string {
	word = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(word)), "functions.")
	for group := range strings.SplitSeq(table, ";") {
		if names := strings.Fields(group); slices.Contains(names, word) {
			return names[0]
		}
	}
	return word
}

const (
	toolNames = "shell bash terminal run exec execute run_command exec_command execute_bash; read read_file view cat open; search grep find;" +
		"edit edit_file str_replace replace; write write_file create create_file"
	argumentNames = "command cmd script; path file file_path filepath filename; pattern query regex; old old_str old_string old_text;" +
		"new new_str new_string new_text; content contents text file_text; line offset start_line"
	// largestMended bounds the repair, whose time can grow faster than its input.
	largestMended = 64 << 10
)

// Mend reads a JSON object as small models write it: in a fence, in a string, with trailing commas or bare line breaks.
func Mend[T any](text string) (value T, err error) {
	var inner string
	if json.Unmarshal([]byte(text), &inner) == nil {
		text = inner
	}
	if json.Unmarshal([]byte(text), &value) == nil {
		return value, nil
	}
	start := strings.IndexByte(text, '{')
	if start < 0 || len(text) > largestMended {
		return value, errors.New("it is not a JSON object")
	}
	if text = text[start:]; json.NewDecoder(strings.NewReader(text)).Decode(&value) == nil {
		return value, nil
	}
	if text, err = jsonrepair.Repair(strings.TrimSuffix(strings.TrimSpace(text), "```")); err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

func parse(text string) (args arguments, err error) {
	written, err := Mend[map[string]json.RawMessage](cmp.Or(strings.TrimSpace(text), "{}"))
	renamed := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		// Our own word outranks another for the same thing.
		if own := ownName(name, argumentNames); renamed[own] == nil || own == name {
			renamed[own] = written[name]
		}
	}
	encoded, _ := json.Marshal(renamed) // it has just been decoded
	if err = cmp.Or(err, json.Unmarshal(encoded, &args)); err != nil {
		return args, fmt.Errorf("its arguments must be a JSON object of strings: %w", err)
	}
	if args.Malformed != "" {
		return args, errors.New(args.Malformed)
	}
	return args, nil
}

// callInText ends only outside a string, since the file that a call writes may have fences of its own.
var callInText = lazy.Regexp("(?s)(?:^|<tool_call>|```(?:json)?)[\\s\\[]*" +
	`(\{\s*"name"(?:"(?:\\.|[^"\\])*"|[^"])*?(?:"(?:\\.|[^"\\])*\\?$)?)` + "(?:</tool_call>|```|$)")

// mend finds a call in an answer's text, and gives each call valid JSON, since a server refuses a history that has any other.
func (l *loop) mend(answer messages.Answer) messages.Answer {
	calls := slices.Clone(answer.Calls)
	if m := callInText.Groups(strings.TrimSpace(answer.Text)); m != nil && len(calls) == 0 {
		written, err := Mend[struct {
			Name                  string
			Arguments, Parameters json.RawMessage
		}](m[1])
		if err == nil && slices.ContainsFunc(l.Tools, func(tool Tool) bool { return tool.Name == ownName(written.Name, toolNames) }) {
			calls = []messages.ToolCall{{Name: written.Name, Arguments: cmp.Or(string(written.Arguments), string(written.Parameters))}}
			answer.Text, _, _ = strings.Cut(answer.Text, m[0])
			if answer.CutShort && json.NewDecoder(strings.NewReader(m[1])).Decode(new(json.RawMessage)) != nil {
				calls[0].Arguments = "" // it is refused below
			}
		}
	}
	for i := range calls {
		call := &calls[i]
		call.ID, call.Name = cmp.Or(call.ID, messages.NewID("call")), cmp.Or(ownName(call.Name, toolNames), "unnamed")
		if json.Valid([]byte(call.Arguments)) && strings.HasPrefix(call.Arguments, "{") {
			continue
		}
		args, err := parse(call.Arguments)
		// Closing the brackets of a call that was cut off would write half a file.
		if answer.CutShort {
			err = errors.New("it was cut off at the limit on an answer's length; write less at a time")
		}
		if err != nil {
			args = arguments{Malformed: err.Error()}
		}
		encoded, _ := json.Marshal(args) // it holds only strings
		call.Arguments = string(encoded)
	}
	answer.Calls = calls
	return answer
}

func describe(call messages.ToolCall) string {
	args, err := parse(call.Arguments)
	if err != nil {
		return messages.Brief(call.Name, 40) + " (malformed)"
	}
	if args.Command != "" {
		args.Command = "$ " + args.Command
	}
	return messages.Brief(strings.Join([]string{call.Name, args.Command, args.Pattern, args.Path, args.Kind, args.Name}, " "), 200)
}
