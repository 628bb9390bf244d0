package graph

import (
	"go/token"
	"slices"
	"strings"
)

// Edge leads to the other end of a use. Line is the use's.
type Edge struct {
	Node
	Line  int
	Call  bool
	Guess bool
}

// everyday are methods of the languages' own types, which a name alone must not be taken for ours.
const everyday = ` add append apply bind call catch clear clone close concat contains copy count decode delete encode entries equals extend filter find
 flush forEach format from get has includes index insert into is_empty items iter join keys len length lower map match new next on once pop push put read
 remove replace set size slice sort split strip test then toString update values write Error String Len `

// targets returns what a use refers to.
func (q *Query) targets(u *unit, use Use) (nodes []Node, guess bool) {
	const mostGuesses = 3
	v := q.eval(u, use.Expr).used(use.Call)
	if use.Call {
		v = q.callable(v)
	}
	name := use.Expr.Name()
	if v.found() || v.foreign || v.missing || !use.Call || name == string(use.Expr) || strings.Contains(everyday, " "+name+" ") {
		return v.nodes, false
	}
	key := module{u.Language.family(), name}
	if _, known := q.methods[key]; !known {
		q.methods[key] = q.everywhere(key.language, name, func(k Kind) bool { return k == Method })
	}
	nodes = slices.DeleteFunc(slices.Clone(q.methods[key]), func(n Node) bool { return n.isPrivate() && n.unit.module() != u.module() })
	if len(nodes) > mostGuesses {
		return nil, false
	}
	return nodes, true
}

// isPrivate is true of what only its own Go package can use. A test's method can be reached through an interface.
func (n Node) isPrivate() bool {
	def := n.Def()
	return n.unit.Language == Go && (!token.IsExported(def.Name) || (def.Kind != Method && strings.HasSuffix(n.unit.Path, "_test.go")))
}

// aliases adds to names the others that a file's imports give them.
func (u *unit) aliases(names []string) []string {
	for _, imported := range u.Imports {
		isDefault := u.Language.family() == TypeScript && imported.Target.Name() == "" && slices.Contains(names, DefaultExport)
		if (isDefault || slices.Contains(names, imported.Target.Name())) && !slices.Contains(names, imported.Name) {
			names = append(slices.Clip(names), imported.Name)
		}
	}
	return names
}

// namesOf gives each name that a definition goes by, since a module can pass it on under another.
func (q *Query) namesOf(target Node) (names []string, keys []Key) {
	const mostNames = 32
	names, family := target.unit.aliases([]string{target.Def().Name}), target.unit.Language.family()
	for i := 0; i < len(names); i++ {
		keys = append(keys, KeyOf(names[i]))
		for _, f := range q.Files {
			if family == Go || family == Java || f.Language.family() != family || !f.used.has(keys[i]) {
				continue
			}
			u := q.unit(f)
			for _, imported := range u.Imports {
				isNew := imported.Target.Name() == names[i] && len(names) < mostNames && !slices.Contains(names, imported.Name)
				if isNew && slices.Contains(q.eval(u, imported.Target).nodes, target) {
					names = append(names, imported.Name)
				}
			}
		}
	}
	return names, keys
}

// References returns each use of a definition, by the definition that it is in.
func (q *Query) References(target Node) (edges []Edge) {
	if target.index < 0 {
		return nil
	}
	names, keys := q.namesOf(target)
	// A required module is called by whatever name its user gave it.
	anywhere := slices.Contains(names, DefaultExport)
	among, family := q.Files, target.unit.Language.family()
	if target.isPrivate() {
		among = q.modules[target.unit.module()]
	}
	for _, f := range among {
		if f.Language.family() != family || (!anywhere && !slices.ContainsFunc(keys, f.used.has)) {
			continue
		}
		u := q.unit(f)
		local := u.aliases(names)
		for _, use := range u.Uses {
			if !slices.ContainsFunc(local, func(name string) bool { return strings.HasSuffix(string(use.Expr), name) && use.Expr.Name() == name }) {
				continue
			}
			nodes, guess := q.targets(u, use)
			direct := slices.Contains(nodes, target)
			if direct || (!guess && nodes != nil && q.overrides(target, nodes[0])) {
				edges = append(edges, Edge{Node{u, use.From}, use.Line, use.Call, guess || !direct})
			}
		}
	}
	return edges
}

// Callers includes those that pass a function on as a value, and for a constructor, those that call its class.
func (q *Query) Callers(target Node) []Edge {
	edges := q.References(target)
	if owner, ok := q.owner(target); ok && slices.Contains([]string{"__init__", "constructor", owner.Def().Name}, target.Def().Name) && target.unit.Language != Go {
		edges = append(edges, slices.DeleteFunc(q.References(owner), func(e Edge) bool { return !e.Call })...)
	}
	return distinct(edges)
}

