package bridge

import (
	"cmp"
	"fmt"
	"strings"

	"bcode/actors/kit/agents"
	"bcode/messages"
)

// prompt does not name the repository's path: the run may be in a copy of it.
func prompt(job messages.Job, agent agents.Agent) string {
	var text strings.Builder
	if !agent.Custom() && !agent.BuiltIn() {
		rights := "You can read it but not change it."
		if job.Session != "" {
			rights = "It is your own worktree: edit it as the request needs, and leave committing to others."
		}
		fmt.Fprintf(&text, "You are %s, one of a team of coding agents. %s sends you the request below, and gets your last message as the reply. "+
			"The repository is your working folder. %s If it has an AGENTS.md or a CLAUDE.md, follow that.\n\n", agent.Name, job.From, rights)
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
	if len(job.Files) > 0 && !agent.BuiltIn() {
		text.WriteString("\nFiles: " + strings.Join(job.Files, ", ") + "\n")
	}
	return text.String()
}

// recap stands in for a conversation that the agent does not have.
func recap(earlier messages.Job) string {
	asked := strings.TrimSpace(earlier.Summary + "\n\n" + earlier.Details)
	return fmt.Sprintf("Earlier, %s asked:\n%s\n\n%s replied:\n%s\n\nThe new request follows.\n\n", earlier.From, asked, earlier.To, cmp.Or(earlier.Reply, "(There was no reply.)"))
}
