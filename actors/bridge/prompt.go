package bridge

import (
	"fmt"
	"strings"

	"bcode/actors/kit/agents"
	"bcode/messages"
)

// prompt does not name the repository's path: the run may be in a copy of it.
func prompt(job messages.Job, agent agents.Agent) string {
	var text strings.Builder
	if !agent.Custom() {
		fmt.Fprintf(&text, "You are %s, one of a team of coding agents. %s sends you the request below, and gets your last message as the reply. "+
			"The repository is your working folder. You can read it but not change it. If it has an AGENTS.md or a CLAUDE.md, follow that.\n\n", agent.Name, job.From)
	}
	text.WriteString(job.Summary + "\n")
	if job.Details != "" {
		text.WriteString("\n" + job.Details)
		if !strings.HasSuffix(job.Details, "\n") {
			text.WriteString("\n")
		}
	}
	if job.Task != "" {
		text.WriteString("\nTask: " + job.Task + "\n")
	}
	if len(job.Files) > 0 {
		text.WriteString("\nFiles: " + strings.Join(job.Files, ", ") + "\n")
	}
	return text.String()
}
