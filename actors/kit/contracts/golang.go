package contracts

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// goSigns are the words without which a file has no endpoint but its imports, and those of gRPC.
var goSigns = strings.Fields(`"/ ` + "`/" + ` /" %s/ http Getenv LookupEnv Publish Produce Subscribe Consume Topic
	SELECT INSERT UPDATE DELETE CREATE "select "insert "update "delete "create ` + "`select `insert `update `delete `create")

// goScope is what the files of a Go package tell about each other.
type goScope struct {
	positions *token.FileSet
	values    map[string]ast.Expr
	constants map[string]value
	// clients are variables and fields, and servers are types.
	clients map[string][]goService
	servers map[string]goService
}

// goFile is one file of a package, as it is walked.
type goFile struct {
	*finder
	*goScope
	tree    *ast.File
	imports map[string]string
	// locals and groups are the current function's strings and groups of routes.
	locals, groups map[string]value
	// methods are those that a later call in a chain gives to a route.
	methods map[ast.Expr][]value
	// nesting is how deep in an expression the search for a value is.
	nesting int
}

// deepestExpression keeps a sum or a chain of calls with thousands of parts from taking quadratic time.
const deepestExpression = 32

// enter is false beyond the limit. Either way, leave must follow.
func (g *goFile) enter() bool {
	g.nesting++
	return g.nesting <= deepestExpression
}

func (g *goFile) leave() { g.nesting-- }

func goPackage(files []File, texts []string) (found []Found) {
	scope := &goScope{token.NewFileSet(), map[string]ast.Expr{}, map[string]value{}, map[string][]goService{}, map[string]goService{}}
	texts = slices.Clone(texts)
	for i, text := range texts {
		if isGenerated(text) {
			texts[i] = ""
		}
	}
	mayServe := slices.ContainsFunc(texts, func(text string) bool { return mentions(text, "Client", "Server") })
	hasSigns := slices.ContainsFunc(texts, func(text string) bool { return mentions(text, goSigns...) })
	mode := parser.SkipObjectResolution
	if !mayServe && !hasSigns {
		mode |= parser.ImportsOnly
	}
	var parsed []*goFile
	for i, text := range texts {
		// A file that does not parse still gives all that comes before its fault.
		if tree, _ := parser.ParseFile(scope.positions, files[i].Name, text, mode); tree != nil {
			g := &goFile{finder: newFinder(files[i].Name, text), goScope: scope, tree: tree, imports: map[string]string{}, methods: map[ast.Expr][]value{}}
			if g.declare(); mayServe && len(g.imports) > 0 {
				ast.Inspect(tree, g.learnServices)
			}
			parsed = append(parsed, g)
		}
	}
	for _, g := range parsed {
		for _, declaration := range g.tree.Decls {
			g.read(declaration)
		}
		found = append(found, g.found...)
	}
	return found
}

func (g *goFile) lineOf(at token.Pos) int { return g.positions.PositionFor(at, false).Line }

func (g *goFile) declare() {
	for _, spec := range g.tree.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // a malformed one is no module's
		if host, _, _ := strings.Cut(imported, "/"); !strings.Contains(host, ".") && !looksGenerated.In(imported) {
			continue
		}
		// Generated code in orders/v1 is by custom the package ordersv1.
		names := []string{path.Base(imported), path.Base(path.Dir(imported)) + path.Base(imported), path.Base(imported) + "pb"}
		if spec.Name != nil {
			names = []string{spec.Name.Name}
		}
		for _, name := range names {
			g.imports[name] = imported
		}
		found := g.add(messages.ProtoImport, imported, messages.ExactName, g.lineOf(spec.Pos()))
		found.Tentative, found.Stubs = true, found.Name
	}
	for _, declaration := range g.tree.Decls {
		if general, ok := declaration.(*ast.GenDecl); ok {
			for _, spec := range general.Specs {
				assignments(spec, func(name string, expression ast.Expr) { g.values[name] = expression })
			}
		}
	}
}

