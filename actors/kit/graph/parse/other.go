package parse

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/parse/treesitter"
)

type node = treesitter.Node

// walker reads Python, JavaScript, TypeScript, Rust and Java. Their grammars name most
// things apart and give like things like fields, so one set of rules serves them all.
type walker struct {
	builder
	path     string
	language graph.Language
	// parent is the full name of what holds the next definition, and class that of the type around it.
	parent, class string
	// inType is true directly inside a type, and inBody anywhere inside a function.
	inType, inBody bool
	// assigned holds the full names of variables and fields, which are defined by their first assignment.
	assigned map[string]int
}

func otherFile(name string, language graph.Language, text []byte) graph.Outline {
	grammar := treesitter.TSX
	switch {
	case language == graph.Python:
		grammar = treesitter.Python
	case language == graph.Rust:
		grammar = treesitter.Rust
	case language == graph.Java:
		grammar = treesitter.Java
	case language == graph.TypeScript && path.Ext(name) != ".tsx":
		grammar = treesitter.TypeScript
	}
	root, broken := treesitter.Parse(grammar, text)
	w := &walker{builder: builder{graph.Outline{Broken: broken}, -1, nil}, path: name, language: language, assigned: map[string]int{}}
	w.all(root.All())
	return w.Outline
}

// definitionKind is empty for a node that defines nothing.
func definitionKind(n *node) graph.Kind {
	switch n.Kind {
	case "function_definition", "function_declaration", "generator_function_declaration", "function_item", "function_signature_item", "function_signature",
		"macro_definition",
		"method_definition", "method_signature", "abstract_method_signature", "method_declaration", "constructor_declaration":
		return graph.Function
	case "class_definition", "class_declaration", "abstract_class_declaration", "record_declaration":
		return graph.Class
	case "struct_item", "union_item":
		return graph.Struct
	case "interface_declaration", "trait_item", "annotation_type_declaration":
		return graph.Interface
	case "enum_declaration", "enum_item":
		return graph.Enum
	case "type_alias_declaration", "type_item":
		return graph.Type
	case "mod_item", "internal_module":
		// `mod name;` only points at a file.
		if n.Child("body") != nil {
			return graph.Module
		}
	}
	return ""
}

func isLambda(n *node) bool {
	return n != nil && in("arrow_function function_expression generator_function lambda lambda_expression closure_expression", n.Kind)
}

func (w *walker) all(nodes []*node) {
	// A nested definition can be used ahead of its place, and Java's members go by their bare names.
	if w.parent != "" && (!w.inType || w.language == graph.Java) {
		for _, n := range nodes {
			if n.Kind == "decorated_definition" {
				n = cmp.Or(n.Child("definition"), n)
			}
			if n.Kind == "field_declaration" {
				w.hoist(n.Child("declarator").Child("name"))
			} else if definitionKind(n) != "" && n.Kind != "constructor_declaration" {
				w.hoist(n.Child("name"))
			}
		}
	}
	for _, n := range nodes {
		w.expr(n)
	}
}

func (w *walker) hoist(name *node) {
	if name != nil {
		w.locals = append(w.locals, local{name.Text, graph.Named(w.parent).Member(plainName(name.Text)), true})
	}
}

func (w *walker) declare(name *node, kind graph.Kind, parent string, whole *node) int {
	return w.define(graph.Def{
		Name: plainName(name.Text), Kind: kind, Parent: parent, Line: name.Line, Column: name.Column, End: max(name.Line, whole.End), Above: max(0, name.Line-whole.Top),
	})
}

// plainName keeps a quoted or computed name from being read as steps.
func plainName(text string) string {
	const longest = 200
	text = strings.TrimPrefix(strings.Trim(text, `"'`), "r#")
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("|.\n", r) {
			return '_'
		}
		return r
	}, text[:min(len(text), longest)])
}

// enter returns what leaves the definition again.
func (w *walker) enter(def int, fullName string, isType bool) func() {
	end, parent, class, inType, inBody := w.scope(), w.parent, w.class, w.inType, w.inBody
	if w.from, w.parent, w.inType = def, fullName, isType; isType {
		w.class = fullName
	}
	return func() {
		end()
		w.parent, w.class, w.inType, w.inBody = parent, class, inType, inBody
	}
}

