package ask

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/pathset"
	"bcode/messages"
)

// CallsInto names, for each of the other claims, one call from its files into those of claim. It stops when ctx ends.
func CallsInto(ctx context.Context, q *graph.Query, claim messages.Claim, others []messages.Claim) (warnings []string) {
	for _, other := range others {
		if from, to, found := firstCall(ctx, q, other.Files, claim.Files); found {
			warning := fmt.Sprintf("%s holds %s (scope %q), where line %d calls %s in %s", other.Agent, from.Path, other.Scope, to.Line, to.Def().FullName(), to.File().Path)
			if to.Guess {
				warning += " (a guess by name)"
			}
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func firstCall(ctx context.Context, q *graph.Query, from, into []string) (caller *graph.File, call graph.Edge, found bool) {
	for _, f := range covered(q.Graph, from) {
		if ctx.Err() != nil || f.Language == "" {
			continue
		}
		top, _ := q.At(f.Path, 0)
		for _, n := range append(q.Nodes(f), top) {
			for _, e := range q.Callees(n) {
				if (!found || !e.Guess) && pathset.Covers(into, e.File().Path) {
					if caller, call, found = f, e, true; !e.Guess {
						return caller, call, true
					}
				}
			}
		}
	}
	return caller, call, found
}

// covered returns a claim's files in their order. It looks only at those that start as an entry does.
func covered(g *graph.Graph, entries []string) (files []*graph.File) {
	for _, entry := range entries {
		start := entry[:strings.IndexAny(entry+"*", `*?[{\`)]
		for _, f := range g.Under(strings.TrimSuffix(start, "/")) {
			if pathset.Covers([]string{entry}, f.Path) {
				files = append(files, f)
			}
		}
	}
	slices.SortFunc(files, func(a, b *graph.File) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(files)
}
