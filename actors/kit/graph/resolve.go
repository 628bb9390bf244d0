package graph

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxDepth ends a chase through types or imports that refer to each other.
const maxDepth = 48

// Query asks one graph, and keeps what it has decoded and worked out. It is for one goroutine.
type Query struct {
	*Graph
	units   map[*File]*unit
	methods map[module][]Node
	depth   int
}

// unit is a decoded file.
type unit struct {
	*File
	Outline
	values map[Expr]value
}

// Node is a definition in a file.
type Node struct {
	unit *unit
	// index is -1 for the code outside any definition.
	index int
}

func (n Node) File() *File { return n.unit.File }

func (n Node) Def() Def {
	if n.index < 0 {
		return Def{Name: path.Base(n.unit.Path), Kind: WholeFile, Line: 1, End: n.unit.Lines}
	}
	return n.unit.Defs[n.index]
}

func (g *Graph) Query() *Query {
	g.link.Do(g.findModules)
	return &Query{Graph: g, units: map[*File]*unit{}, methods: map[module][]Node{}}
}

func (q *Query) unit(f *File) *unit {
	if q.units[f] == nil {
		q.units[f] = &unit{f, f.Outline(), map[Expr]value{}}
	}
	return q.units[f]
}

// value is what an Expr comes to. The zero value is unknown.
type value struct {
	// nodes are several where a name is overloaded, or defined for each platform.
	nodes  []Node
	module module
	// wraps has a step for each container or function around it, the outermost last.
	wraps   string
	foreign bool
	// missing marks a name that a module of ours does not have.
	missing bool
	// unbound marks a name that nothing in reach defines, though the language may have it built in.
	// lost marks a module of ours that is not there, all of whose names are unbound.
	unbound, lost bool
}

func (v value) found() bool { return v.nodes != nil || v.module.name != "" }

// used keeps the methods or the fields, where Java or Rust has both under one name.
func (v value) used(called bool) value {
	other := func(n Node) bool { return n.Def().Kind.IsCallable() != called }
	if len(v.nodes) > 1 && (v.nodes[0].unit.Language == Java || v.nodes[0].unit.Language == Rust) {
		if kept := slices.DeleteFunc(slices.Clone(v.nodes), other); len(kept) > 0 {
			v.nodes = kept
		}
	}
	return v
}

func (q *Query) eval(u *unit, e Expr) value {
	v, known := u.values[e]
	if known || q.depth > maxDepth {
		return v
	}
	u.values[e] = value{} // for an expression that needs itself
	q.depth++
	if rest, step := e.split(); step != "" {
		v = q.step(u, q.eval(u, rest).used(step[0] == stepResult), step)
	} else {
		v = q.start(u, e)
	}
	q.depth--
	u.values[e] = v
	return v
}

func (q *Query) start(u *unit, e Expr) value {
	if name, ok := strings.CutPrefix(string(e), "@"); ok {
		m, ok := q.locate(u.File, name)
		return value{module: m, foreign: !ok, lost: !ok && q.owns(u.File, name)}
	} else if e == Unknown || e == Foreign {
		return value{foreign: e == Foreign}
	}
	name := string(e)
	if v, ok := q.inFile(u, name); ok {
		return v
	}
	switch own := u.module(); u.Language {
	case Go, Java:
		if nodes := q.defined(q.siblings(u), "", name); nodes != nil {
			return value{nodes: nodes}
		} else if u.Language == Go {
			return q.goPackage(u, name)
		}
	case Rust:
		if v := q.inModule(own, name); v.found() {
			return v
		}
		if v := q.start(u, InModule(name)); v.found() {
			return v
		}
	}
	return value{foreign: true, unbound: true}
}

// goPackage finds an imported package whose name is not that of its folder.
func (q *Query) goPackage(u *unit, name string) value {
	for _, imported := range u.Imports {
		if v := q.eval(u, imported.Target); slices.ContainsFunc(q.modules[v.module], func(f *File) bool { return f.Package == name }) {
			return v
		}
	}
	return value{missing: true}
}

