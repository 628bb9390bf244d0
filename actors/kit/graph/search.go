package graph

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"bcode/actors/kit/graph/files"
)

// Hit is a match. A lower Rank is better, also across graphs.
type Hit struct {
	Node
	Rank int
}

// Search finds the definitions whose full names hold every word of text, in any case. A limit of 0 is all.
func (q *Query) Search(text string, limit int) []Hit {
	type match struct{ file, def, rank int }
	terms := strings.Fields(strings.ToLower(strings.ReplaceAll(text, "::", ".")))
	if len(terms) == 0 {
		return nil
	}
	longest := slices.MaxFunc(terms, func(a, b string) int { return len(a) - len(b) })
	var matches []match
	trim := func() {
		slices.SortStableFunc(matches, func(a, b match) int { return a.rank - b.rank })
		matches = matches[:min(len(matches), cmp.Or(limit, len(matches)))]
	}
	joined, worst := strings.Join(terms, ""), -1
	for i, f := range q.Files {
		if !strings.Contains(f.names, longest) {
			continue
		}
		def, aside := -1, bit(files.IsTest(f.Path) || strings.Contains(f.Path, "vendor/"))
		for name := range strings.SplitSeq(f.names, "\n") {
			if def++; slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(name, term) }) {
				continue
			}
			if rank := (2*closeness(name, joined)+aside)<<10 + min(len(name), 1<<10-1); worst < 0 || rank < worst {
				matches = append(matches, match{i, def, rank})
			}
		}
		if limit > 0 && len(matches)/4 > limit {
			trim()
			worst = matches[len(matches)-1].rank
		}
	}
	trim()
	var hits []Hit
	for _, m := range matches {
		hits = append(hits, Hit{Node{q.unit(q.Files[m.file]), m.def}, m.rank})
	}
	return hits
}

func closeness(fullName, wanted string) int {
	switch own := fullName[strings.LastIndexByte(fullName, '.')+1:]; {
	case fullName == wanted || own == wanted || strings.ReplaceAll(own, "_", "") == wanted:
		return 0
	case strings.HasPrefix(own, wanted):
		return 1
	case strings.Contains(own, wanted):
		return 2
	}
	return 3
}

// Find takes NAME, OWNER.NAME, MODULE.NAME, FILE:NAME or FILE:LINE. Tests come last.
func (q *Query) Find(written string) []Node {
	file := ""
	// A file's name may have colons and brackets of its own.
	if i := strings.LastIndexByte(strings.ReplaceAll(written, "::", ".."), ':'); i >= 0 {
		file, written = path.Clean(strings.TrimSpace(written[:i])), written[i+1:]
	}
	written = strings.NewReplacer("::", ".", "(*", "", "(", "", ")", "").Replace(strings.TrimSpace(written))
	// A whole path means that file alone.
	whole := q.File(file) != nil
	isFile := func(f *File) bool { return f.Path == file || (!whole && strings.HasSuffix(f.Path, "/"+file)) }
	if line, err := strconv.Atoi(written); err == nil {
		var nodes []Node
		for _, f := range q.Files {
			if !isFile(f) {
				continue
			} else if n, _ := q.At(f.Path, line); n.index >= 0 {
				nodes = append(nodes, n)
			}
		}
		return nodes
	}
	name := written[strings.LastIndexByte(written, '.')+1:]
	nodes := slices.DeleteFunc(q.everywhere("", name, func(k Kind) bool { return k != Impl }), func(n Node) bool {
		full := n.Def().FullName()
		long := strings.ReplaceAll(n.unit.module().name, "/", ".") + "." + full
		named := strings.HasSuffix(long, "."+strings.ReplaceAll(written, "/", ".")) || written == n.unit.File.Package+"."+full
		return !named || (file != "" && !isFile(n.File()))
	})
	rank := func(n Node) int { return 2*bit(files.IsTest(n.unit.Path)) + bit(n.Def().Kind.IsValue()) }
	slices.SortStableFunc(nodes, func(a, b Node) int { return rank(a) - rank(b) })
	return nodes
}

// Nodes returns the definitions of a file.
func (q *Query) Nodes(f *File) (nodes []Node) {
	u := q.unit(f)
	for i := range u.Defs {
		nodes = append(nodes, Node{u, i})
	}
	return nodes
}

// At returns the innermost definition around a line, or else the file. It is false if the graph lacks the file.
func (q *Query) At(file string, line int) (Node, bool) {
	f := q.File(file)
	if f == nil {
		return Node{}, false
	}
	found := Node{q.unit(f), -1}
	for i, def := range found.unit.Defs {
		// A field that a method assigns is no place of its own.
		inMethod := def.Kind == Field && found.Def().Kind.IsCallable()
		if def.Line <= line && line <= def.End && !inMethod && (found.index < 0 || def.End-def.Line < found.Def().End-found.Def().Line) {
			found.index = i
		}
	}
	return found, true
}

// Definers returns the files that define a name. Now and then it has one more.
func (g *Graph) Definers(name string) (definers []*File) {
	key := KeyOf(name)
	for _, f := range g.Files {
		if f.defined.has(key) {
			definers = append(definers, f)
		}
	}
	return definers
}
