package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/config"
	"bcode/supervisors/proc"
	"bcode/ui/render"
)

type wrapperFlags struct {
	BinDir string `default:"~/.local/bin" placeholder:"DIR" help:"Where the wrappers go. The default is ~/.local/bin."`
	Force  bool   `help:"Replace files of the same names."`
}

func binDir(written string) string { return absolute(proc.ExpandHome(written, os.Environ())) }

func onPath(dir string) bool { return slices.Contains(filepath.SplitList(os.Getenv("PATH")), dir) }

type initCmd struct {
	Agents          []string `placeholder:"NAME" help:"The agents to greet and make wrappers for. The default is all."`
	Seed            bool     `help:"Put one greeting in each agent's inbox."`
	InstallWrappers bool     `help:"Make links such as bcode-status and bcode-codex-send."`
	wrapperFlags
}

type initResult struct {
	State    string `json:"state"`
	Config   string `json:"config"`
	Wrappers int    `json:"wrappers"`
}

func (c initCmd) Run(s *session) error {
	settings, err := config.Load(s.home.Config)
	if err = cmp.Or(err, s.home.Prepare()); err != nil {
		return err
	}
	agents, err := pickBy(settings.AgentNames(), c.Agents, func(name string) string { return name })
	if err != nil {
		return err
	}
	for _, agent := range agents {
		// The id is the agent's, so a second greeting is not stored.
		greeting := messages.Message{
			ID: "msg-bootstrap-" + agent, From: messages.System, To: agent, Role: messages.RoleBootstrap, Task: "setup",
			Summary: "Welcome to the team, " + agent + ".", Details: "`bcode status` shows the team, and `bcode mcp config " + agent + "` gives you its tools.",
		}
		if c.Seed {
			if _, err := ask(s, messages.Send, messages.Draft{Message: greeting}); err != nil {
				return err
			}
		}
	}
	result, text := initResult{State: s.home.State, Config: s.home.Config}, ""
	if dir := binDir(c.BinDir); c.InstallWrappers {
		var kept []string
		if result.Wrappers, kept, err = installWrappers(dir, agents, c.Force); err != nil {
			return err
		}
		text = fmt.Sprintf("%d wrappers are in %s.\n", result.Wrappers, dir)
		if len(kept) > 0 {
			s.notef("These files were there already, and are kept; --force replaces them: %s", render.List(kept))
		}
		if !onPath(dir) {
			s.notef("%s is not on your PATH.", dir)
		}
	}
	return show(s, result, func() string {
		return fmt.Sprintf("State is kept in %s, and settings go in %s.\n%s", result.State, result.Config, text)
	})
}

type quickstartCmd struct {
	teamFlags
	wrapperFlags
	NoSeed      bool `help:"Put no greetings in the inbox."`
	NoStartTeam bool `help:"Only set up and check."`
}

func (c quickstartCmd) Run(s *session) error {
	// With --json, only the last step prints.
	steps := *s
	if s.json {
		steps.stdout = io.Discard
	}
	setUp := initCmd{Agents: c.Agents, Seed: !c.NoSeed, InstallWrappers: true, wrapperFlags: c.wrapperFlags}
	if err := setUp.Run(&steps); err != nil {
		return err
	}
	if c.NoStartTeam {
		return doctorCmd{BinDir: c.BinDir}.Run(s)
	}
	steps.client = nil
	if err := (doctorCmd{BinDir: c.BinDir}).Run(&steps); err != nil {
		return err
	}
	err := c.bringUp(s, messages.Start)
	s.notef("\nNext:\n  bcode dispatch --summary \"Explain this repository\" --wait\n  bcode dashboard --view ops\n  bcode agent check NAME   # if an agent does not answer")
	return err
}

type importCmd struct {
	Dir  string `arg:"" help:"The old state folder, usually ~/.agentcodehandoff."`
	Repo string `placeholder:"DIR" help:"The repository that its requests and claims belong to. The default is the one that its sessions and profiles name."`
}

func (c importCmd) Run(s *session) error {
	report, err := client.Do(s.ctx, s.daemon(), messages.Import, messages.Place{Dir: absolute(c.Dir), Repo: absolute(c.Repo)})
	if err != nil {
		return err
	}
	return show(s, report, func() string {
		text := fmt.Sprintf("Imported %d messages (%d of them requests), %d claims, %d sessions and %d settings; %d were there already.\n",
			report.Messages, report.Requests, report.Claims, report.Sessions, report.Settings, report.Unchanged)
		if len(report.Damaged) > 0 {
			text += "Damaged, and left out unless it says otherwise:\n  " + strings.Join(report.Damaged, "\n  ") + "\n"
		}
		return text + "No agent is started on an old request; `bcode request retry ID` queues one.\n"
	})
}
