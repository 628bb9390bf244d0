package ask

import (
	"cmp"
	"slices"

	"bcode/actors/kit/graph"
	"bcode/messages"
)

const defaultDepth = 2

// Trace gives each subject, then its callers and callees, the nearest first.
func Trace(checkouts []Checkout, query messages.CodeQuery) (messages.CodeAnswer, error) {
	subjects, a, err := Subjects(checkouts, query.Name)
	var walks []*walk
	for _, s := range subjects {
		symbol := s.Symbol()
		symbol.Relation = messages.Subject
		a.Symbols = append(a.Symbols, symbol)
		walks = append(walks, newWalk(s.In, messages.Callee, s.Node), newWalk(s.In, messages.Caller, s.Node))
	}
	a.Symbols = follow(a.Symbols, walks, query)
	return a, err
}

// walk goes one way through the calls, a level at a time.
type walk struct {
	in       Checkout
	relation messages.Relation
	seen     map[graph.Node]bool
	level    []graph.Edge
}

func newWalk(in Checkout, relation messages.Relation, from ...graph.Node) *walk {
	w := &walk{in: in, relation: relation, seen: map[graph.Node]bool{}}
	for _, n := range from {
		w.seen[n], w.level = true, append(w.level, graph.Edge{Node: n})
	}
	return w
}

// follow adds to found, and stops once it is past the query's limit.
func follow(found []messages.Symbol, walks []*walk, query messages.CodeQuery) []messages.Symbol {
	for depth := 1; depth <= cmp.Or(query.Depth, defaultDepth); depth++ {
		for _, w := range walks {
			level := w.level
			w.level = nil
			for _, from := range level {
				if query.Limit > 0 && len(found) > query.Limit {
					return found
				}
				found = append(found, w.step(from, depth)...)
			}
		}
	}
	return found
}

func (w *walk) step(from graph.Edge, depth int) (found []messages.Symbol) {
	next := w.in.Callers
	if w.relation == messages.Callee {
		next = w.in.Callees
	}
	for _, e := range slices.DeleteFunc(next(from.Node), func(e graph.Edge) bool { return w.seen[e.Node] }) {
		// What is reached through a guess is one too.
		e.Guess, w.seen[e.Node] = e.Guess || from.Guess, true
		symbol := e.Symbol(w.in.Repo)
		symbol.Relation, symbol.Depth, symbol.Via, symbol.CallLine, symbol.Guess = w.relation, depth, from.Def().FullName(), e.Line, e.Guess
		found, w.level = append(found, symbol), append(w.level, e)
	}
	return found
}
