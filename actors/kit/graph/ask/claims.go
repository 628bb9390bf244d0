package ask

import (
	"context"
	"fmt"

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
	for _, f := range q.Files {
		if ctx.Err() != nil || f.Language == "" || !pathset.Covers(from, f.Path) {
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
