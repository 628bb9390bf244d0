package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"bcode/actors/kit/agents"
	"bcode/messages"
	"bcode/store/catalog"
	"bcode/store/secrets"
	"bcode/supervisors/proc"
	"bcode/ui/render"
)

func (e examination) agent(name string) []messages.Finding {
	agent := agents.Agent{Name: name, Config: e.settings.Agents[name], Env: os.Environ(), Dir: workDir(), Runner: e.runner}
	if agent.BuiltIn() {
		model, err := checkLocalModel(e.session)
		return []messages.Finding{wanted(name, model, err, "run `bcode setup`")}
	}
	version, err := agent.Check(e.ctx)
	return []messages.Finding{wanted(name, version, err, "run `bcode agent check "+name+"`")}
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

// provider calls no model, and leaves the local one to its agent's check.
func (e examination) provider() []messages.Finding {
	choices, err := catalog.Load(e.home)
	provider, nameErr := choices.ProviderNamed("")
	if err = cmp.Or(err, nameErr); err != nil {
		return []messages.Finding{needed("provider", "", err, "run `rm "+shellQuote(e.home.Choices())+"`, and choose the model or provider again")}
	} else if provider.Name == messages.Local {
		return nil
	}
	_, keyIn, err := secrets.Vault{Home: e.home}.Get(provider.Name)
	hint := "run `rm " + shellQuote(e.home.Credentials()) + " && bcode provider key set`"
	switch {
	case err != nil:
	case keyIn == "" && provider.BaseURL == "":
		err, hint = errors.New(provider.Name+" has no key"), "run `bcode provider key set`"
	case provider.Model == "":
		err, hint = errors.New(provider.Name+" has no model"), "run `bcode provider models`, then `bcode provider use --model NAME`"
	}
	return []messages.Finding{wanted("provider", provider.Name+", "+provider.Model+"; `bcode provider test` calls it", err, hint)}
}

// commands looks for the other programs that the configuration names. Only a missing one is a finding.
func (e examination) commands() (findings []messages.Finding) {
	look := func(name string, argv []string, env messages.Env) {
		// A relative path starts wherever `up` is run.
		if len(argv) == 0 || (strings.Contains(argv[0], "/") && !filepath.IsAbs(proc.ExpandHome(argv[0], env))) {
			return
		}
		if _, err := proc.Command(argv, "/", env); err != nil {
			findings = append(findings, wanted(name, "", err, ""))
		}
	}
	for _, name := range e.settings.ServiceNames() {
		service := e.settings.Services[name]
		env := messages.Env(os.Environ()).WithAll(service.Env)
		look("services."+name, service.Command, env)
		look("services."+name+".ready", service.Ready.Command, env)
	}
	look("notify", e.settings.Notify.Command, os.Environ())
	if _, err := checkFrontier(e.session); err != nil && e.settingsErr == nil {
		findings = append(findings, wanted("frontier", "", err, "run `bcode frontier status`"))
	}
	return findings
}

// actors covers the database too: a daemon that cannot open it says so in its row.
func (e examination) actors() []messages.Finding {
	if messages.KindOf(e.treeErr) == messages.NotRunning {
		return []messages.Finding{wanted(messages.Daemon, "", errors.New("not running"), "run `bcode up`")}
	} else if e.treeErr != nil {
		return []messages.Finding{needed(messages.Daemon, "", e.treeErr, "run `bcode down --force && bcode up`")}
	}
	findings := []messages.Finding{wanted(messages.Daemon, "it answers", e.mismatch, "")}
	for _, row := range e.tree {
		if row.Failure != "" {
			finding := wanted(row.Name, "", fmt.Errorf("%s; %s", row.State, render.Trouble(row)[0]), row.Hint)
			if row.Name == messages.Daemon && row.State != messages.Running {
				finding.Verdict = messages.Flaw
			}
			findings = append(findings, finding)
		}
	}
	return findings
}
