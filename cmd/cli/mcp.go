package cli

import (
	"cmp"
	"os"

	"bcode/actors/kit/agents"
	"bcode/actors/kit/git"
	"bcode/cmd/mcp"
	"bcode/messages"
	"bcode/store/paths"
)

type mcpCmd struct {
	Serve  mcpServeCmd  `cmd:"" default:"withargs" help:"Serve the team's tools on stdin and stdout. See also 'mcp config'."`
	Config mcpConfigCmd `cmd:"" help:"Print the settings that give an agent's own sessions these tools."`
}

type mcpServeCmd struct {
	Agent string `env:"BCODE_AGENT" default:"operator" placeholder:"NAME" help:"The agent that the tools act as."`
	Repo  string `placeholder:"DIR" help:"The repository. The default is the one you are in."`
	// A bridge gives these to the server of a run.
	Within string `hidden:"" env:"BCODE_REQUEST_ID"`
	Socket string `hidden:""`
}

func (c mcpServeCmd) Run(s *session) error {
	s.start, s.socket = startOnce, c.Socket
	at := place(c.Repo)
	// The tools' paths start at the top of the repository.
	if root, err := git.Root(at.Dir); err == nil {
		at.Dir = root
	}
	return mcp.Server{Daemon: s.daemon(), Agent: messages.Fold(c.Agent), Place: at, Within: c.Within}.Serve(s.ctx, s.stdin, s.stdout)
}

type mcpConfigCmd struct {
	Agent string `arg:"" help:"The agent."`
}

type mcpSetup struct {
	File     string   `json:"file"`
	Settings string   `json:"settings"`
	Command  []string `json:"command"`
}

func (c mcpConfigCmd) Run(s *session) error {
	self, err := os.Executable()
	if err = cmp.Or(err, messages.CheckLabel("agent", c.Agent)); err != nil {
		return err
	}
	setup := mcpSetup{Command: []string{self, "mcp", "--agent", messages.Fold(c.Agent)}}
	if home := os.Getenv(paths.HomeVariable); home != "" {
		setup.Command = append(setup.Command, "--home", home)
	}
	setup.File, setup.Settings = agents.MCPSetup(messages.Fold(c.Agent), setup.Command)
	return show(s, setup, func() string {
		s.notef("Add this to %s:", setup.File)
		return setup.Settings + "\n"
	})
}
