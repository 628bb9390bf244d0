package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"bcode/actors/kit/agents"
	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/store"
	"bcode/store/config"
	"bcode/supervisors/proc"
	"bcode/ui/render"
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

// report prints findings, and fails if one does.
func (s *session) report(findings []messages.Finding) error {
	err := show(s, findings, func() string {
		var rows [][]string
		for _, f := range findings {
			rows = append(rows, []string{strings.ToUpper(string(f.Verdict)), f.Check, f.Detail})
			if f.Hint != "" {
				rows = append(rows, []string{"", "", "next: " + f.Hint})
			}
		}
		return lines(render.Columns(rows))
	})
	if i := slices.IndexFunc(findings, func(f messages.Finding) bool { return f.Verdict == messages.Flaw }); i >= 0 {
		return fmt.Errorf("the check of %s failed", findings[i].Check)
	}
	return err
}

type doctorCmd struct {
	BinDir string `default:"~/.local/bin" placeholder:"DIR" help:"Where the wrappers are, if you installed them."`
}

// ownRunner runs the programs that a command checks by itself, without the daemon.
var ownRunner = sync.OnceValues(func() (*proc.Runner, error) { return proc.NewRunner(proc.NewOwner()) })

func (c doctorCmd) Run(s *session) error {
	runner, err := ownRunner()
	if err != nil {
		return err
	}
	settings, configErr := config.Load(s.home.Config)
	homeErr := s.home.Prepare()
	gitVersion, gitErr := git.Git{Runner: runner, Env: os.Environ()}.Run(s.ctx, "/", "--version")
	_, sandboxErr := agents.Bubblewrap(s.ctx, runner, os.Environ(), false)
	findings := []messages.Finding{
		agents.FindingOf("configuration")(s.home.Config, configErr),
		agents.FindingOf("state")(s.home.State, cmp.Or(homeErr, store.CheckSpace(s.home.State, 0))),
		advise(agents.FindingOf("git")(gitVersion, gitErr), messages.Flaw, "install git"),
		advise(agents.FindingOf("bubblewrap")("agents see the checkout read-only", sandboxErr), messages.Warn,
			"on Linux, install bubblewrap and allow user namespaces; until then some agents run in a throw-away copy of the checkout"),
	}
	if configErr == nil {
		finding := agents.FindingOf("sandbox")(checkSandbox(s))
		findings = append(findings, advise(finding, messages.Warn, finding.Hint))
	}
	return s.report(slices.Concat(findings, checkWrappers(binDir(c.BinDir)), checkAgents(s, runner, cmp.Or(settings, &config.Config{})), checkTree(s)))
}

// advise sets how much a failed check matters, and its next step.
func advise(finding messages.Finding, verdict messages.Verdict, hint string) messages.Finding {
	if finding.Verdict != messages.Pass {
		finding.Verdict, finding.Hint = verdict, hint
	}
	return finding
}

// checkWrappers says nothing to someone who has installed none.
func checkWrappers(dir string) []messages.Finding {
	sample := filepath.Join(dir, wrapperPrefix+teamWrappers[0])
	if _, err := os.Lstat(sample); err != nil {
		return nil
	}
	_, err := os.Stat(sample)
	if err == nil && !onPath(dir) {
		return []messages.Finding{{Check: "wrappers", Verdict: messages.Warn, Detail: dir + " is not on PATH", Hint: "add it to PATH"}}
	}
	return []messages.Finding{advise(agents.FindingOf("wrappers")(dir, err), messages.Warn, "run `bcode init --install-wrappers --force`")}
}

func checkAgents(s *session, runner *proc.Runner, settings *config.Config) []messages.Finding {
	names := settings.AgentNames()
	findings := make([]messages.Finding, len(names))
	var checks sync.WaitGroup
	for i, name := range names {
		checks.Go(func() {
			agent := agents.Agent{Name: name, Config: settings.Agents[name], Env: os.Environ(), Dir: workDir(), Runner: runner}
			finding := agents.FindingOf(name)(agent.Check(s.ctx))
			if agent.BuiltIn() {
				finding = agents.FindingOf(name)(checkLocalModel(s))
			}
			findings[i] = advise(finding, messages.Warn, finding.Hint)
		})
	}
	checks.Wait()
	return findings
}

func checkLocalModel(s *session) (string, error) {
	host, err := s.host()
	if err != nil || host.Settings.External() {
		return host.Settings.ExternalURL, err
	}
	if _, err := checkServer(s, host); err != nil {
		return "", err
	}
	return checkModel(s)
}

func checkTree(s *session) []messages.Finding {
	s.start = startNever
	tree, err := ask(s, messages.Ps, struct{}{})
	if messages.KindOf(err) == messages.NotRunning {
		return []messages.Finding{advise(agents.FindingOf(messages.Daemon)("", errors.New("not running")), messages.Warn, "run `bcode up`")}
	}
	findings := []messages.Finding{agents.FindingOf(messages.Daemon)("it answers", err)}
	for _, row := range tree {
		if row.Failure != "" {
			finding := messages.Finding{Check: row.Name, Verdict: messages.Warn, Detail: string(row.State) + "; " + render.Trouble(row)[0], Hint: row.Hint}
			if row.Name == messages.Daemon && row.State != messages.Running {
				finding.Verdict = messages.Flaw
			}
			findings = append(findings, finding)
		}
	}
	return findings
}