// assignments gives each name that a node assigns to, with the expression.
func assignments(node ast.Node, visit func(name string, expression ast.Expr)) {
	switch n := node.(type) {
	case *ast.ValueSpec:
		for i, expression := range n.Values[:min(len(n.Values), len(n.Names))] {
			visit(n.Names[i].Name, expression)
		}
	case *ast.AssignStmt:
		for i, expression := range n.Rhs[:min(len(n.Rhs), len(n.Lhs))] {
			if n.Tok == token.ADD_ASSIGN {
				expression = &ast.BinaryExpr{X: n.Lhs[i], Op: token.ADD, Y: expression}
			}
			visit(lastName(n.Lhs[i]), expression)
		}
	}
}

// lastName is c for a.b.c, and also for a pointer to it, a call of it or a literal of that type.
func lastName(expression ast.Expr) string {
	switch e := expression.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return lastName(e.X)
	case *ast.UnaryExpr:
		return lastName(e.X)
	case *ast.CallExpr:
		return lastName(e.Fun)
	case *ast.CompositeLit:
		return lastName(e.Type)
	}
	return ""
}

func (g *goFile) read(declaration ast.Decl) {
	from, to := g.positions.PositionFor(declaration.Pos(), false).Offset, g.positions.PositionFor(declaration.End(), false).Offset
	g.code, g.locals, g.groups = digest(g.text[from:max(from, to)]), map[string]value{}, map[string]value{}
	if function, ok := declaration.(*ast.FuncDecl); ok {
		g.handler(function)
		for _, field := range function.Type.Params.List {
			for _, name := range field.Names {
				g.locals[name.Name] = unknown()
			}
		}
	}
	ast.Inspect(declaration, g.visit)
}

func (g *goFile) visit(node ast.Node) bool {
	assignments(node, func(name string, expression ast.Expr) {
		if g.locals[name] = g.valueOf(expression, 0); g.prefixOf(expression).text != "" {
			g.groups[name] = g.prefixOf(expression)
		}
	})
	switch n := node.(type) {
	case *ast.BasicLit:
		if n.Kind == token.STRING {
			g.maybeSQL(g.valueOf(n, 0), g.lineOf(n.Pos()))
		}
	case *ast.BinaryExpr:
		before := len(g.found)
		if n.Op == token.ADD {
			g.maybeSQL(g.valueOf(n, 0), g.lineOf(n.Pos()))
		}
		return len(g.found) == before
	case *ast.CompositeLit:
		g.topicField(n)
	case *ast.CallExpr:
		return g.visitCall(n)
	}
	return true
}

func (g *goFile) visitCall(n *ast.CallExpr) (descend bool) {
	selector, ok := n.Fun.(*ast.SelectorExpr)
	if !ok || g.rpc(n, selector) {
		return true
	}
	receiver, name := lastName(selector.X), selector.Sel.Name
	switch {
	case name == "Methods":
		g.methods[selector.X] = g.valuesOf(n.Args)
	case name == "Route" && len(n.Args) == 2:
		// The function's own router is a group for as long as it lasts.
		if body, ok := n.Args[1].(*ast.FuncLit); ok && len(body.Type.Params.List) == 1 && len(body.Type.Params.List[0].Names) == 1 {
			inner := body.Type.Params.List[0].Names[0].Name
			outer := g.groups[inner]
			g.groups[inner] = g.prefixOf(selector.X).plus(g.valueOf(n.Args[0], 0))
			ast.Inspect(body, g.visit)
			g.groups[inner] = outer
			return false
		}
	case selector.Sel.IsExported() && isKnownCall(name):
		args := n.Args
		if len(args) > 1 && name != "NewRequestWithContext" && isContext(args[0]) {
			args = args[1:]
		}
		option := func(option string) []value {
			if list, ok := firstOf(args).(*ast.CompositeLit); ok && option == "topics" {
				return g.valuesOf(list.Elts)
			}
			return g.methods[n]
		}
		g.call(call{receiver: receiver, name: name, args: g.valuesOf(args), option: option, prefix: g.prefixOf(selector.X), isGo: true, line: g.lineOf(selector.Sel.Pos())})
	}
	return true
}

