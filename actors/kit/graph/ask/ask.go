// Package ask puts the user's questions to the graphs of several checkouts.
package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/parse/treesitter"
	"bcode/actors/kit/leaks"
	"bcode/messages"
)

const (
	// MaxNameBytes bounds what is searched for.
	MaxNameBytes = 500
	// MaxDepth is the most calls that a trace follows.
	MaxDepth = 10
	// mostSubjects is how many definitions of one name are followed.
	mostSubjects = 10

	onlyGo = "This bcode was built without cgo, so it parses only Go. For the other languages, build it with a C compiler and CGO_ENABLED=1."
)

// Checkout is a graph that was up to date when the question came.
type Checkout struct {
	Repo, Root string
	*graph.Query
}

// Subject is a definition in one of the checkouts.
type Subject struct {
	In Checkout
	graph.Node
}

func (s Subject) Symbol() messages.Symbol { return s.Node.Symbol(s.In.Repo) }

// Check refuses a query before any work is done for it.
func Check(query messages.CodeQuery, needsName bool) error {
	switch {
	case needsName && (strings.TrimSpace(query.Name) == "" || len(query.Name) > MaxNameBytes):
		return messages.Errorf(messages.BadUsage, "cannot look for %q: give a name of 1 to %d bytes", messages.Brief(query.Name, 40), MaxNameBytes)
	case query.Depth < 0 || query.Depth > MaxDepth:
		return messages.Errorf(messages.BadUsage, "cannot follow %d calls: give a depth of 1 to %d", query.Depth, MaxDepth)
	case query.Limit < 0:
		return messages.Errorf(messages.BadUsage, "the limit must be 0 or more, not %d", query.Limit)
	}
	return nil
}

// Gaps says what this build cannot see in a graph.
func Gaps(g *graph.Graph) []string {
	if !treesitter.Available && slices.ContainsFunc(g.Files, func(f *graph.File) bool { return f.Language != "" && f.Language != graph.Go }) {
		return []string{onlyGo}
	}
	return []string{}
}

// GapsIn is Gaps for outlines.
func GapsIn(all []messages.Architecture) []string {
	for _, a := range all {
		if !treesitter.Available && slices.ContainsFunc(a.Languages, func(p messages.Part) bool { return p.Name != string(graph.Go) }) {
			return []string{onlyGo}
		}
	}
	return nil
}

// Finish cuts an answer to the limit, and adds what its reader should know.
func Finish(a messages.CodeAnswer, checkouts []Checkout, limit int) messages.CodeAnswer {
	if limit > 0 && len(a.Symbols) > limit {
		a.Symbols, a.Notes = a.Symbols[:limit], append(a.Notes, fmt.Sprintf("These are the first %d; --limit 0 shows all.", limit))
	}
	for _, c := range checkouts {
		a.Notes = append(a.Notes, Gaps(c.Graph)...)
	}
	return messages.CodeAnswer{Symbols: append([]messages.Symbol{}, a.Symbols...), Notes: slices.Compact(append([]string{}, a.Notes...))}
}

// Search ranks the matches of all checkouts together.
func Search(checkouts []Checkout, query messages.CodeQuery) (a messages.CodeAnswer, _ error) {
	type ranked struct {
		messages.Symbol
		rank int
	}
	var all []ranked
	for _, c := range checkouts {
		// One more shows that there are more.
		for _, hit := range c.Search(query.Name, query.Limit+min(query.Limit, 1)) {
			all = append(all, ranked{hit.Symbol(c.Repo), hit.Rank})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.rank - b.rank })
	for _, r := range all {
		a.Symbols = append(a.Symbols, r.Symbol)
	}
	return a, nil
}

// Subjects finds the definitions that a name means, and starts the answer about them.
func Subjects(checkouts []Checkout, name string) (subjects []Subject, a messages.CodeAnswer, err error) {
	for _, c := range checkouts {
		for _, n := range c.Find(strings.TrimPrefix(name, c.Root+"/")) {
			subjects = append(subjects, Subject{c, n})
		}
	}
	if len(subjects) == 0 {
		advice := append([]string{"`bcode intel search` finds parts of names."}, Finish(a, checkouts, 0).Notes...)
		return nil, a, messages.Errorf(messages.NotFound, "nothing named %q is defined here. %s", messages.Brief(name, 80), strings.Join(advice, " "))
	} else if len(subjects) > mostSubjects {
		a.Notes = []string{fmt.Sprintf("%d definitions have this name, and these are the first %d. Write OWNER.NAME or FILE:NAME to choose.", len(subjects), mostSubjects)}
		subjects = subjects[:mostSubjects]
	}
	return subjects, a, nil
}

// Snippet gives the text of each definition.
func Snippet(checkouts []Checkout, query messages.CodeQuery) (messages.CodeAnswer, error) {
	subjects, a, err := Subjects(checkouts, query.Name)
	for _, s := range subjects {
		symbol, err := Describe(s, true)
		if err != nil {
			return a, err
		}
		a.Symbols = append(a.Symbols, symbol)
	}
	return a, err
}

// Text reads a file, and fails if it is no longer what the graph was made from.
func (c Checkout) Text(f *graph.File) (string, error) {
	reader, err := files.Open(c.Root)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	text, _ := reader.Read(f.Path)
	if graph.Hash(text) != f.Hash {
		return "", messages.Errorf(messages.Busy, "%s changed while it was being read: ask again", f.Path)
	}
	return string(text), nil
}

// Describe adds a definition's first line, and its text if that is asked for. Both have their secrets taken out.
func Describe(s Subject, withText bool) (messages.Symbol, error) {
	symbol := s.Symbol()
	text, err := s.In.Text(s.File())
	if lines := slices.Collect(strings.Lines(text)); symbol.Line <= len(lines) {
		scanner := leaks.NewScanner()
		if symbol.Signature = messages.Brief(scanner.Redact(lines[symbol.Line-1]), 300); withText {
			symbol.Text = scanner.Redact(strings.Join(lines[symbol.Line-1-s.Def().Above:min(symbol.End, len(lines))], ""))
		}
	}
	return symbol, err
}

// At turns edges into the places of their uses.
func (c Checkout) At(edges []graph.Edge) (symbols []messages.Symbol) {
	for _, e := range edges {
		symbol := e.Symbol(c.Repo)
		symbol.Line, symbol.End, symbol.Guess = e.Line, 0, e.Guess
		symbols = append(symbols, symbol)
	}
	return symbols
}

// Report counts what a graph holds.
func Report(repo string, g *graph.Graph, parsed int) messages.IndexReport {
	report := messages.IndexReport{Repo: repo, Parsed: parsed, Skipped: map[string]int{}, Broken: []string{}, Notes: Gaps(g)}
	for _, f := range g.Files {
		if f.Skip != "" {
			report.Skipped[string(f.Skip)]++
		} else if report.Files, report.Symbols = report.Files+1, report.Symbols+f.Count; f.Broken {
			report.Broken = append(report.Broken, f.Path)
		}
	}
	return report
}

// InOrder sorts places by file and line, and keeps one of each.
func InOrder(symbols []messages.Symbol) []messages.Symbol {
	compare := func(a, b messages.Symbol) int {
		return cmp.Or(strings.Compare(a.Repo, b.Repo), strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Name, b.Name))
	}
	slices.SortStableFunc(symbols, compare)
	return slices.CompactFunc(symbols, func(a, b messages.Symbol) bool { return compare(a, b) == 0 })
}