// inFile looks among a file's definitions and imports.
func (q *Query) inFile(u *unit, name string) (value, bool) {
	if nodes := q.defined([]*File{u.File}, "", name); nodes != nil {
		return value{nodes: nodes}, true
	}
	for _, imported := range u.Imports {
		if imported.Name == name {
			return q.eval(u, imported.Target), true
		}
	}
	for _, imported := range u.Imports {
		if imported.Name == Everything {
			if v := q.eval(u, imported.Target.Member(name)); v.found() {
				return v, true
			}
		}
	}
	return value{}, false
}

// siblings are the files in which a name of u's package, or a method of its type, can be defined.
func (q *Query) siblings(u *unit) []*File {
	if u.Language != Go && u.Language != Java {
		return []*File{u.File}
	}
	return slices.DeleteFunc(slices.Clone(q.modules[u.module()]), func(f *File) bool { return f.Package != u.File.Package })
}

func (q *Query) defined(among []*File, parent, name string) (nodes []Node) {
	key := KeyOf(name)
	for _, f := range among {
		if f.defined.has(key) {
			u := q.unit(f)
			for i := range u.Defs {
				if def := &u.Defs[i]; def.Name == name && def.Parent == parent && def.Kind != Impl {
					nodes = append(nodes, Node{u, i})
				}
			}
		}
	}
	return nodes
}

func (q *Query) inModule(m module, name string) value {
	among := q.modules[m]
	if m.language == Go {
		among = slices.DeleteFunc(slices.Clone(among), func(f *File) bool { return f.Package == "main" || strings.HasSuffix(f.Package, "_test") })
	}
	if nodes := q.defined(among, "", name); nodes != nil {
		return value{nodes: nodes}
	}
	if m.language != Go && m.language != Java {
		for _, f := range among {
			if v, ok := q.inFile(q.unit(f), name); ok && (v.found() || v.foreign) {
				return v
			}
		}
		if inner := (module{m.language, path.Join(m.name, name)}); q.modules[inner] != nil || (m.language == Python && q.hasPythonIn(inner.name)) {
			return value{module: inner}
		}
	}
	return value{missing: true}
}

func (q *Query) step(u *unit, v value, step string) value {
	switch step[0] {
	case stepContainer, stepReturning:
		v.wraps += step
		return v
	case stepGeneric:
		v.foreign = false
		return v
	case stepMember:
		return q.member(v, step[1:])
	case stepSuper:
		if v = q.typeOf(v); v.nodes != nil {
			return q.declared(v.nodes[0], 0)
		}
		return v
	case stepPassed:
		return q.passed(v, step[1:])
	case stepElement:
		return q.unwrap(v, stepContainer)
	}
	n, _ := strconv.Atoi(step[1:])
	switch {
	case v.wraps != "":
	case v.foreign:
		// Without Go's declared types, what a library returns is often what we gave it.
		return value{foreign: u.Language == Go}
	case v.module.language == TypeScript:
		return q.step(u, q.callable(v), step)
	case v.nodes == nil:
		return value{}
	case v.nodes[0].Def().Kind.IsCallable():
		return q.declared(v.nodes[0], n)
	case v.nodes[0].Def().Kind.IsType():
		// A constructor or a conversion, unless it is a type of functions.
		if result := q.unwrap(v, stepReturning); result.found() {
			return result
		}
		return v
	}
	if n > 0 {
		return value{}
	}
	return q.unwrap(v, stepReturning)
}

func (q *Query) passed(called value, at string) value {
	if called.nodes != nil && called.nodes[0].Def().Kind == Class {
		called = q.member(called, "constructor")
	}
	for _, n := range called.nodes {
		for _, c := range n.Def().Callbacks {
			if place(c.Argument, c.Parameter) == at {
				return q.eval(n.unit, c.Type)
			}
		}
	}
	return value{}
}

