package parse

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"

	"bcode/actors/kit/graph"
)

type goWalker struct {
	builder
	file *token.File
}

func goFile(text []byte) graph.Outline {
	set := token.NewFileSet()
	// Without AllErrors, the parser gives up the whole file after ten.
	tree, err := parser.ParseFile(set, "", text, parser.SkipObjectResolution|parser.AllErrors)
	w := &goWalker{builder{graph.Outline{Broken: err != nil}, -1, nil}, set.File(tree.FileStart)}
	w.Package = tree.Name.Name
	for _, spec := range tree.Imports {
		w.imports(spec)
	}
	for _, declaration := range tree.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			w.function(d)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				w.topLevel(d.Tok, spec)
			}
		}
	}
	return w.Outline
}

// position ignores //line comments, since the user opens this file.
func (w *goWalker) position(at token.Pos) token.Position { return w.file.PositionFor(at, false) }

func (w *goWalker) declare(name *ast.Ident, kind graph.Kind, parent string, whole ast.Node) int {
	if name.Name == "_" {
		return w.from
	}
	at := w.position(name.Pos())
	return w.define(graph.Def{Name: name.Name, Kind: kind, Parent: parent, Line: at.Line, Column: at.Column - 1, End: max(at.Line, w.position(whole.End()).Line)})
}

func (w *goWalker) typed(def int, types ...graph.Expr) {
	if def >= 0 {
		w.Defs[def].Types = append(w.Defs[def].Types, types...)
	}
}

func (w *goWalker) imports(spec *ast.ImportSpec) {
	imported := strings.Trim(spec.Path.Value, "\"`")
	name := path.Base(imported)
	if len(name) > 1 && name[0] == 'v' && strings.Trim(name[1:], "0123456789") == "" && name != imported {
		name = path.Base(path.Dir(imported))
	}
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "go-"), ".")
	if spec.Name != nil {
		name = strings.Replace(spec.Name.Name, ".", graph.Everything, 1)
	}
	w.Imports = append(w.Imports, graph.Import{Name: name, Target: graph.InModule(imported)})
}

func (w *goWalker) function(d *ast.FuncDecl) {
	defer w.scope()()
	kind, parent := graph.Function, ""
	if d.Recv != nil && len(d.Recv.List) > 0 {
		// The type comes first, and its parameters after it.
		ast.Inspect(d.Recv.List[0].Type, func(n ast.Node) bool {
			if name, ok := n.(*ast.Ident); ok && parent == "" {
				kind, parent = graph.Method, name.Name
			} else if ok {
				w.bind(name.Name, graph.Unknown)
			}
			return true
		})
	}
	w.from = w.declare(d.Name, kind, parent, d)
	w.shape(w.from, d.Type)
	w.parameters(d.Recv)
	w.typed(w.from, w.body(d.Type, d.Body)...)
}

// shape leaves out the names of parameters and packages, which two like signatures may differ in.
func (w *goWalker) shape(def int, signature *ast.FuncType) {
	if def < 0 || w.Defs[def].Kind != graph.Method {
		return
	}
	var shape []byte
	var write func(ast.Node) bool
	write = func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Field:
			for range max(1, len(n.Names)) {
				ast.Inspect(n.Type, write)
			}
			return false
		case *ast.SelectorExpr:
			write(n.Sel)
			return false
		case *ast.InterfaceType:
			shape = append(shape, "any,"...)
			return false
		case *ast.Ident:
			shape = append(append(shape, n.Name...), ',')
		case *ast.StarExpr:
			shape = append(shape, '*')
		case *ast.ArrayType, *ast.MapType, *ast.Ellipsis, *ast.ChanType:
			shape = append(shape, '[')
		}
		return true
	}
	ast.Inspect(signature, write)
	w.Defs[def].Shape = graph.KeyOf(shape)
}

// body walks a function, and returns the types of its results.
func (w *goWalker) body(signature *ast.FuncType, block *ast.BlockStmt) []graph.Expr {
	defer w.scope()()
	w.parameters(signature.TypeParams)
	w.parameters(signature.Params)
	results := w.parameters(signature.Results)
	if block != nil {
		w.walk(block)
	}
	return results
}

// parameters binds the names, and returns a type for each parameter.
func (w *goWalker) parameters(list *ast.FieldList) (types []graph.Expr) {
	if list == nil {
		return nil
	}
	var named []local
	for _, field := range list.List {
		t := w.expr(field.Type)
		for i := range max(1, len(field.Names)) {
			if types = append(types, t); i < len(field.Names) {
				named = append(named, local{name: field.Names[i].Name, value: t})
			}
		}
	}
	w.locals = append(w.locals, named...)
	return types
}

