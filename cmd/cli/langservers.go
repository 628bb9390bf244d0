package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"bcode/actors/kit/graph"
	"bcode/actors/langserver"
	"bcode/messages"
	"bcode/supervisors/proc"
)

type languageServersCmd struct {
	Status languageServersStatusCmd `cmd:"" help:"Show which are on PATH. Without one, queries use the code graph."`
	Setup  languageServersSetupCmd  `cmd:"" help:"Install those that are missing, with go and npm."`
}

func languageServers() (all []langserver.Server) {
	for _, language := range []graph.Language{graph.Go, graph.Python, graph.TypeScript} {
		server, _ := langserver.For(language) // each of these has one
		all = append(all, server)
	}
	return all
}

// findProgram looks from the root, so that a repository's own settings have no say in an installation.
func findProgram(argv []string) (proc.Spec, error) { return proc.Command(argv, "/", os.Environ()) }

type languageServersStatusCmd struct{}

func (languageServersStatusCmd) Run(s *session) error {
	var findings []messages.Finding
	for _, server := range languageServers() {
		spec, err := findProgram(server.Argv)
		finding := messages.Finding{Check: server.Name, Verdict: messages.Pass, Detail: spec.Path}
		if err != nil {
			finding.Verdict, finding.Detail = messages.Warn, "not on PATH; the code graph answers instead"
			finding.Hint = fmt.Sprintf("run `%s`, and put its folder on PATH", strings.Join(server.Install, " "))
		}
		findings = append(findings, finding)
	}
	return s.report(findings)
}

type languageServersSetupCmd struct {
	Reinstall bool `help:"Install those that are here too."`
	consent
}

func (c languageServersSetupCmd) Run(s *session) error {
	var installs []proc.Spec
	var shown []string
	for _, server := range languageServers() {
		if _, err := findProgram(server.Argv); err == nil && !c.Reinstall {
			continue
		}
		if spec, err := findProgram(server.Install); err != nil {
			s.notef("%s is left out: it needs %s.", server.Name, server.Install[0])
		} else {
			installs, shown = append(installs, spec), append(shown, strings.Join(server.Install, " "))
		}
	}
	runner, err := ownRunner()
	if err == nil && len(installs) > 0 {
		err = c.confirm(s, "These commands are to download and install language servers:\n  %s", strings.Join(shown, "\n  "))
	}
	if err != nil {
		return err
	}
	ctx, stop := s.interruptible()
	defer stop()
	for i, spec := range installs {
		output := cleaned(s.stderr)
		spec.Stdout, spec.Stderr = output, output
		if failure := runner.Run(ctx, spec); failure != nil {
			err = cmp.Or(err, fmt.Errorf("`%s` failed: %w", shown[i], failure))
		}
	}
	return cmp.Or(err, languageServersStatusCmd{}.Run(s))
}
