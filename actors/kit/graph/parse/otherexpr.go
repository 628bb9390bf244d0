package parse

import (
	"cmp"
	"strings"

	"bcode/actors/kit/graph"
)

// expr walks any node, records its uses, and returns what it stands for.
func (w *walker) expr(n *node) graph.Expr { return w.operand(n, false) }

func (w *walker) operand(n *node, called bool) graph.Expr {
	if n == nil {
		return graph.Unknown
	} else if kind := definitionKind(n); kind != "" {
		return w.definition(n.Child("name"), n, kind)
	}
	switch n.Kind {
	case "identifier", "type_identifier", "shorthand_property_identifier", "this", "self", "super", "crate":
		return w.name(n, called)
	case "attribute", "member_expression", "field_expression", "field_access":
		return w.member(w.expr(n.Child("object", "value")), n.Child("attribute", "property", "field"), called)
	case "scoped_identifier", "scoped_type_identifier", "nested_type_identifier", "method_reference":
		if len(n.Children) > 1 {
			return w.member(w.expr(n.First()), n.Children[len(n.Children)-1], called)
		}
	case "call", "call_expression", "new_expression", "object_creation_expression", "method_invocation", "macro_invocation",
		"jsx_opening_element", "jsx_self_closing_element", "struct_expression":
		return w.call(n)
	case "generic_function", "generic_type":
		return w.operand(n.First(), called)
	case "await", "await_expression", "parenthesized_expression", "non_null_expression", "try_expression", "reference_expression", "satisfies_expression":
		if len(n.Children) > 0 {
			return w.operand(n.Children[len(n.Children)-1], called)
		}
	case "as_expression", "cast_expression":
		if len(n.Children) == 2 {
			if declared := n.Child("type"); declared != nil {
				w.expr(n.Child("value"))
				return w.typeOf(declared)
			}
			w.expr(n.First())
			return w.typeOf(n.Children[1])
		}
	case "subscript", "subscript_expression", "index_expression", "array_access":
		if len(n.Children) > 0 {
			w.all(n.Children[1:])
			return w.expr(n.First()).Element()
		}
	case "string", "template_string", "string_literal", "integer", "number", "float", "true", "false", "dictionary", "regex":
		w.all(n.Children)
		return graph.Foreign
	case "keyword_argument":
		return w.expr(n.Child("value"))
	case "jsx_closing_element", "attribute_item", "inner_attribute_item", "mod_item":
		return graph.Unknown
	}
	if isLambda(n) {
		return w.function(n, false, nil).Returning()
	} else if !w.imports(n) && !w.statement(n) {
		w.all(n.Children)
	}
	return graph.Unknown
}

// statement takes the nodes that bind names or end their scope.
func (w *walker) statement(n *node) bool {
	switch n.Kind {
	case "impl_item":
		w.impl(n)
	case "assignment", "variable_declarator", "let_declaration", "let_condition", "const_item", "static_item",
		"public_field_definition", "property_signature", "resource", "enum_constant", "enum_variant":
		w.binding(n, n.Child("type"))
	case "field_declaration", "local_variable_declaration", "constant_declaration":
		if n.Child("declarator") == nil {
			w.binding(n, n.Child("type"))
		}
		for _, child := range n.Children {
			if child.Field == "declarator" {
				w.binding(child, n.Child("type"))
			}
		}
	case "assignment_expression":
		return w.assignment(n)
	case "pair":
		if !isLambda(n.Child("value")) || !w.inType {
			return false
		}
		w.definition(n.Child("key"), n.Child("value"), graph.Function)
	case "for_statement", "for_in_statement", "for_expression", "enhanced_for_statement", "for_in_clause":
		if name := n.Child("left", "pattern", "name"); name != nil {
			value := w.expr(n.Child("right", "value")).Element()
			if declared := n.Child("type"); declared != nil && declared.Text != "var" {
				value = w.typeOf(declared)
			}
			w.pattern(name, value)
			w.expr(n.Child("body"))
			w.expr(n.Child("alternative"))
		} else {
			w.all(n.Children)
		}
	case "list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression":
		defer w.scope()()
		if len(n.Children) > 0 {
			w.all(n.Children[1:])
			w.expr(n.First())
		}
	case "as_pattern":
		w.pattern(n.Child("alias"), w.expr(n.First()))
	case "token_tree":
		w.tokens(n)
	case "statement_block", "block":
		if w.language != graph.Python {
			defer w.scope()()
		}
		w.all(n.Children)
	default:
		return false
	}
	return true
}

// tokens finds paths and calls in a macro's arguments, which Rust leaves unparsed.
func (w *walker) tokens(n *node) {
	gap := func(i int) string {
		before, after := n.Children[i-1], n.Children[i]
		return strings.TrimSpace(n.Text[before.Offset+len(before.Text)-n.Offset : after.Offset-n.Offset])
	}
	value := graph.Unknown
	for i, token := range n.Children {
		called := i+1 < len(n.Children) && strings.HasPrefix(n.Children[i+1].Text, "(") && strings.Trim(gap(i+1), "!") == ""
		switch {
		case token.Kind == "token_tree":
			w.tokens(token)
			value = value.Result(0)
		case i > 0 && token.Kind == "identifier" && in(". ?. ::", gap(i)):
			value = w.member(value, token, called)
		default:
			value = w.operand(token, called)
		}
	}
}