func (w *goWalker) topLevel(keyword token.Token, spec ast.Spec) {
	defer w.scope()()
	switch s := spec.(type) {
	case *ast.TypeSpec:
		w.typeSpec(s)
	case *ast.ValueSpec:
		kind := graph.Variable
		if keyword == token.CONST {
			kind = graph.Constant
		}
		var defs []int
		for _, name := range s.Names {
			defs = append(defs, w.declare(name, kind, "", s))
		}
		w.from = defs[0]
		for i, value := range w.values(len(s.Names), s.Type, s.Values) {
			w.typed(defs[i], value)
		}
	}
}

func (w *goWalker) typeSpec(s *ast.TypeSpec) {
	kind, members := graph.Type, (*ast.FieldList)(nil)
	switch t := s.Type.(type) {
	case *ast.StructType:
		kind, members = graph.Struct, t.Fields
	case *ast.InterfaceType:
		kind, members = graph.Interface, t.Methods
	}
	w.from = w.declare(s.Name, kind, "", s)
	if w.parameters(s.TypeParams); members == nil {
		w.typed(w.from, w.expr(s.Type))
		return
	}
	for _, field := range members.List {
		if signature, ok := field.Type.(*ast.FuncType); ok && kind == graph.Interface && len(field.Names) > 0 {
			method := w.declare(field.Names[0], graph.Method, s.Name.Name, field)
			w.shape(method, signature)
			w.typed(method, w.body(signature, nil)...)
			continue
		}
		t, names := w.expr(field.Type), field.Names
		if names == nil {
			if w.typed(w.from, t); kind == graph.Struct && t.Name() != "" {
				names = []*ast.Ident{{NamePos: field.Pos(), Name: t.Name()}}
			}
		}
		for _, name := range names {
			w.typed(w.declare(name, graph.Field, s.Name.Name, field), t)
		}
	}
}

// values walks the right side of a declaration, and returns what each of n names gets.
func (w *goWalker) values(n int, declared ast.Expr, right []ast.Expr) []graph.Expr {
	values := make([]graph.Expr, n)
	for i := range values {
		values[i] = graph.Foreign
	}
	for i, e := range right {
		if call, ok := e.(*ast.CallExpr); ok && n > len(right) {
			called := w.call(call)
			for i := range values {
				values[i] = called(i)
			}
		} else if value := w.expr(e); i < n {
			values[i] = value
		}
	}
	if declared != nil {
		t := w.expr(declared)
		for i := range values {
			values[i] = t
		}
	}
	return values
}

func (w *goWalker) bindAll(left []ast.Expr, values []graph.Expr) {
	for i, e := range left {
		if name, ok := e.(*ast.Ident); ok && i < len(values) {
			w.bind(name.Name, values[i])
		}
	}
}

func (w *goWalker) walk(n ast.Node) { ast.Walk(w, n) }

func (w *goWalker) children(n ast.Node) {
	ast.Inspect(n, func(child ast.Node) bool {
		if child != n && child != nil {
			w.walk(child)
		}
		return child == n
	})
}

// Visit takes the statements that bind names, and hands expressions to expr.
func (w *goWalker) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case ast.Expr:
		w.expr(n)
	case *ast.BlockStmt, *ast.IfStmt, *ast.ForStmt, *ast.SwitchStmt, *ast.CaseClause, *ast.CommClause:
		defer w.scope()()
		w.children(n)
	case *ast.AssignStmt:
		if n.Tok != token.DEFINE {
			return w
		}
		w.bindAll(n.Lhs, w.values(len(n.Lhs), nil, n.Rhs))
	case *ast.ValueSpec:
		for i, value := range w.values(len(n.Names), n.Type, n.Values) {
			w.bind(n.Names[i].Name, value)
		}
	case *ast.TypeSpec:
		w.bind(n.Name.Name, w.expr(n.Type))
	case *ast.RangeStmt:
		defer w.scope()()
		if over := w.expr(n.X); n.Tok == token.DEFINE {
			w.bindAll([]ast.Expr{n.Key, n.Value}, []graph.Expr{graph.Unknown, over.Element()})
		}
		w.walk(n.Body)
	case *ast.TypeSwitchStmt:
		w.typeSwitch(n)
	case *ast.LabeledStmt:
		w.walk(n.Stmt)
	case *ast.BranchStmt, nil:
	default:
		return w
	}
	return nil
}

func (w *goWalker) typeSwitch(n *ast.TypeSwitchStmt) {
	defer w.scope()()
	if n.Init != nil {
		w.walk(n.Init)
	}
	w.walk(n.Assign)
	for _, statement := range n.Body.List {
		if clause, ok := statement.(*ast.CaseClause); ok {
			end := w.scope()
			types := w.values(len(clause.List), nil, clause.List)
			if assign, ok := n.Assign.(*ast.AssignStmt); ok && len(types) == 1 {
				w.bindAll(assign.Lhs, types)
			}
			w.walk(&ast.BlockStmt{List: clause.Body})
			end()
		}
	}
}
