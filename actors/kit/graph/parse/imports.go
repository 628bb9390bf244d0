package parse

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/graph"
)

// imports takes the nodes that import or export.
func (w *walker) imports(n *node) bool {
	switch n.Kind {
	case "import_statement", "import_from_statement":
		if w.language == graph.Python {
			w.pythonImport(n)
		} else {
			w.jsImport(n, w.jsModule(n.Child("source")))
		}
	case "export_statement":
		w.jsExport(n)
	case "use_declaration":
		w.rustUse(n.Child("argument"), "")
	case "package_declaration":
		w.Package = n.First().String()
	case "import_declaration":
		w.javaImport(n)
	default:
		return false
	}
	return true
}

func (w *walker) importAs(name string, target graph.Expr) {
	if string(target) != name && target != graph.Unknown {
		w.Imports = append(w.Imports, graph.Import{Name: name, Target: target})
	}
}

func (w *walker) pythonImport(n *node) {
	from := n.Child("module_name")
	for _, child := range n.Children {
		name, alias := cmp.Or(child.Child("name"), child).Text, child.Child("alias").String()
		switch {
		case child == from:
		case child.Kind == "wildcard_import":
			w.importAs(graph.Everything, w.pythonModule(from.String()))
		case from != nil:
			w.importAs(cmp.Or(alias, name), w.pythonModule(from.Text).Member(name))
		case alias != "":
			w.importAs(alias, w.pythonModule(name))
		default:
			top, _, _ := strings.Cut(name, ".")
			w.importAs(top, w.pythonModule(top))
		}
	}
}

func (w *walker) pythonModule(dotted string) graph.Expr {
	rest := strings.TrimLeft(dotted, ".")
	name := strings.ReplaceAll(rest, ".", "/")
	if dots := len(dotted) - len(rest); dots > 0 {
		name = path.Join("/", w.path, strings.Repeat("../", dots), name)
	}
	return graph.InModule(name)
}

func (w *walker) jsModule(source *node) graph.Expr {
	name := strings.Trim(source.String(), "\"'`")
	if strings.HasPrefix(name, ".") {
		if name = path.Join(path.Dir(w.path), name); graph.LanguageOf(name) == "" {
			name += ".ts"
		}
		name = path.Clean(graph.ModulePath(name))
		if name == "/." || name == "/.." {
			name = "/"
		}
	}
	return graph.InModule(name)
}

func (w *walker) jsImport(n *node, module graph.Expr) {
	for _, child := range n.Children {
		switch child.Kind {
		case "identifier":
			w.importAs(child.Text, module.Member(graph.DefaultExport))
		case "namespace_import", "namespace_export":
			w.importAs(child.First().String(), module)
		case "import_require_clause":
			w.importAs(child.First().String(), w.jsModule(child.Child("source")))
		case "import_specifier", "export_specifier":
			name := plainName(child.Child("name").String())
			target := graph.Expr(name)
			if module != "" {
				target = module.Member(name)
			}
			w.importAs(cmp.Or(child.Child("alias").String(), name), target)
		case "import_clause", "named_imports", "export_clause":
			w.jsImport(child, module)
		}
	}
}

func (w *walker) jsExport(n *node) {
	switch source, value := n.Child("source"), n.Child("declaration", "value"); {
	case source != nil && len(n.Children) == 1:
		w.importAs(graph.Everything, w.jsModule(source))
	case source != nil:
		w.jsImport(n, w.jsModule(source))
	case value == nil:
		w.jsImport(n, "")
	case strings.HasPrefix(n.Text, "export default"):
		w.exportDefault(value)
	default:
		w.all(n.Children)
	}
}

func (w *walker) exportDefault(value *node) {
	if name := value.Child("name"); isLambda(value) && name != nil {
		w.importAs(graph.DefaultExport, w.definition(name, value, graph.Function))
	} else if isLambda(value) {
		w.definition(&node{Text: graph.DefaultExport, Line: value.Line, Column: value.Column}, value, graph.Function)
	} else {
		w.importAs(graph.DefaultExport, w.expr(value))
	}
}

// required makes imports of the names that a `require` is given to.
func (w *walker) required(name *node, module graph.Expr) {
	before := len(w.locals)
	w.pattern(name, module)
	for _, l := range w.locals[before:] {
		w.importAs(l.name, l.value)
	}
	w.locals = w.locals[:before]
}

func (w *walker) rustUse(n *node, prefix graph.Expr) {
	if n == nil {
		return
	}
	under := func(n *node) graph.Expr {
		if prefix == "" || n == nil {
			return cmp.Or(prefix, w.rustPath(n))
		}
		full := prefix
		for part := range strings.SplitSeq(n.Text, "::") {
			if part != "self" {
				full = full.Member(plainName(part))
			}
		}
		return full
	}
	switch n.Kind {
	case "use_list":
		for _, child := range n.Children {
			w.rustUse(child, prefix)
		}
	case "scoped_use_list":
		w.rustUse(n.Child("list"), under(n.Child("path")))
	case "use_wildcard":
		w.importAs(graph.Everything, under(n.First()))
	case "use_as_clause":
		w.importAs(n.Child("alias").String(), under(n.Child("path")))
	default:
		w.importAs(under(n).Name(), under(n))
	}
}

func (w *walker) rustPath(n *node) graph.Expr {
	own := graph.ModulePath(w.path)
	switch {
	case n == nil:
		return graph.Unknown
	case n.Kind == "scoped_identifier":
		return w.rustPath(n.Child("path")).Member(n.Child("name").String())
	case n.Text == "crate":
		if i := strings.LastIndex(own+"/", "/src/"); i >= 0 {
			own = own[:i+len("/src")]
		}
	case n.Text == "super":
		// Within `mod tests { }`, it is the file itself.
		if !slices.ContainsFunc(w.Defs, func(d graph.Def) bool { return d.Kind == graph.Module && d.Line <= n.Line && n.Line <= d.End }) {
			own = path.Dir(own)
		}
	case n.Text != "self":
		return graph.Expr(plainName(n.Text))
	}
	return graph.InModule(own)
}

// javaImport takes the first capital to start the classes, as Java's custom has it.
func (w *walker) javaImport(n *node) {
	parts := strings.Split(n.First().String(), ".")
	first := slices.IndexFunc(parts, func(part string) bool { return part != strings.ToLower(part) })
	if first < 0 {
		first = len(parts)
	}
	target := graph.InModule(path.Join(parts[:first]...))
	for _, part := range parts[first:] {
		target = target.Member(part)
	}
	if len(n.Children) > 1 {
		w.importAs(graph.Everything, target)
	} else {
		w.importAs(target.Name(), target)
	}
}
