package coder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/supervisors/proc"
)

const (
	shellTimeout = 10 * time.Minute
	fileTimeout  = time.Minute
	largestFile  = 4 << 20
	// longestArgument is below the kernel's limit on one.
	longestArgument = 100 << 10
	// Scrap ends the name of a file on its way to replace another.
	Scrap = ".bcode-tmp"
)

// Tool is offered to the model. Its error is the sandbox's; what goes wrong in a call is text for the model.
type Tool struct {
	messages.Tool
	// required are the arguments that a call must have.
	required []string
	use      func(ctx context.Context, args arguments, limit int) (text string, edited bool, err error)
}

// tool takes pairs of an argument's name and its description. A name that ends in ? is optional.
func tool(name, description string, use func(context.Context, arguments, int) (string, bool, error), pairs ...string) Tool {
	t := Tool{Tool: messages.Tool{Name: name, Description: description}, use: use}
	var properties []string
	for i := 0; i < len(pairs); i += 2 {
		argument, optional := strings.CutSuffix(pairs[i], "?")
		kind := map[bool]string{false: "string", true: "integer"}[argument == "line"]
		if properties = append(properties, fmt.Sprintf(`%q:{"type":%q,"description":%q}`, argument, kind, pairs[i+1])); !optional {
			t.required = append(t.required, argument)
		}
	}
	t.Parameters = fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":["%s"]}`, strings.Join(properties, ","), strings.Join(t.required, `","`))
	return t
}

func (t Tool) check(args arguments) error {
	var given map[string]json.RawMessage
	encoded, _ := json.Marshal(args) // it holds only strings
	_ = json.Unmarshal(encoded, &given)
	for _, name := range t.required {
		if given[name] == nil {
			return fmt.Errorf("it needs the arguments %s", strings.Join(t.required, ", "))
		}
	}
	if passed := args.Command + args.Path + args.Pattern; len(passed) > longestArgument || strings.Contains(passed, "\x00") {
		return errors.New("a command, path or pattern must be under 100 KiB and hold no NUL")
	}
	return nil
}

// Place is where the tools act.
type Place struct {
	Sandbox sandbox.Runner
	Room    sandbox.Room
	// Dir is where commands start, from the top of the room's tree.
	Dir string
}

// script runs with the system's own programs, whatever the user's PATH has.
func (p Place) script(ctx context.Context, script, input string, args ...string) (output string, exit sandbox.Exit, err error) {
	out := proc.Capture{Limit: largestFile + 1}
	exit, err = p.Sandbox.Run(ctx, p.Room, sandbox.Command{
		Argv: append([]string{"/bin/sh", "-c", "PATH=/usr/bin:/bin:$PATH; " + script, "sh"}, args...), Dir: p.Dir, Stdin: input, Stdout: &out, Timeout: fileTimeout,
	})
	return out.String(), exit, err
}

// Reading are the tools that change nothing.
func (p Place) Reading() []Tool {
	return []Tool{
		tool("read", "Show a file with line numbers, or list a folder.", p.read, "path", "The file or folder.", "line?", "The first line to show."),
		tool("search", "Find the lines that match a regular expression.", p.search, "pattern", "An extended regular expression.", "path?", "The file or folder to search."),
	}
}

// Writing are the others.
func (p Place) Writing() []Tool {
	return []Tool{
		tool("edit", "Replace one piece of text in a file.", p.edit, "path", "The file.", "old", "Text that the file holds exactly once.", "new", "What to put in its place."),
		tool("write", "Make a file, or replace all of one.", func(ctx context.Context, args arguments, _ int) (string, bool, error) {
			return p.write(ctx, args.Path, *args.Content)
		}, "path", "The file.", "content", "Its whole content."),
		tool("shell", "Run a shell command, such as the tests. There is no network.", p.shell, "command", "The command."),
	}
}

// Graph is the tool that asks the code graph, and with servers the language servers too.
func Graph(query func(ctx context.Context, kind, name string) (string, error), servers bool) Tool {
	kinds, about := []string{"search", "trace", "snippet"}, "search for definitions, trace for callers and callees, or snippet for the source."
	if servers {
		kinds, about = append(kinds, "symbol", "refs", "impls"), about+" Also symbol for a signature, refs for uses, or impls for implementations."
	}
	return tool("code", "Ask the index of the code about a function or type.", func(ctx context.Context, args arguments, _ int) (string, bool, error) {
		if !slices.Contains(kinds, args.Kind) {
			return "Error: the kinds are " + strings.Join(kinds, ", "), false, nil
		}
		text, err := query(ctx, args.Kind, args.Name)
		if err != nil {
			text = "Error: " + err.Error()
		}
		return text, false, ctx.Err()
	}, "kind", about, "name", "The name.")
}

