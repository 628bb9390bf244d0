package manual

import (
	"fmt"
	"strings"
)

// Markdown is docs/commands.md.
func (p Page) Markdown() string {
	var text strings.Builder
	escape := strings.NewReplacer("<", `\<`, "*", `\*`, "~", `\~`).Replace
	list := func(indent string, terms []term) {
		for _, t := range terms {
			fmt.Fprintf(&text, "%s- `%s` %s\n", indent, t.name, escape(t.help))
		}
	}
	text.WriteString("# Commands\n\n<!-- Made from the commands' definitions by `make docs`. -->\n\n" +
		"`bcode COMMAND --help` and `man bcode` say the same. [Scripting](scripting.md) has the other spellings, the exit statuses\nand the JSON. Every command takes:\n\n")
	list("", p.globals)
	for _, s := range p.sections {
		fmt.Fprintf(&text, "\n## %s\n\n", s.title)
		for _, c := range s.commands {
			fmt.Fprintf(&text, "- **`%s`** %s\n", c.usage, escape(c.help))
			list("  ", c.terms)
		}
	}
	return text.String()
}