// definition takes its name apart from its body, as `const f = () => {}` has them.
func (w *walker) definition(name, n *node, kind graph.Kind) graph.Expr {
	if name == nil {
		w.all(n.All())
		return graph.Unknown
	}
	if kind == graph.Function && w.inType {
		kind = graph.Method
	}
	// TypeScript's overloads, and a getter with its setter, are one definition.
	def := len(w.Defs) - 1
	if w.language == graph.TypeScript && kind.IsCallable() && def >= 0 && w.Defs[def].Name == name.Text && w.Defs[def].Parent == w.parent && w.Defs[def].Kind == kind {
		w.Defs[def].End = n.End
	} else {
		def = w.declare(name, kind, w.parent, n)
	}
	fullName := w.Defs[def].FullName()
	defer w.enter(def, fullName, kind.IsType())()
	var types []graph.Expr
	if kind.IsCallable() {
		types = append(w.Defs[def].Types, w.function(n, kind == graph.Method, nil))[:1]
		w.Defs[def].Callbacks = append(w.Defs[def].Callbacks, w.callbacks(n)...)
	} else {
		w.typeParameters(n)
		for _, child := range n.Children {
			if in("superclasses superclass interfaces bounds value type", child.Field) || in("class_heritage extends_type_clause extends_interfaces", child.Kind) {
				types = append(types, w.bases(child)...)
			}
		}
		w.Defs[def].Types = types
		w.parameters(n.Child("parameters"), false, nil)
		w.all(n.Child("body").All())
	}
	w.Defs[def].Types = types
	return graph.Named(fullName)
}

func (w *walker) bases(n *node) (types []graph.Expr) {
	if n.Kind == "object_type" {
		w.all(n.Children)
		return nil
	} else if !in("argument_list superclass super_interfaces type_list trait_bounds class_heritage extends_clause implements_clause extends_type_clause extends_interfaces intersection_type", n.Kind) {
		if n.Kind == "subscript" {
			n = n.First()
		}
		return []graph.Expr{w.typeOf(n)}
	}
	for _, child := range n.Children {
		if !in("keyword_argument type_arguments", child.Kind) {
			types = append(types, w.bases(child)...)
		}
	}
	return types
}

// impl puts Rust's methods under their type.
func (w *walker) impl(n *node) {
	name := n.Child("type")
	for name.Child("type", "name") != nil {
		name = name.Child("type", "name")
	}
	if name == nil {
		return
	}
	from, fullName := w.from, strings.TrimPrefix(w.parent+"."+plainName(name.Text), ".")
	if trait := n.Child("trait"); trait != nil {
		types := []graph.Expr{w.typeOf(trait)}
		from = w.declare(name, graph.Impl, w.parent, n)
		w.Defs[from].Types = types
	}
	defer w.enter(from, fullName, true)()
	w.typeParameters(n)
	w.all(n.Child("body").All())
}

func (w *walker) typeParameters(n *node) {
	for _, parameter := range n.Child("type_parameters").All() {
		bound := w.typeOf(parameter.Child("constraint", "bounds").First())
		w.bind(cmp.Or(parameter.Child("name"), parameter.First(), parameter).Text, bound)
	}
}

// callbacks reads TypeScript's parameters of function type.
func (w *walker) callbacks(function *node) (callbacks []graph.Callback) {
	uses := len(w.Uses)
	defer func() { w.Uses = w.Uses[:uses] }()
	given := func(n *node) []*node {
		return slices.DeleteFunc(slices.Clone(n.Child("parameters").All()), func(p *node) bool { return p.Child("pattern").String() == "this" })
	}
	for argument, p := range given(function) {
		if declared := p.Child("type").First(); declared != nil && declared.Kind == "function_type" {
			for parameter, inner := range given(declared) {
				callbacks = append(callbacks, graph.Callback{Argument: argument, Parameter: parameter, Type: w.typeOf(inner.Child("type"))})
			}
		}
	}
	return callbacks
}

// function returns its result. passed, if not nil, gives the parameters that have no declared type.
func (w *walker) function(n *node, isMethod bool, passed func(parameter int) graph.Expr) graph.Expr {
	inType, inBody := w.inType, w.inBody
	end := w.scope()
	defer func() { end(); w.inType, w.inBody = inType, inBody }()
	w.inType, w.inBody = false, true
	w.typeParameters(n)
	w.parameters(n.Child("parameters", "parameter"), isMethod, passed)
	body, result := n.Child("body"), graph.Unknown
	if body != nil && strings.HasSuffix(body.Kind, "block") {
		w.all(body.Children)
		// With no type declared, the last statement is the best sign.
		if last := len(body.Children) - 1; last >= 0 && body.Children[last].Kind == "return_statement" {
			result = w.quietly(body.Children[last].First())
		}
	} else {
		result = w.expr(body)
	}
	if declared := n.Child("return_type", "type"); declared != nil {
		return w.typeOf(declared)
	}
	return result
}