// assignment takes the ways in which JavaScript defines things without a declaration.
func (w *walker) assignment(n *node) bool {
	left, right := n.Child("left"), n.Child("right")
	object, property := left.Child("object").String(), left.Child("property")
	switch class, isPrototype := strings.CutSuffix(object, ".prototype"); {
	case right == nil:
		return false
	case left.String() == "module.exports":
		w.exportDefault(right)
	case property == nil:
		return false
	case object == "this" && w.class != "":
		w.binding(n, nil)
	case in("exports module.exports", object) && isLambda(right):
		w.definition(property, right, graph.Function)
	case in("exports module.exports", object):
		w.importAs(property.Text, w.expr(right))
	case isLambda(right) && !w.inBody && (isPrototype || left.Child("object").Kind == "identifier"):
		defer w.enter(w.from, plainName(class), true)()
		w.definition(property, right, graph.Function)
	default:
		return false
	}
	return true
}

func (w *walker) name(n *node, called bool) graph.Expr {
	l, isLocal := w.lookup(n.Text)
	switch {
	case isLocal && !l.defined:
		// A name taken out of an object still means that member.
		if called && l.value.Name() == n.Text {
			w.use(l.value, n.Line, true)
		}
		return l.value
	case isLocal:
		w.use(l.value, n.Line, called)
		return l.value
	case w.language == graph.Rust && in("crate super", n.Text):
		return w.rustPath(n)
	case in("this self Self super", n.Text) && w.class == "":
		return graph.Unknown
	case n.Text == "super":
		return graph.Named(w.class).Super()
	case in("this self Self", n.Text):
		return graph.Named(w.class)
	}
	name := graph.Expr(plainName(n.Text))
	w.use(name, n.Line, called)
	return name
}

func (w *walker) member(of graph.Expr, name *node, called bool) graph.Expr {
	if name == nil {
		return graph.Unknown
	}
	member := of.Member(plainName(name.Text))
	w.use(member, name.Line, called)
	return member
}

func (w *walker) call(n *node) graph.Expr {
	function, object := n.Child("function", "constructor", "type", "name", "macro"), n.Child("object")
	var called graph.Expr
	switch _, isLocal := w.lookup(function.String()); {
	case in("require import", function.String()) && n.Child("arguments").First() != nil:
		return w.jsModule(n.Child("arguments").First())
	case object != nil:
		called = w.member(w.expr(object), function, true)
	case n.Kind == "method_invocation" && !isLocal && w.class != "":
		// It is inherited, or else imported.
		w.member(graph.Named(w.class), function, true)
		called = w.operand(function, true)
	default:
		called = w.operand(function, true)
	}
	for _, child := range n.Children {
		if child.Kind == "arguments" && w.language == graph.TypeScript {
			w.arguments(child, called)
		} else if child != function && child != object {
			w.expr(child)
		}
	}
	// Rust's wrappers are seen through, as they are in types.
	if name := called.Name(); w.language == graph.Rust && in("unwrap expect clone as_ref as_mut borrow borrow_mut lock iter iter_mut into_iter", name) {
		return cmp.Or(graph.Expr(strings.TrimSuffix(string(called), "|."+name)), graph.Unknown)
	}
	return called.Result(0)
}

func (w *walker) arguments(list *node, called graph.Expr) {
	for i, argument := range list.Children {
		if isLambda(argument) {
			w.function(argument, false, func(parameter int) graph.Expr { return called.Passed(i, parameter) })
		} else {
			w.expr(argument)
		}
	}
}

// typeOf is expr for a type, which sees through what only wraps one.
func (w *walker) typeOf(n *node) graph.Expr {
	if n == nil {
		return graph.Unknown
	}
	switch n.Kind {
	case "type", "type_annotation", "parenthesized_type", "readonly_type", "constraint":
		return w.typeOf(n.First())
	case "reference_type", "pointer_type", "dynamic_type", "abstract_type":
		return w.typeOf(n.Child("type", "trait"))
	case "array_type":
		return w.typeOf(n.First()).Container()
	case "union_type", "binary_operator":
		first := graph.Unknown
		for _, child := range n.Children {
			if t := w.typeOf(child); first == graph.Unknown || first == graph.Foreign {
				first = t
			}
		}
		return first
	case "string":
		// Python's forward reference.
		if name := strings.Trim(n.Text, `"'`); name != "" && !strings.ContainsAny(name, "[| \n") {
			return graph.Named(name)
		}
		return graph.Unknown
	case "this_type":
		return cmp.Or(graph.Named(w.class), graph.Unknown)
	case "predefined_type", "primitive_type", "integral_type", "void_type", "literal_type", "none":
		if !in("any unknown object", n.Text) {
			return graph.Foreign
		}
		return graph.Unknown
	case "function_type":
		return w.function(n, false, nil).Returning()
	case "object_type":
		defer w.scope()()
		inType, inBody := w.inType, w.inBody
		w.inType, w.inBody = false, true
		w.all(n.Children)
		w.inType, w.inBody = inType, inBody
		return graph.Unknown
	case "generic_type", "subscript":
		return w.generic(n)
	}
	if t := w.expr(n); !in("Any object Object", t.Name()) {
		return t
	}
	return graph.Unknown
}

func (w *walker) generic(n *node) graph.Expr {
	base := w.expr(n.First())
	var arguments []graph.Expr
	for _, child := range n.Children[min(1, len(n.Children)):] {
		list := []*node{child}
		if in("type_arguments type_parameter", child.Kind) {
			list = child.Children
		}
		for _, argument := range list {
			if argument.Kind != "lifetime" {
				arguments = append(arguments, w.typeOf(argument))
			}
		}
	}
	switch name := base.Name(); {
	case arguments == nil:
	case in("Optional Union Type type ClassVar Final Promise Readonly Partial Option Result Box Rc Arc Mutex RwLock RefCell", name) && w.language != graph.Java:
		return arguments[0]
	case in("list List set Set Sequence Iterable Iterator Collection dict Dict Mapping Array ReadonlyArray Record Vec VecDeque", name):
		return arguments[len(arguments)-1].Container()
	}
	return base
}
