package cli

import (
	"io"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/logs"
	"bcode/ui/render"
)

type logsCmd struct {
	Names  []string `arg:"" optional:"" name:"actor" help:"Actors or groups, such as codex, services/web or bridges. The default is all but tasks."`
	Agents []string `aliases:"agent" placeholder:"NAME" help:"The same, as a flag."`
	tailFlags
}

type tailFlags struct {
	Lines  count `short:"n" aliases:"limit" default:"20" help:"How many lines of each. 0 is all."`
	Follow bool  `short:"f" help:"Keep printing what comes."`
}

type logText struct {
	Actor string `json:"actor"`
	Text  string `json:"text"`
}

func (c logsCmd) Run(s *session) error {
	dir := logs.NewDir(s.home.Logs)
	actors, err := pickBy(possibleActors(s, dir), slices.Concat(c.Names, c.Agents), func(actor string) string { return actor })
	if err != nil {
		return err
	}
	if len(c.Names)+len(c.Agents) == 0 {
		// There may be thousands, and `task events` tells their story better.
		actors = slices.DeleteFunc(actors, func(actor string) bool { return strings.HasPrefix(actor, messages.Tasks+"/") })
	}
	if c.Follow {
		return c.follow(s, actors)
	}
	// The files are read directly, so that a daemon that is down can be looked into.
	found := []logText{}
	for _, actor := range actors {
		tail, _, err := dir.For(actor).Tail(int(c.Lines))
		if err != nil {
			return err
		}
		if len(tail) > 0 {
			found = append(found, logText{actor, string(tail)})
		}
	}
	if len(found) == 0 && !s.json {
		s.notef("Nothing has been logged yet.")
	}
	return show(s, found, func() string {
		var text strings.Builder
		headings := headings{wanted: len(actors) > 1}
		for _, log := range found {
			text.WriteString(headings.before(log.Actor, strings.TrimSuffix(log.Text, "\n")+"\n"))
		}
		return text.String()
	})
}

// possibleActors are those that have a log, or may get one.
func possibleActors(s *session, dir *logs.Dir) []string {
	actors := append(dir.Actors(), messages.Daemon, messages.API, messages.Board, messages.Gateway, messages.Hardware, messages.Indexer, messages.Inference, messages.Notifier, messages.Upkeep, messages.Worktrees)
	settings, err := config.Load(s.home.Config)
	if err != nil {
		settings = &config.Config{} // logs are needed most when something is wrong
	}
	for _, name := range settings.AgentNames() {
		actors = append(actors, messages.ActorName(messages.Bridges, name))
	}
	for _, name := range settings.ServiceNames() {
		actors = append(actors, messages.ActorName(messages.Services, name))
	}
	slices.Sort(actors)
	return slices.Compact(actors)
}

func (c logsCmd) follow(s *session, actors []string) error {
	query := &messages.LogQuery{Actors: actors, Lines: int(c.Lines), Resume: map[string]messages.LogPosition{}}
	streams := make([]render.Stream, len(actors))
	headings := headings{wanted: len(actors) > 1}
	return follow(s, messages.FollowLogs, query, func(chunk messages.LogChunk) error {
		query.Resume[chunk.Actor] = chunk.End
		i, _ := slices.BinarySearch(actors, chunk.Actor)
		text := streams[i].Clean(chunk.Data)
		if text == "" {
			return nil
		}
		if s.json {
			return show(s, logText{chunk.Actor, text}, nil)
		}
		_, err := io.WriteString(s.stdout, headings.before(chunk.Actor, text))
		return err
	})
}

// headings names the actor whenever the output moves to another's log.
type headings struct {
	wanted  bool
	current string
	midLine bool
}

func (h *headings) before(actor, text string) string {
	if h.wanted && actor != h.current {
		text = "== " + actor + " ==\n" + text
		if h.midLine {
			text = "\n" + text
		}
	}
	h.current, h.midLine = actor, !strings.HasSuffix(text, "\n")
	return text
}