// load returns a file's content, or else what to tell the model.
func (p Place) load(ctx context.Context, path string) (content, trouble string, err error) {
	content, exit, err := p.script(ctx, `if [ -d "$1" ]; then ls -Ap -- "$1"; elif [ -f "$1" ]; then head -c "$2" -- "$1"; else echo "there is no file $1"; exit 1; fi`,
		"", path, strconv.Itoa(largestFile+1))
	switch {
	case !exit.OK():
		trouble = "Error: " + cmp.Or(exit.Limit, content)
	case len(content) > largestFile:
		trouble = "Error: the file is over 4 MiB; search it instead"
	case strings.Contains(content, "\x00"):
		trouble = "Error: the file is not text"
	}
	return content, trouble, err
}

func (p Place) read(ctx context.Context, args arguments, limit int) (string, bool, error) {
	content, trouble, err := p.load(ctx, args.Path)
	if trouble != "" || err != nil {
		return trouble, false, err
	}
	first, _ := args.Line.Int64() // without one it starts at the top
	var shown strings.Builder
	number := int64(0)
	for line := range strings.Lines(content) {
		if number++; number < first {
			continue
		}
		if shown.Len() > 0 && shown.Len()+len(line) > limit {
			fmt.Fprintf(&shown, "[There is more: read again with line %d.]", number)
			break
		}
		fmt.Fprintf(&shown, "%d\t%s", number, line)
	}
	return shown.String(), false, nil
}

func (p Place) search(ctx context.Context, args arguments, _ int) (string, bool, error) {
	found, _, err := p.script(ctx, `grep -rnIE --exclude-dir=.git --exclude-dir=node_modules --exclude-dir=.venv -e "$1" -- "$2" | cut -c1-300 | head -n 200`,
		"", args.Pattern, cmp.Or(args.Path, "."))
	return cmp.Or(found, "Nothing matches."), false, err
}

func (p Place) edit(ctx context.Context, args arguments, _ int) (string, bool, error) {
	content, trouble, err := p.load(ctx, args.Path)
	if trouble != "" || err != nil {
		return trouble, false, err
	}
	old, replacement := args.Old, *args.New
	// Models write \n whatever the file has.
	if strings.Contains(content, "\r\n") {
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		if strings.Contains(content, crlf.Replace(old)) {
			old, replacement = crlf.Replace(old), crlf.Replace(replacement)
		}
	}
	switch count := strings.Count(content, old); {
	// A call that a crash cut short is made again, and must not insert its text twice.
	case strings.Contains(replacement, old) && strings.Contains(content, replacement):
		return "The file has the new text already.", false, nil
	case count == 0:
		return "Error: the file does not hold that text. Read it, and copy the text exactly, without line numbers.", false, nil
	case count > 1:
		return fmt.Sprintf("Error: the file holds that text %d times. Include more of the lines around it.", count), false, nil
	}
	return p.write(ctx, args.Path, strings.Replace(content, old, replacement, 1))
}

// write replaces the file in one step, and only with all of the content, so that being killed spoils nothing.
func (p Place) write(ctx context.Context, path, content string) (string, bool, error) {
	const script = `new="$1` + Scrap + `"; [ ! -d "$1" ] && mkdir -p -- "$(dirname -- "$1")" && { [ ! -f "$1" ] || cp -- "$1" "$new"; } &&
cat >"$new" && [ $(wc -c <"$new") -eq "$2" ] && mv -f -- "$new" "$1"`
	said, exit, err := p.script(ctx, script, content, path, strconv.Itoa(len(content)))
	if !exit.OK() {
		return "Error: cannot write " + path + ": " + cmp.Or(said, "is it a folder?"), false, err
	}
	return "Saved " + path + ".", true, err
}

// ends keeps the start and the end of a command's output.
type ends struct {
	start proc.Capture
	end   proc.LastLine
	total int
}

func (e *ends) Write(data []byte) (int, error) {
	e.total += len(data)
	_, _ = e.start.Write(data)
	return e.end.Write(data)
}

func (p Place) shell(ctx context.Context, args arguments, limit int) (string, bool, error) {
	out := &ends{start: proc.Capture{Limit: limit}, end: proc.LastLine{Keep: limit * 2 / 3}}
	exit, err := p.Sandbox.Run(ctx, p.Room, sandbox.Command{
		Argv: []string{"/bin/sh", "-c", `exec "$(command -v bash || echo /bin/sh)" -c "$1"`, "sh", args.Command}, Dir: p.Dir, Stdout: out, Timeout: shellTimeout,
	})
	text := out.start.String()
	if out.start.Overflowed {
		text = fmt.Sprintf("%s\n[%d bytes are left out]\n%s", text[:limit/3], out.total-limit, out.end.All())
	}
	return messages.Clean(text) + "\n[" + exit.String() + "]", false, err
}
