package ask

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bcode/actors/kit/git"
	"bcode/actors/kit/graph"
	"bcode/actors/kit/lazy"
	"bcode/messages"
)

var (
	hunkHeading = lazy.Regexp(`^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)
	identifier  = lazy.Regexp(`[\pL_][\pL\pN_]*`)
)

// change is how a working tree differs from a commit.
type change struct {
	// lines holds the first and last of each changed stretch, by file.
	lines map[string][][2]int
	// removed holds the words of the lines that are gone.
	removed map[string]bool
}

// Impact gives the definitions that differ from the default branch's, and what calls them.
func Impact(ctx context.Context, g git.Git, checkouts []Checkout, query messages.CodeQuery) (a messages.CodeAnswer, _ error) {
	var walks []*walk
	for _, c := range checkouts {
		changed, err := changeIn(ctx, g, c.Root, query.Base)
		if err != nil {
			return a, err
		}
		nodes := changed.definitions(c)
		for _, n := range nodes {
			symbol := n.Symbol(c.Repo)
			symbol.Relation = messages.Changed
			a.Symbols = append(a.Symbols, symbol)
		}
		a.Symbols, walks = append(a.Symbols, changed.stranded(c)...), append(walks, newWalk(c, messages.Caller, nodes...))
	}
	a.Symbols = follow(a.Symbols, walks, query)
	return a, nil
}

func (ch change) definitions(c Checkout) (nodes []graph.Node) {
	seen := map[graph.Node]bool{}
	for _, f := range c.Files {
		for _, stretch := range ch.lines[f.Path] {
			for line := stretch[0]; line <= min(stretch[1], f.Lines+1) && f.Language != ""; line++ {
				if n, _ := c.Query.At(f.Path, line); !seen[n] && n.Def().Kind != graph.WholeFile {
					seen[n], nodes = true, append(nodes, n)
				}
			}
		}
	}
	return nodes
}

// stranded are those that still use a name which the change took away.
func (ch change) stranded(c Checkout) (symbols []messages.Symbol) {
	const mostNames = 2000
	var names []string
	for name := range ch.removed {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names[:min(len(names), mostNames)] {
		for _, e := range c.Dangling(name) {
			symbol := e.Symbol(c.Repo)
			symbol.Relation, symbol.Depth, symbol.Via, symbol.CallLine, symbol.Guess = messages.Caller, 1, name, e.Line, true
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}

func changeIn(ctx context.Context, g git.Git, root, base string) (change, error) {
	commit, err := forkPoint(ctx, g, root, base)
	if err != nil {
		return change{}, err
	}
	diff, listing := "", []string{"ls-files", "-z", "--others", "--exclude-standard"}
	if commit == "" {
		listing = append(listing, "--cached")
	} else if diff, err = g.Run(ctx, root, "diff", "--unified=0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames",
		"--ignore-cr-at-eol", "--ignore-submodules", "--no-prefix", commit, "--"); err != nil {
		return change{}, err
	}
	ch := readDiff(diff)
	added, err := g.List(ctx, root, listing...)
	for _, name := range added {
		ch.lines[name] = [][2]int{{1, 1 << 30}}
	}
	return ch, err
}

// forkPoint is empty in a repository that has no commit.
func forkPoint(ctx context.Context, g git.Git, root, base string) (string, error) {
	refs := []string{base}
	if base == "" {
		refs = []string{"refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "HEAD"}
	}
	for _, ref := range refs {
		if commit := g.Commit(ctx, root, ref); commit != "" {
			if fork, err := g.Line(ctx, root, "merge-base", commit, "HEAD"); err == nil {
				return fork, nil
			}
			return commit, nil
		}
	}
	if base != "" {
		return "", fmt.Errorf("cannot compare with %q: it is no commit in %s", messages.Brief(base, 80), root)
	}
	return "", nil
}

func readDiff(diff string) change {
	ch, file, inHeader := change{map[string][][2]int{}, map[string]bool{}}, "", false
	for line := range strings.Lines(diff) {
		switch {
		case strings.HasPrefix(line, "diff "):
			inHeader = true
		case inHeader && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			name := strings.TrimRight(line[len("+++ "):], "\t\n")
			if unquoted, err := strconv.Unquote(name); err == nil {
				name = unquoted
			}
			if name != "/dev/null" {
				file = name
			}
		case strings.HasPrefix(line, "@@"):
			if heading := hunkHeading.Groups(line); heading != nil {
				first, _ := strconv.Atoi(heading[1])
				count, _ := strconv.Atoi(heading[2])
				inHeader, ch.lines[file] = false, append(ch.lines[file], [2]int{first, first + max(count, 1) - 1})
			}
		case !inHeader && line[0] == '-' && graph.LanguageOf(file) != "":
			for _, word := range identifier().FindAllString(line, -1) {
				ch.removed[word] = true
			}
		}
	}
	return ch
}
