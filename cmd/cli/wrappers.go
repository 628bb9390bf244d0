package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/board/routing"
)

// A wrapper is a link to this program, whose name spells the start of a command.
const wrapperPrefix = "bcode-"

var (
	teamWrappers = strings.Fields(`dashboard ops ops-next status ps events auto-status requests
		request-trace request-sweep request-approve request-close request-escalate request-resolve
		sessions drift suggest remediate bridge-status bridge-recover bridge-profiles bridge-presets
		bridge-profile-show bridge-profile-delete bridge-preset-save bridge-preset-apply bridge-preset-show bridge-preset-delete
		availability availability-set quickstart agent-check up down restart-team`)
	// These come after an agent's name. The first kind fill in --agent, and the second the sender.
	agentWrappers  = strings.Fields("watch read auto check claim release")
	senderWrappers = strings.Fields("send request done blocked review")
)

// unwrap returns the arguments that argv stands for.
func unwrap(argv []string) ([]string, error) {
	args := argv[1:]
	name, ok := strings.CutPrefix(filepath.Base(argv[0]), wrapperPrefix)
	cut := strings.LastIndexByte(name, '-')
	agent, verb := name[:max(cut, 0)], name[cut+1:]
	var start []string
	switch {
	case !ok:
	case name == "ops":
		start = []string{"dashboard", "--view", "ops"}
	case slices.Contains(teamWrappers, name):
		start = []string{name}
	case agent != "" && slices.Contains(agentWrappers, verb):
		start = []string{strings.Replace(verb, "check", "agent-check", 1), "--agent", agent}
	case agent != "" && slices.Contains(senderWrappers, verb):
		if len(args) == 0 {
			return nil, fmt.Errorf("%s%s needs at least --summary TEXT", wrapperPrefix, name)
		}
		start = []string{verb, "--from-agent", agent}
		// A message about a request goes to that request's other party.
		if !slices.ContainsFunc(args, func(arg string) bool {
			return strings.HasPrefix(arg, "--request-id") || strings.HasPrefix(arg, "--reply-to")
		}) {
			start = append(start, "--to-agent", routing.DefaultPeer(agent))
		}
	}
	return append(start, args...), nil
}

// installWrappers leaves alone a file that is not its own link, unless it is forced.
func installWrappers(dir string, agents []string, force bool) (installed int, kept []string, err error) {
	self, err := os.Executable()
	if err = cmp.Or(err, os.MkdirAll(dir, 0o755)); err != nil {
		return 0, nil, fmt.Errorf("cannot install the wrappers: %w", err)
	}
	names := slices.Clone(teamWrappers)
	for _, agent := range agents {
		for _, verb := range slices.Concat(agentWrappers, senderWrappers) {
			names = append(names, agent+"-"+verb)
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, wrapperPrefix+name)
		if target, _ := os.Readlink(path); force || target == self {
			_ = os.Remove(path) // if it stays, linking says so
		}
		switch err := os.Symlink(self, path); {
		case err == nil:
			installed++
		case errors.Is(err, fs.ErrExist):
			kept = append(kept, wrapperPrefix+name)
		default:
			return installed, kept, fmt.Errorf("cannot install the wrappers: %w", err)
		}
	}
	return installed, kept, nil
}
