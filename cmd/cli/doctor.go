package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"bcode/actors/kit/agents"
	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/proc"
	"bcode/ui/render"
)

type doctorCmd struct {
	Report bool   `help:"Print a summary for a bug report, with keys and private names taken out."`
	BinDir string `default:"~/.local/bin" placeholder:"DIR" help:"Where the wrappers are, if you installed them."`
}

// ownRunner runs the programs that a command checks by itself, without the daemon.
var ownRunner = sync.OnceValues(func() (*proc.Runner, error) { return proc.NewRunner(proc.NewOwner()) })

// examination is one run of the doctor. Each check is a method that changes nothing in it.
type examination struct {
	*session
	runner *proc.Runner
	// settings are the defaults if settingsErr is set.
	settings    *config.Config
	settingsErr error
	tree        []messages.Status
	// mismatch is set if the daemon is another build.
	mismatch, treeErr error
}

func (c doctorCmd) Run(s *session) error {
	runner, err := ownRunner()
	if err != nil {
		return err
	}
	e := examination{session: s, runner: runner}
	e.settings, e.settingsErr = config.Load(s.home.Config)
	e.settings = cmp.Or(e.settings, &config.Config{})
	e.tree, e.mismatch, e.treeErr = s.askTree()

	wrappers := func() []messages.Finding { return checkWrappers(binDir(c.BinDir)) }
	checks := []check{e.program, wrappers, e.autostart, e.files, e.hardware, e.git, e.containment}
	for _, name := range e.settings.AgentNames() {
		checks = append(checks, func() []messages.Finding { return e.agent(name) })
	}
	findings := together(append(checks, e.provider, e.commands, e.actors))
	if c.Report {
		return e.showBugReport(findings)
	}
	return s.report(findings)
}

// A check may have nothing to say.
type check func() []messages.Finding

// together keeps the order of the checks.
func together(checks []check) []messages.Finding {
	results := make([][]messages.Finding, len(checks))
	var all sync.WaitGroup
	for i, check := range checks {
		all.Go(func() { results[i] = check() })
	}
	all.Wait()
	return slices.Concat(results...)
}

// needed words the result of a check without which bcode cannot work. hint is for an error that has none of its own.
func needed(name, detail string, err error, hint string) messages.Finding {
	finding := agents.FindingOf(name)(detail, err)
	if err != nil {
		finding.Hint = cmp.Or(finding.Hint, hint)
	}
	return finding
}

// wanted is needed, for a check without which only a part of bcode cannot.
func wanted(name, detail string, err error, hint string) messages.Finding {
	finding := needed(name, detail, err, hint)
	if err != nil {
		finding.Verdict = messages.Warn
	}
	return finding
}

// report prints findings, and fails if one does.
func (s *session) report(findings []messages.Finding) error {
	err := show(s, findings, func() string { return findingsText(findings) })
	if i := slices.IndexFunc(findings, func(f messages.Finding) bool { return f.Verdict == messages.Flaw }); i >= 0 {
		return fmt.Errorf("the check of %s failed", findings[i].Check)
	}
	return err
}

func findingsText(findings []messages.Finding) string {
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{strings.ToUpper(string(f.Verdict)), f.Check, f.Detail})
		if f.Hint != "" {
			rows = append(rows, []string{"", "", "next: " + f.Hint})
		}
	}
	return lines(render.Columns(rows))
}