// quietly is expr for a node that has been walked already.
func (w *walker) quietly(n *node) graph.Expr {
	// Walking a function twice would double the work at each level of nesting.
	if n == nil || holdsFunction(n) {
		return graph.Unknown
	}
	uses := len(w.Uses)
	defer func() { w.Uses = w.Uses[:uses] }()
	return w.expr(n)
}

func holdsFunction(n *node) bool {
	return isLambda(n) || definitionKind(n) != "" || slices.ContainsFunc(n.Children, holdsFunction)
}

func (w *walker) parameters(list *node, isMethod bool, passed func(int) graph.Expr) {
	all := list.All()
	if list != nil && list.Kind == "identifier" {
		all = []*node{list}
	}
	for i, p := range all {
		name := cmp.Or(p.Child("pattern", "name"), p)
		if p.Kind == "typed_parameter" {
			name = p.First()
		}
		value := w.expr(p.Child("value"))
		if declared := p.Child("type"); declared != nil {
			value = w.typeOf(declared)
		} else if passed != nil {
			value = passed(i)
		} else if value == graph.Foreign {
			value = graph.Unknown
		}
		if i == 0 && isMethod && w.language == graph.Python && in("self cls", name.String()) {
			value = graph.Named(w.class)
		}
		// TypeScript's constructors and Java's records make fields of parameters.
		if name != nil && (w.inType || (p.First() != nil && p.First().Kind == "accessibility_modifier") || strings.HasPrefix(p.Text, "readonly ")) {
			w.assign(name, graph.Field, w.class, p, value)
		}
		w.pattern(name, value)
	}
}

// pattern binds the names in the left side of a declaration.
func (w *walker) pattern(n *node, value graph.Expr) {
	switch {
	case n == nil || n.Field == "type":
	case n.Kind == "identifier":
		w.bind(n.Text, value)
	case n.Kind == "shorthand_property_identifier_pattern":
		w.bind(n.Text, value.Member(n.Text))
	case in("object_pattern mut_pattern ref_pattern as_pattern_target", n.Kind) || (n.Kind == "tuple_struct_pattern" && in("Some Ok", n.First().String())):
		for _, child := range n.Children {
			w.pattern(child, value)
		}
	default:
		for _, child := range n.Children {
			w.pattern(child, graph.Unknown)
		}
	}
}

// assign defines a variable or a field, or improves on what is known of its type.
func (w *walker) assign(name *node, kind graph.Kind, parent string, whole *node, value graph.Expr) {
	key := parent + "." + name.Text
	def, known := w.assigned[key]
	if !known {
		def = w.declare(name, kind, parent, whole)
		w.assigned[key] = def
	}
	if types := w.Defs[def].Types; types == nil || (value != graph.Unknown && (types[0] == graph.Unknown || types[0] == graph.Foreign)) {
		w.Defs[def].Types = []graph.Expr{value}
	}
}

// binding takes whatever gives a name a value. declared is its type, or nil.
func (w *walker) binding(n, declared *node) {
	name, right := n.Child("name", "left", "pattern", "property"), n.Child("value", "right")
	if name == nil {
		w.all(n.Children)
		return
	}
	bare := strings.HasSuffix(name.Kind, "identifier")
	if bare && ((isLambda(right) && w.language != graph.Java) || (right != nil && right.Kind == "class")) {
		if w.parent != "" && !w.inType {
			w.hoist(name)
		}
		kind := graph.Function
		if right.Kind == "class" {
			kind = graph.Class
		}
		w.definition(name, right, kind)
		return
	}
	if bare && !w.inBody && right != nil && right.Kind == "object" {
		w.assign(name, graph.Variable, w.parent, n, graph.Unknown)
		def := w.assigned[w.parent+"."+name.Text]
		defer w.enter(def, w.Defs[def].FullName(), true)()
		w.all(right.Children)
		return
	}
	value := w.expr(right)
	if declared != nil && declared.Text != "var" {
		value = w.typeOf(declared)
	}
	switch object := name.Child("object"); {
	case strings.HasPrefix(string(value), "@") && !strings.Contains(string(value), "("):
		w.required(name, value)
	case object != nil && w.class != "" && in("self this", object.Text) && name.Child("attribute", "property") != nil:
		w.assign(name.Child("attribute", "property"), graph.Field, w.class, n, value)
	case object != nil || name.Kind == "subscript":
		w.expr(name)
	case w.inType && bare:
		w.assign(name, graph.Field, w.parent, n, value)
	case w.inBody || !bare:
		w.pattern(name, value)
	case n.Kind == "const_item":
		w.assign(name, graph.Constant, w.parent, n, value)
	default:
		w.assign(name, graph.Variable, w.parent, n, value)
	}
}