// Callees returns the functions that a definition uses, and the classes that it makes.
func (q *Query) Callees(from Node) (edges []Edge) {
	for _, use := range from.unit.Uses {
		if use.From != from.index {
			continue
		}
		nodes, guess := q.targets(from.unit, use)
		for _, n := range nodes {
			if kind := n.Def().Kind; kind.IsCallable() || (use.Call && kind == Class) {
				edges = append(edges, Edge{n, use.Line, use.Call, guess})
			}
		}
	}
	return distinct(edges)
}

// distinct keeps one edge to each node: a certain one if there is any, and then a call.
func distinct(edges []Edge) (kept []Edge) {
	at := map[Node]int{}
	for _, e := range edges {
		if i, seen := at[e.Node]; !seen {
			at[e.Node], kept = len(kept), append(kept, e)
		} else if 2*bit(!e.Guess)+bit(e.Call) > 2*bit(!kept[i].Guess)+bit(kept[i].Call) {
			kept[i] = e
		}
	}
	return kept
}

func (q *Query) owner(n Node) (Node, bool) {
	if def := n.Def(); def.Kind == Method {
		if v := q.eval(n.unit, Named(def.Parent)); v.nodes != nil {
			return v.nodes[0], true
		}
	}
	return Node{}, false
}

// overrides reports whether a call of the method general may run the method special.
func (q *Query) overrides(special, general Node) bool {
	upper, ok := q.owner(general)
	if !ok || special.Def().Shape != general.Def().Shape || (general.unit.Language == Go && upper.Def().Kind != Interface) {
		return false
	}
	lower, ok := q.owner(special)
	return ok && q.implements(lower, upper)
}

// implements goes by the names and shapes of methods in Go, and elsewhere by what is declared.
func (q *Query) implements(lower, upper Node) bool {
	if lower == upper {
		return false
	} else if upper.unit.Language != Go {
		return slices.Contains(q.ancestors(lower), upper)
	}
	needed := q.methodsOf(upper)
	return needed != nil && lower.Def().Kind != Interface && !slices.ContainsFunc(needed, func(method Def) bool {
		nodes, outside := q.inherited(lower, method.Name, map[Node]bool{})
		if nodes == nil {
			// An embedded foreign type may have it.
			return !outside || lower.Def().Kind != Struct
		}
		return nodes[0].Def().Kind != Method || nodes[0].Def().Shape != method.Shape
	})
}

// ancestors starts with the type itself.
func (q *Query) ancestors(n Node) []Node {
	all := []Node{n}
	for i := 0; i < len(all); i++ {
		for _, base := range q.bases(all[i]) {
			if base.nodes != nil && base.wraps == "" && !slices.Contains(all, base.nodes[0]) {
				all = append(all, base.nodes[0])
			}
		}
	}
	return all
}

func (q *Query) methodsOf(goInterface Node) (methods []Def) {
	for _, n := range q.ancestors(goInterface) {
		for _, def := range n.unit.Defs {
			if n.Def().Kind == Interface && def.Kind == Method && def.Parent == n.Def().Name {
				methods = append(methods, def)
			}
		}
	}
	return methods
}

// Implementations returns the types that implement or extend a type, or the methods that override a method.
func (q *Query) Implementations(of Node) (edges []Edge) {
	def, family := of.Def(), of.unit.Language.family()
	var nodes []Node
	switch {
	case def.Kind == Method:
		nodes = slices.DeleteFunc(q.everywhere(family, def.Name, Kind.IsCallable), func(n Node) bool { return !q.overrides(n, of) })
	case family == Go:
		if needed := q.methodsOf(of); needed != nil {
			for _, method := range q.everywhere(Go, needed[0].Name, Kind.IsCallable) {
				if owner, ok := q.owner(method); ok && q.implements(owner, of) {
					nodes = append(nodes, owner)
				}
			}
		}
	default:
		nodes = q.descendants(of)
	}
	for _, n := range nodes {
		edges = append(edges, Edge{Node: n, Line: n.Def().Line, Guess: family == Go})
	}
	return distinct(edges)
}

func (q *Query) descendants(of Node) []Node {
	all := []Node{of}
	for i := 0; i < len(all); i++ {
		key := KeyOf(all[i].Def().Name)
		for _, f := range q.Files {
			if !f.used.has(key) {
				continue
			}
			for d, def := range q.unit(f).Defs {
				n := Node{q.unit(f), d}
				if (def.Kind == Impl || (def.Kind.IsType() && f.Language != Rust)) && !slices.Contains(all, n) && q.implements(n, all[i]) {
					all = append(all, n)
				}
			}
		}
	}
	return all[1:]
}

// Dangling returns the uses of a name that the package or module which they ask does not have.
// Of a name that is known to have been defined, it returns every use that now finds nothing.
func (q *Query) Dangling(name string, wasDefined bool) (edges []Edge) {
	key := KeyOf(name)
	for _, f := range q.Files {
		if f.used.has(key) {
			u := q.unit(f)
			for _, use := range u.Uses {
				if use.Expr.Name() != name {
					continue
				} else if v := q.eval(u, use.Expr); v.missing || (wasDefined && v.unbound) {
					edges = append(edges, Edge{Node{u, use.From}, use.Line, use.Call, true})
				}
			}
		}
	}
	return distinct(edges)
}