func firstOf(expressions []ast.Expr) ast.Expr {
	if len(expressions) == 0 {
		return nil
	}
	return expressions[0]
}

func isContext(expression ast.Expr) bool {
	name := strings.ToLower(lastName(expression))
	return strings.HasSuffix(name, "ctx") || name == "context" || name == "background" || name == "todo"
}

// prefixOf is empty unless the expression is a group of routes.
func (g *goFile) prefixOf(expression ast.Expr) value {
	defer g.leave()
	if call, ok := expression.(*ast.CallExpr); g.enter() && ok {
		selector, ok := call.Fun.(*ast.SelectorExpr)
		if !ok {
			return literal("")
		}
		if name := selector.Sel.Name; (name == "Group" || name == "PathPrefix") && len(call.Args) > 0 {
			return g.prefixOf(selector.X).plus(g.valueOf(call.Args[0], 0))
		}
		return g.prefixOf(selector.X)
	}
	if prefix := g.groups[lastName(expression)]; prefix.text != "" {
		return prefix
	}
	return literal("")
}

// topicField reads the settings and messages of Kafka's clients.
func (g *goFile) topicField(n *ast.CompositeLit) {
	kind, of := messages.TopicPublish, lastName(n.Type)
	if mentions(of, "Reader", "Consumer") {
		kind = messages.TopicSubscribe
	} else if !mentions(of, "Writer", "Producer", "Message", "Record") {
		return
	}
	for _, element := range n.Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok && lastName(field.Key) == "Topic" {
			g.topic(kind, g.valueOf(field.Value, 0), g.lineOf(field.Pos()))
		}
	}
}

func (g *goFile) valuesOf(expressions []ast.Expr) (values []value) {
	for _, expression := range expressions {
		values = append(values, g.valueOf(expression, 0))
	}
	return values
}

var formatVerb = lazy.Regexp(`%[-+# 0-9.]*[a-zA-Z]`)

// valueOf counts in depth the names that it has followed.
func (g *goFile) valueOf(expression ast.Expr, depth int) value {
	defer g.leave()
	if !g.enter() {
		return unknown()
	}
	switch e := expression.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(e.Value); err == nil && e.Kind == token.STRING {
			return literal(text)
		}
	case *ast.FuncLit:
		return value{hole, messages.PartialName, true}
	case *ast.ParenExpr:
		return g.valueOf(e.X, depth)
	case *ast.BinaryExpr:
		if e.Op == token.ADD {
			return g.valueOf(e.X, depth).plus(g.valueOf(e.Y, depth))
		}
	case *ast.Ident:
		if local, ok := g.locals[e.Name]; ok && depth == 0 {
			return local.named()
		} else if declared, ok := g.values[e.Name]; ok && depth < deepestValue {
			return g.constant(e.Name, declared, depth)
		}
	case *ast.SelectorExpr:
		if method, ok := strings.CutPrefix(e.Sel.Name, "Method"); ok && lastName(e.X) == "http" {
			return literal(method)
		}
	case *ast.CallExpr:
		switch name := lastName(e.Fun); {
		case name == "Sprintf" && len(e.Args) > 0:
			return g.formatted(g.valueOf(e.Args[0], depth), e.Args[1:], depth)
		case name == "JoinPath" && len(e.Args) > 0:
			return g.formatted(literal("%s"+strings.Repeat("/%s", len(e.Args)-1)), e.Args, depth)
		}
	}
	return unknown()
}

// constant works each name out once, since a few lines can name each other many times over.
func (g *goFile) constant(name string, declared ast.Expr, depth int) value {
	if _, done := g.constants[name]; !done {
		g.constants[name] = unknown()
		g.constants[name] = g.valueOf(declared, depth+1).named()
	}
	return g.constants[name]
}

func (g *goFile) formatted(format value, args []ast.Expr, depth int) value {
	result := value{confidence: format.confidence}
	for i, part := range formatVerb().Split(format.text, -1) {
		if i > 0 && i <= len(args) {
			result = result.plus(g.valueOf(args[i-1], depth))
		}
		result = result.plus(literal(part))
	}
	return result
}
