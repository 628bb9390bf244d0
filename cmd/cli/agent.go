package cli

import (
	"bcode/messages"
	"bcode/messages/client"
)

type agentCmd struct {
	Check agentCheckCmd `cmd:"" help:"Run an agent as its bridge does, on a one-line prompt."`
}

type agentCheckCmd struct {
	agentNames
	Repo string `placeholder:"DIR" help:"The repository to run in. The default is the one you are in."`
}

func (c agentCheckCmd) Run(s *session) error {
	if len(c.all()) != 1 {
		return messages.Errorf(messages.BadUsage, "name one agent, as in `bcode agent check codex`")
	}
	check := messages.AgentCheck{Agent: c.all()[0], Shell: shell(c.Repo)}
	findings, err := client.Do(s.ctx, s.daemon(), messages.CheckAgent, check)
	if err != nil {
		return err
	}
	return s.report(findings)
}