// callable is what is called when a JavaScript module is.
func (q *Query) callable(v value) value {
	// One module can pass on another as its own, also in a circle.
	for range maxDepth {
		if v.module.language != TypeScript {
			return v
		}
		v = q.inModule(v.module, DefaultExport)
	}
	return value{}
}

func (q *Query) declared(n Node, i int) value {
	if types := n.Def().Types; i < len(types) {
		return q.eval(n.unit, types[i])
	}
	return value{}
}

// typeOf goes from a variable or a field to its type.
func (q *Query) typeOf(v value) value {
	for i := 0; i < maxDepth && v.nodes != nil && v.nodes[0].Def().Kind.IsValue(); i++ {
		wraps := v.wraps
		v = q.declared(v.nodes[0], 0)
		v.wraps += wraps
	}
	return v
}

func (q *Query) unwrap(v value, wrap byte) value {
	v = q.typeOf(v)
	for i := 0; i < maxDepth && v.wraps == "" && v.nodes != nil && v.nodes[0].Def().Kind == Type; i++ {
		v = q.declared(v.nodes[0], 0)
	}
	if rest, ok := strings.CutSuffix(v.wraps, string(wrap)); ok {
		v.wraps = rest
		return v
	}
	return value{foreign: v.foreign}
}

func (q *Query) member(v value, name string) value {
	// An object literal holds its own functions.
	if v.nodes != nil && v.wraps == "" && v.nodes[0].Def().Kind.IsValue() {
		if nodes := q.defined([]*File{v.nodes[0].File()}, v.nodes[0].Def().FullName(), name); nodes != nil {
			return value{nodes: nodes}
		}
	}
	switch v = q.typeOf(v); {
	case v.foreign || v.wraps != "":
		return value{foreign: true, unbound: v.lost}
	case v.module.name != "":
		return q.inModule(v.module, name)
	case v.nodes == nil:
		return value{}
	}
	owner := v.nodes[0]
	nodes, outside := q.inherited(owner, name, map[Node]bool{})
	return value{nodes: nodes, foreign: nodes == nil && outside, unbound: nodes == nil && !outside}
}

// inherited looks in a type and in those that it builds on. outside is true if one of them is foreign.
func (q *Query) inherited(owner Node, name string, seen map[Node]bool) (nodes []Node, outside bool) {
	if seen[owner] {
		return nil, false
	}
	seen[owner] = true
	parent := owner.Def().FullName()
	if nodes = q.defined(q.siblings(owner.unit), parent, name); nodes == nil && owner.unit.Language == Rust {
		// An impl block can be anywhere in the crate.
		nodes = slices.DeleteFunc(q.defined(q.Files, parent, name), func(n Node) bool { return n.unit.Language != Rust })
	}
	if nodes != nil {
		return nodes, false
	}
	for _, base := range q.bases(owner) {
		if outside = outside || base.foreign; base.nodes != nil && base.wraps == "" {
			found, beyond := q.inherited(base.nodes[0], name, seen)
			if outside = outside || beyond; found != nil {
				return found, false
			}
		}
	}
	return nil, outside
}

func (q *Query) bases(n Node) (bases []value) {
	def := n.Def()
	for i := range def.Types {
		bases = append(bases, q.typeOf(q.declared(n, i)))
	}
	if n.unit.Language == Rust && def.Kind.IsType() {
		for _, impl := range q.everywhere(Rust, def.Name, func(k Kind) bool { return k == Impl }) {
			bases = append(bases, q.declared(impl, 0))
		}
	}
	return bases
}

// everywhere finds definitions by their own name alone. An empty family is any.
func (q *Query) everywhere(family Language, name string, wanted func(Kind) bool) (nodes []Node) {
	key := KeyOf(name)
	for _, f := range q.Files {
		if f.defined.has(key) && (family == "" || f.Language.family() == family) {
			u := q.unit(f)
			for i := range u.Defs {
				if u.Defs[i].Name == name && wanted(u.Defs[i].Kind) {
					nodes = append(nodes, Node{u, i})
				}
			}
		}
	}
	return nodes
}
