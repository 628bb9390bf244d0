package ask

import (
	"context"
	"fmt"
	"maps"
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
	identifier  = lazy.Regexp(`[\pL_$][\pL\pN_$]*`)
	// definition guesses at the name that a line defines: one after a keyword, a method's, or a constant's.
	definition = lazy.Regexp(`\b(?:def|class|function\*?|fn|func(?: \([^)]*\))?|const|let|var|struct|enum|trait|interface|type) +([\pL_$][\pL\pN_$]*)` +
		`|([\pL_$][\pL\pN_$]*)\([^()]*\)[^;=(){}]*\{|^([\pL_][\pL\pN_]*) =`)
)

// change is how a working tree differs from a commit.
type change struct {
	// lines holds the first and last of each changed stretch, by file.
	lines map[string][][2]int
	// cuts holds, by file, the lines after which whole definitions were taken out.
	cuts map[string][]int
	// removed holds the words of the lines that are gone. Those that the lines defined are true.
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
	add := func(n graph.Node) {
		if !seen[n] && n.Def().Kind != graph.WholeFile {
			seen[n], nodes = true, append(nodes, n)
		}
	}
	for _, f := range c.Files {
		for _, stretch := range ch.lines[f.Path] {
			for line := stretch[0]; line <= min(stretch[1], f.Lines+1) && f.Language != ""; line++ {
				n, _ := c.Query.At(f.Path, line)
				add(n)
			}
		}
		// What merely ends before a cut has not changed.
		for _, line := range ch.cuts[f.Path] {
			if n, _ := c.Query.At(f.Path, line); n.Def().End > line {
				add(n)
			}
		}
	}
	return nodes
}

// stranded are those that still use a name which the change took away.
func (ch change) stranded(c Checkout) (symbols []messages.Symbol) {
	const mostNames = 2000
	names := slices.Sorted(maps.Keys(ch.removed))
	for _, name := range names[:min(len(names), mostNames)] {
		for _, e := range c.Dangling(name, ch.removed[name]) {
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
	ch, file, inHeader := change{map[string][][2]int{}, map[string][]int{}, map[string]bool{}}, "", false
	// undecided is true in a hunk that adds nothing, until its first line with text.
	undecided := false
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
				if inHeader, undecided = false, heading[2] == "0"; undecided {
					ch.cuts[file] = append(ch.cuts[file], first)
				} else {
					ch.lines[file] = append(ch.lines[file], [2]int{first, first + max(count, 1) - 1})
				}
			}
		case !inHeader && line[0] == '-' && graph.LanguageOf(file) != "":
			defines := ch.remove(line[1:])
			if undecided && strings.TrimSpace(line) != "-" {
				// An indented statement may have been the last of the definition before it.
				if after := ch.cuts[file][len(ch.cuts[file])-1]; !defines && strings.ContainsAny(line[1:2], " \t") {
					ch.lines[file] = append(ch.lines[file], [2]int{after, after})
				}
				undecided = false
			}
		}
	}
	return ch
}

// remove notes the words of a line that is gone, and reports whether it defined one.
func (ch change) remove(line string) (defines bool) {
	var defined []string
	for _, groups := range definition().FindAllStringSubmatch(line, -1) {
		defined = append(defined, strings.Join(groups[1:], ""))
	}
	for _, word := range identifier().FindAllString(line, -1) {
		ch.removed[word] = ch.removed[word] || slices.Contains(defined, word)
	}
	return defined != nil
}
