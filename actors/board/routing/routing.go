// Package routing chooses the agent for a request. It does no I/O.
package routing

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"bcode/messages"
	"bcode/store/config"
)

// What an available agent loses for its state.
const (
	degradedPenalty = 50
	backoffPenalty  = 25
	queuePenalty    = 2
)

// textScored is how much of a request is read. What it is about comes early.
const textScored = 64 << 10

// tieOrder is the last word on a tie. Other agents come after, by name.
var tieOrder = []string{"codex", "hermes", "claude", "openclaw"}

// DefaultPeer is whom an agent's wrappers write to.
func DefaultPeer(agent string) string {
	if agent == tieOrder[0] {
		return tieOrder[1]
	}
	return tieOrder[0]
}

// builtIn lists each agent's keywords by their points, then its kinds of file and their points.
var builtIn = map[string]struct {
	keywords   map[config.Count]string
	files      string
	filePoints config.Count
}{
	"codex": {map[config.Count]string{
		4: "bug,fix,test,refactor,stack trace", 3: "cli,build,compile,implementation,patch,error,performance", 2: "code",
	}, ".py,.ts,.tsx,.js,.rs,.go,.sh", 3},
	"hermes": {map[config.Count]string{
		4: "readme,docs,documentation", 3: "copy,wording,ux,install,guide", 2: "review,summary,explain",
	}, ".md,readme", 4},
	"claude": {map[config.Count]string{
		5: "architecture,planning", 4: "design,plan,strategy,review,ambiguous,debug,investigate,tradeoff", 3: "complex,safety,migration",
	}, "architecture,design,plan", 2},
	"openclaw": {map[config.Count]string{
		5: "memory", 4: "search,research,context,ops,integration", 3: "automation,incident,monitor,logs",
	}, "ops,integration,research,memory", 2},
}

func rulesFor(agent string, configured config.Routing) config.Routing {
	rules := config.Routing{Keywords: map[string]config.Count{}, Files: map[string]config.Count{}}
	if own, ok := builtIn[agent]; ok {
		for points, keywords := range own.keywords {
			for keyword := range strings.SplitSeq(keywords, ",") {
				rules.Keywords[keyword] = points
			}
		}
		for kind := range strings.SplitSeq(own.files, ",") {
			rules.Files[kind] = own.filePoints
		}
	}
	maps.Copy(rules.Keywords, configured.Keywords)
	maps.Copy(rules.Files, configured.Files)
	return rules
}

// words is text in lower case, with one space around each word.
type words string

func wordsOf(text string) words {
	found := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return words(" " + strings.Join(found, " ") + " ")
}

// has matches a whole word or phrase, or its plural.
func (w words) has(phrase string) bool {
	stem := strings.TrimSuffix(string(wordsOf(phrase)), " ")
	return stem != " " && slices.ContainsFunc([]string{" ", "s ", "es "}, func(ending string) bool { return strings.Contains(string(w), stem+ending) })
}

// isOfKind takes a kind as an extension, a glob, or a word of the path.
func isOfKind(file, kind string) bool {
	file = strings.ToLower(file)
	switch {
	case strings.ContainsAny(kind, "*?["):
		return doublestar.MatchUnvalidated(kind, path.Clean(file)) || doublestar.MatchUnvalidated(kind, path.Base(file))
	case strings.HasPrefix(kind, "."):
		return strings.HasSuffix(file, kind)
	}
	return wordsOf(file).has(kind)
}

// Assess fills in whether an agent can be given work, and why. bridge is its row in the tree.
func Assess(mate messages.Teammate, bridge messages.Status) messages.Teammate {
	switch {
	case mate.State.Bars():
		mate.Why = strings.TrimSuffix(fmt.Sprintf("marked %s: %s", mate.State, mate.Note), ": ")
	case mate.Bridge == messages.Paused || mate.Bridge == messages.Waiting:
		mate.Why = fmt.Sprintf("its bridge is %s (%s)", mate.Bridge, bridge.Failure)
	case mate.Bridge != "" && mate.Bridge != messages.Stopped:
		mate.Available, mate.Why = true, "its bridge is up"
	case mate.State == messages.Available || mate.State == messages.Degraded:
		mate.Available, mate.Why = true, "marked "+string(mate.State)
	case mate.Bridge == messages.Stopped:
		mate.Why = "its bridge is stopped"
	default:
		mate.Why = "it has no bridge"
	}
	return mate
}

