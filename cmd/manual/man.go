package manual

import (
	"fmt"
	"strings"
)

var (
	exitStatuses = []term{
		{"0", "Done."}, {"1", "Failed or refused."}, {"2", "Wrong usage."},
		{"3", "Stopped and needs you: something is paused or blocked, or a wait timed out."},
	}
	variables = []term{
		{"BCODE_HOME", "Keep settings, state, logs and models under this folder, in place of the XDG ones."},
		{"BCODE_AGENT", "The agent that a command acts as."},
	}
	files = []term{
		{"~/.config/bcode/config.yaml", "Settings. None are needed."},
		{"~/.local/state/bcode", "State, logs and the daemon's socket."},
		{"~/.local/share/bcode", "Models, tasks' worktrees and caches."},
		{".bcode/verification.yaml", "How a repository's changes are checked."},
	}
)

// roff escapes one line. The \& keeps a leading dot or quote from being read as a request.
func roff(line string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "`", `\(ga`).Replace(line)
}

// Man is bcode(1).
func (p Page) Man(version string) string {
	var text strings.Builder
	list := func(terms ...term) {
		for _, t := range terms {
			fmt.Fprintf(&text, ".TP\n\\fB%s\\fR\n%s\n", roff(t.name), roff(t.help))
		}
	}
	fmt.Fprintf(&text, ".TH BCODE 1 \"\" \"bcode %s\"\n.nh\n.ad l\n.SH NAME\nbcode \\- a supervisor tree for coding agents\n", version)
	fmt.Fprintf(&text, ".SH SYNOPSIS\n\\fBbcode\\fR [\\fICOMMAND\\fR] [\\fIFLAGS\\fR]\n.SH DESCRIPTION\n%s\n", roff(p.description))
	text.WriteString("With no command, it opens its terminal interface. Every command takes:\n")
	list(p.globals...)
	for _, s := range p.sections {
		fmt.Fprintf(&text, ".SH %s\n", strings.ToUpper(s.title))
		for _, c := range s.commands {
			if list(term{c.usage, c.help}); len(c.terms) > 0 {
				text.WriteString(".RS\n")
				list(c.terms...)
				text.WriteString(".RE\n")
			}
		}
	}
	text.WriteString(".SH EXIT STATUS\n")
	list(exitStatuses...)
	text.WriteString(".SH ENVIRONMENT\n")
	list(variables...)
	text.WriteString(".SH FILES\n")
	list(files...)
	text.WriteString(".SH SEE ALSO\nThe manual is installed in \\fIshare/doc/bcode\\fR, beside this page's \\fIshare/man\\fR.\n")
	return text.String()
}
