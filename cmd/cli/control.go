package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

// slowStart is when a start begins to say what it is waiting for.
const slowStart = 2 * time.Second

// control sends a command from this shell, and waits for its actors to settle.
func (s *session) control(command messages.Control) (messages.ControlResult, error) {
	command.Env, command.Dir, command.Settings.Repo = os.Environ(), workDir(), absolute(command.Settings.Repo)
	daemon := s.daemon()
	progress := time.AfterFunc(slowStart, func() {
		tree, _ := client.Do(s.ctx, daemon, messages.Ps, struct{}{}) // the command itself reports errors
		var slow []string
		for _, row := range tree {
			if row.State == messages.Starting || row.State == messages.Backoff {
				slow = append(slow, row.Name)
			}
		}
		if len(slow) > 0 {
			s.notef("Waiting for %s…", messages.Brief(strings.Join(slow, ", "), 200))
		}
	})
	defer progress.Stop()
	return client.Do(s.ctx, daemon, messages.ControlActors, command)
}

// concerned returns the rows of the actors that a command acted on.
func concerned(result messages.ControlResult) []messages.Status {
	acted := map[string]bool{}
	for _, actor := range result.Actors {
		acted[actor] = true
	}
	return slices.DeleteFunc(slices.Clone(result.Tree), func(row messages.Status) bool { return !acted[row.Name] })
}

// verdict is a NeedsUser error if an actor did not come up. Waiting for a provider is no such case.
func verdict(result messages.ControlResult) error {
	var stuck []string
	for _, row := range concerned(result) {
		if !slices.Contains([]messages.State{messages.Running, messages.Sleeping, messages.Stopped}, row.State) && row.Failure != messages.RateLimit && row.Failure != messages.Transient {
			stuck = append(stuck, fmt.Sprintf("%s (%s)", row.Name, row.State))
		}
	}
	if len(stuck) == 0 {
		return nil
	}
	return messages.Errorf(messages.NeedsUser, "not running: %s", strings.Join(stuck, ", "))
}

// act carries out a command and shows the actors that it concerned.
func (s *session) act(command messages.Control) (messages.ControlResult, error) {
	result, err := s.control(command)
	if err != nil {
		return result, err
	}
	return result, cmp.Or(s.showRows(concerned(result), "There was nothing to "+string(command.Action)+"."), verdict(result))
}

func (s *session) showRows(rows []messages.Status, ifNone string) error {
	return showList(s, rows, func(rows []messages.Status) string { return render.Tree(rows, time.Now()) }, ifNone)
}
