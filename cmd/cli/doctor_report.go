package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/user"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v3/host"

	"bcode/actors/kit/agents"
	"bcode/actors/kit/git"
	"bcode/actors/kit/leaks"
	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/logs"
)

// bugReport holds no request, no reply, and nothing that an agent or a service printed.
type bugReport struct {
	Version   string             `json:"version"`
	System    string             `json:"system"`
	Checks    []messages.Finding `json:"checks"`
	Actors    []string           `json:"actors"`
	DaemonLog string             `json:"daemon_log"`
}

func (e examination) showBugReport(findings []messages.Finding) error {
	const logLines = 40
	redact := e.redactor()
	platform, _, release, _ := host.PlatformInformation() // what is unknown stays blank
	kernel, _ := host.KernelVersion()
	log, _, _ := logs.NewDir(e.home.Logs).For(messages.Daemon).Tail(logLines)
	report := bugReport{
		Version: messages.Version, Actors: []string{}, DaemonLog: redact(string(log)),
		System: redact(fmt.Sprintf("%s/%s, %s %s, kernel %s, %s", runtime.GOOS, runtime.GOARCH, platform, release, kernel, runtime.Version())),
	}
	for _, f := range findings {
		// The cause of an actor's failure often ends with its last output, and its row below has the class.
		if !slices.ContainsFunc(e.tree, func(row messages.Status) bool { return row.Name == f.Check && row.Name != messages.Daemon }) {
			report.Checks = append(report.Checks, messages.Finding{Check: redact(f.Check), Verdict: f.Verdict, Detail: redact(f.Detail)})
		}
	}
	for _, row := range e.tree {
		report.Actors = append(report.Actors, redact(strings.TrimSpace(fmt.Sprintf("%s: %s, %d restarts %s", row.Name, row.State, row.Restarts, row.Failure))))
	}
	e.notef("Keys, addresses, and the names of your user, machine and repository are taken out. Read it before you share it.")
	return show(e.session, report, func() string {
		text := fmt.Sprintf("bcode %s\n%s\n\n%s", report.Version, report.System, findingsText(report.Checks))
		if len(report.Actors) > 0 {
			text += "\n" + lines(report.Actors)
		}
		if report.DaemonLog != "" {
			text += "\nThe end of the daemon's log:\n" + report.DaemonLog
		}
		return text
	})
}

func userName() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return os.Getenv("USER")
}

// redactor takes out secrets first, while they are still whole.
func (e examination) redactor() func(string) string {
	env := messages.Env(os.Environ())
	secrets := []*strings.Replacer{agents.SecretsIn(env)}
	for _, agent := range e.settings.Agents {
		secrets = append(secrets, agents.SecretsIn(messages.Env{}.WithAll(agent.Env)))
	}
	for _, service := range e.settings.Services {
		secrets = append(secrets, agents.SecretsIn(messages.Env{}.WithAll(service.Env)))
	}
	repo, _ := git.Root(workDir())
	hostname, _ := os.Hostname()
	stands := map[string]string{userName(): "<user>", hostname: "<host>", repo: "<repo>", env.Get(paths.HomeVariable): "$BCODE_HOME", env.Get("HOME"): "~"}
	pattern := `\w+://\S+`
	for _, text := range slices.SortedFunc(maps.Keys(stands), func(a, b string) int { return len(b) - len(a) }) {
		if quoted := strings.ToValidUTF8(regexp.QuoteMeta(text), "."); len(text) > 1 && text[0] == '/' {
			pattern += "|" + quoted
		} else if len(text) > 1 {
			pattern += `|\b` + quoted + `\b` // or a user called "ed" would spoil every other word
		}
	}
	names := regexp.MustCompile(pattern)
	scanner := leaks.NewScanner()
	return func(text string) string {
		for _, replacer := range secrets {
			text = replacer.Replace(text)
		}
		return names.ReplaceAllStringFunc(scanner.Redact(text), func(found string) string { return cmp.Or(stands[found], "<address>") })
	}
}