// Choose scores the team for a request. The agents in skip cannot win.
func Choose(request messages.Message, team []messages.Teammate, configured map[string]config.Routing, skip ...string) messages.Routing {
	text := wordsOf(request.Summary + " " + request.Details[:min(len(request.Details), textScored)])
	// With no bridge at all, the team works by hand, and any agent may be there.
	byHand := !slices.ContainsFunc(team, func(mate messages.Teammate) bool { return mate.Bridge != "" })
	tier := func(s messages.Score) int {
		switch {
		case slices.Contains(skip, s.Agent):
			return 4
		// The local model is the fallback, unless a rule of the user's speaks for it.
		case s.Available && s.Agent == messages.Local && s.Score <= 0:
			return 1
		case s.Available:
			return 0
		case byHand && !s.State.Bars() && s.Agent != messages.Local:
			return 2
		}
		return 3
	}
	order := slices.Concat(favourites(text, request.Files), tieOrder)
	rank := func(s messages.Score) uint { return uint(slices.Index(order, s.Agent)) } // an agent not listed wraps to last

	routing := messages.Routing{Scores: make([]messages.Score, len(team))}
	for i, mate := range team {
		routing.Scores[i] = score(mate, rulesFor(mate.Agent, configured[mate.Agent]), text, request.Files)
	}
	slices.SortFunc(routing.Scores, func(a, b messages.Score) int {
		return cmp.Or(tier(a)-tier(b), b.Score-a.Score, cmp.Compare(rank(a), rank(b)), strings.Compare(a.Agent, b.Agent))
	})
	if len(team) > 0 && tier(routing.Scores[0]) <= 2 {
		routing.Agent, routing.Available = routing.Scores[0].Agent, routing.Scores[0].Available
	}
	return routing
}

// favourites win a tie.
func favourites(text words, files []string) (agents []string) {
	if slices.ContainsFunc(files, func(file string) bool { return isOfKind(file, ".md") }) {
		agents = append(agents, "hermes")
	}
	if slices.ContainsFunc([]string{"architecture", "plan", "review", "debug"}, text.has) {
		agents = append(agents, "claude")
	}
	return agents
}

func score(mate messages.Teammate, rules config.Routing, text words, files []string) messages.Score {
	s := messages.Score{Teammate: mate, Reasons: []string{}}
	add := func(points int, reason string) {
		if points != 0 {
			s.Score, s.Reasons = s.Score+points, append(s.Reasons, fmt.Sprintf("%+d %s", points, reason))
		}
	}
	for _, keyword := range slices.Sorted(maps.Keys(rules.Keywords)) {
		if text.has(keyword) {
			add(int(rules.Keywords[keyword]), fmt.Sprintf("%q", keyword))
		}
	}
	// Files score once, by their best kind.
	best, bestKind := config.Count(0), ""
	for _, kind := range slices.Sorted(maps.Keys(rules.Files)) {
		if rules.Files[kind] > best && slices.ContainsFunc(files, func(file string) bool { return isOfKind(file, kind) }) {
			best, bestKind = rules.Files[kind], kind
		}
	}
	add(int(best), "files ("+bestKind+")")
	add(-queuePenalty*mate.Queue, fmt.Sprintf("for %d in its queue", mate.Queue))
	if mate.State == messages.Degraded {
		add(-degradedPenalty, "marked degraded")
	}
	if mate.Bridge == messages.Backoff {
		add(-backoffPenalty, "backing off")
	}
	return s
}
