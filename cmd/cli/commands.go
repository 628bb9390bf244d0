package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// command is one word that can follow `bcode`.
type command struct {
	name, help string
	// grammar returns a pointer to a new kong struct.
	grammar func() any
}

func of[Grammar any]() any { return new(Grammar) }

var groups = []struct {
	title    string
	commands []command
}{
	{"The tree", []command{
		{"up", "Bring the installed agents and all that is configured online.", of[upCmd]},
		{"down", "Stop everything, or only some bridges.", of[downCmd]},
		{"restart-team", "Restart what 'up' starts, with this shell's environment.", of[restartTeamCmd]},
		{"ps", "Show the tree, with the cause and next step of any trouble.", of[psCmd]},
		{"tui", "Open the terminal interface, as 'bcode' alone does.", of[tuiCmd]},
		{"dashboard", "Watch the team, or steer the tree, in the terminal.", of[dashboardCmd]},
		{"logs", "Show what actors printed.", of[logsCmd]},
		{"events", "Show the timeline.", of[eventsCmd]},
		{"bridge", "Start, stop or show agents' bridges; profiles and presets.", of[bridgeCmd]},
		{"service", "Start, stop, restart or recover services.", of[serviceCmd]},
		{"auto", "Run one agent's bridge while you watch.", of[autoCmd]},
	}},
	{"Requests and messages", []command{
		{"request", "Ask an agent; cancel, retry, trace, sweep or resolve.", of[requestCmd]},
		{"dispatch", "Ask the agent that suits the request best.", of[dispatchCmd]},
		{"route", "Show whom 'dispatch' would choose, and why.", of[routeCmd]},
		{"requests", "List requests and their replies.", of[requestsCmd]},
		{"send", "Send a message that needs no reply.", of[sendCmd]},
		{"done", "Report that work is done.", of[sendCmd]},
		{"blocked", "Report that work is blocked.", of[sendCmd]},
		{"review", "Report that work is ready for review.", of[sendCmd]},
		{"read", "Show messages.", of[readCmd]},
		{"latest", "Show the newest message.", of[latestCmd]},
		{"watch", "Show messages as they come.", of[watchCmd]},
	}},
	{"Claims and worktrees", []command{
		{"claim", "Claim files for an agent.", of[claimCmd]},
		{"claims", "List claims, or guard them with a pre-commit hook.", of[claimsCmd]},
		{"release", "End claims.", of[releaseCmd]},
		{"resolve", "End claims as completed, blocked or abandoned.", of[resolveCmd]},
		{"session", "Start or end an agent's own worktree.", of[sessionCmd]},
		{"sessions", "List worktree sessions.", of[sessionsCmd]},
		{"drift", "Compare sessions' changes with their claims.", of[driftCmd]},
		{"suggest", "The same, with what to do about it.", of[driftCmd]},
		{"remediate", "Do what 'suggest' says for one session.", of[remediateCmd]},
	}},
	{"The team", []command{
		{"status", "Show agents, requests, claims and sessions.", of[statusCmd]},
		{"ops-next", "Show, or do, the most pressing thing.", of[opsNextCmd]},
		{"availability", "Show or set who can be given work.", of[availabilityCmd]},
		{"agent", "Check that an agent can answer.", of[agentCmd]},
		{"mcp", "Serve the team's tools to an agent, or print its set-up.", of[mcpCmd]},
	}},
	{"Tasks and code", []command{
		{"task", "Have an agent make a change: sandboxed, verified, then applied.", of[taskCmd]},
		{"verify", "Judge a branch, the working tree or a task in the sandbox.", of[verifyCmd]},
		{"sandbox", "Check the sandbox, run a command in it, or build its image.", of[sandboxCmd]},
		{"frontier", "Ask a stronger model for advice on a task.", of[frontierCmd]},
		{"stats", "Show what tasks have achieved and cost, and actors' availability.", of[statsCmd]},
		{"bench", "Try an agent on small tasks, or measure bcode beside its peers.", of[benchCmd]},
		{"workspace", "Group repositories for tasks and queries.", of[workspaceCmd]},
		{"index", "Bring the code graph up to date.", of[indexCmd]},
		{"intel", "Ask about definitions, calls, imports and contracts.", of[intelCmd]},
		{"language-servers", "Look for the language servers, or install them.", of[languageServersCmd]},
		{"serena", "Another name for 'language-servers'.", of[languageServersCmd]},
	}},
	{"Models", []command{
		{"hw", "Show this machine's CPU, memory, disk and GPUs.", of[hwCmd]},
		{"model", "List, fit, download and choose local models.", of[modelCmd]},
		{"runtime", "Start, stop or show the local model's server.", of[runtimeCmd]},
		{"provider", "Choose and test a model provider, and keep its key.", of[providerCmd]},
	}},
	{"Set-up", []command{
		{"setup", "Install llama-server and a model that fits this machine.", of[setupCmd]},
		{"quickstart", "Set up, check, and bring the team online.", of[quickstartCmd]},
		{"init", "Make bcode's folders, and install wrapper commands.", of[initCmd]},
		{"git-init", "Make this folder a git repository with a first commit.", of[gitInitCmd]},
		{"import", "Take over an agentcodehandoff state folder.", of[importCmd]},
		{"backup", "Save the store and the settings in one file, while the tree is up.", of[backupCmd]},
		{"restore", "Go back to a backup.", of[restoreCmd]},
		{"soak", "Run a scratch tree under load and faults, and check its promises.", of[soakCmd]},
		{"doctor", "Check this machine, and say how to mend what is wrong.", of[doctorCmd]},
		{"autostart", "Bring back what was up at each login.", of[autostartCmd]},
		{"completion", "Print a shell's completion script.", of[completionCmd]},
		{"manual", "Print the man page.", of[manualCmd]},
		{"version", "Print the version.", of[versionCmd]},
	}},
}

// lesser commands are only named in the main help, which would otherwise not fit a tall window.
var lesser = strings.Fields("auto backup blocked completion done git-init import language-servers latest manual quickstart resolve restart-team restore review route serena soak suggest version watch")

// globals are the flags of every command.
type globals struct {
	JSON bool   `help:"Print JSON."`
	Home string `placeholder:"DIR" help:"Keep everything under this folder, as BCODE_HOME does."`
}

// grammarFor gives kong only the commands that args can mean. Reading all of them
// would take longer than most commands do.
func grammarFor(args []string) []kong.Option {
	word := ""
	for i := 0; i < len(args) && word == ""; i++ {
		if args[i] == "--home" {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			word = args[i]
		}
	}
	var all, meant []kong.Option
	for _, group := range groups {
		for _, c := range group.commands {
			var tags []string
			if len(args) == 1 && slices.Contains([]string{"--help", "-h", "help"}, args[0]) && slices.Contains(lesser, c.name) {
				tags = []string{`hidden:""`}
			}
			option := kong.OptionFunc(func(k *kong.Kong) error {
				return kong.DynamicCommand(c.name, c.help, group.title, c.grammar(), tags...).Apply(k)
			})
			if all = append(all, option); word == c.name || strings.HasPrefix(word, c.name+"-") {
				meant = append(meant, option)
			}
		}
	}
	if len(meant) == 0 {
		return all
	}
	return meant
}
