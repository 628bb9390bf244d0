package pack

import (
	"math"
	"slices"
	"strings"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/words"
)

// ByGraph ranks with g, which may be out of date or another checkout's. The text is all from reader.
func ByGraph(g *graph.Graph, reader *files.Reader, request string, tokens int) (text string, taken []string) {
	s, q := newSearch(request), g.Query()
	keys := make([]graph.Key, len(s.terms))
	for t, term := range s.terms {
		keys[t] = graph.KeyOf(term)
	}
	var all []candidate
	for _, f := range g.Files {
		if f.Skip == "" {
			c := candidate{path: f.Path, size: f.Size, counts: make([]int, len(keys))}
			for t, key := range keys {
				c.counts[t] = f.Term(key)
			}
			all = append(all, c)
		}
	}
	s.score(all)
	s.addNamed(q, all, request[:min(len(request), maxRequestBytes)])
	ranked := best(all)
	ranked = ranked[:min(len(ranked), reranked)]
	s.addStructure(q, ranked)
	return s.fill(reader, best(ranked), tokens, func(path string, text []byte) (units []span) {
		// The lines of a definition hold only for the text that was parsed.
		if f := g.File(path); f.Hash == graph.Hash(text) {
			for _, n := range q.Nodes(f) {
				if def := n.Def(); !def.Kind.IsValue() && def.End <= f.Lines {
					units = append(units, span{def.Line - 1, def.End})
				}
			}
		}
		return units
	})
}

// reranked is how many of the best files are looked into.
const reranked = 60

// addNamed favours the files that the request names, or that define what it names.
func (s *search) addNamed(q *graph.Query, all []candidate, request string) {
	const mostDefiners = 8
	add := func(path string, score float64) {
		if i, ok := slices.BinarySearchFunc(all, path, func(c candidate, path string) int { return strings.Compare(c.path, path) }); ok {
			all[i].score += score
		}
	}
	for _, name := range words.Identifiers(request) {
		// A plain word is as likely to be prose.
		if name[1:] == strings.ToLower(name[1:]) && !strings.Contains(name, "_") {
			continue
		}
		definers := slices.DeleteFunc(q.Definers(name), func(f *graph.File) bool { return files.IsTest(f.Path) })
		for _, f := range definers[:min(len(definers), mostDefiners)] {
			add(f.Path, s.weigh(name)/math.Sqrt(float64(len(definers))))
		}
	}
	for i, c := range all {
		base := c.path[strings.LastIndexByte(c.path, '/')+1:]
		if strings.Contains(base, ".") && strings.Contains(request, base) {
			all[i].score += 2*s.weigh(c.path) + 1
		} else if c.score > 0 {
			all[i].score += s.weigh(c.path) / 2
		}
	}
}

// addStructure favours code whose names match, and code that matching tests and callers lead to.
// A change is seldom made in the test or the prose that describes it best.
func (s *search) addStructure(q *graph.Query, ranked []candidate) {
	const followed, nameEffect, callEffect, aside = 10, 0.5, 0.2, 0.5
	called := map[string]float64{}
	for i, c := range ranked {
		f, bestName := q.File(c.path), 0.0
		var bestNode graph.Node
		for _, n := range q.Nodes(f) {
			if weight := s.weigh(n.Def().Name); weight > bestName {
				bestName, bestNode = weight, n
			}
		}
		if bestName > 0 && i < followed {
			for _, callee := range q.Callees(bestNode) {
				if path := callee.File().Path; path != c.path && !callee.Guess {
					called[path] = max(called[path], callEffect*c.score)
				}
			}
		}
		if ranked[i].score += nameEffect * bestName; files.IsTest(c.path) || isProse(c.path) {
			ranked[i].score *= aside
		}
	}
	for i, c := range ranked {
		ranked[i].score += called[c.path]
	}
}

func isProse(path string) bool {
	return slices.ContainsFunc([]string{".md", ".txt", ".rst", ".html", ".adoc"}, func(ending string) bool { return strings.HasSuffix(path, ending) })
}
