package contracts

import (
	"go/ast"
	"slices"
	"strings"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// goService is a gRPC service, and the import path of its generated code.
type goService struct{ name, stubs string }

var looksGenerated = lazy.Regexp(`pb(/|$)|(^|/)(protos?|gen|genproto)(/|$)`)

// service reads pb.PrefixNameSuffix, with pb an imported package.
func (g *goFile) service(expression ast.Expr, prefix, suffix string) (goService, bool) {
	selector, ok := expression.(*ast.SelectorExpr)
	if !ok {
		return goService{}, false
	}
	name, hasPrefix := strings.CutPrefix(selector.Sel.Name, prefix)
	name, hasSuffix := strings.CutSuffix(name, suffix)
	stubs := g.imports[lastName(selector.X)]
	if stubs == "" && strings.HasSuffix(lastName(selector.X), "pb") {
		stubs = lastName(selector.X) // the package has another name than its folder
	}
	return goService{name, stubs}, hasPrefix && hasSuffix && name != "" && stubs != ""
}

func (g *goFile) newClient(expression ast.Expr) (goService, bool) {
	if call, ok := expression.(*ast.CallExpr); ok {
		return g.service(call.Fun, "New", "Client")
	}
	return goService{}, false
}

// learnServices notes what holds a client, and which types are servers.
func (g *goFile) learnServices(node ast.Node) bool {
	assignments(node, func(name string, expression ast.Expr) {
		if service, ok := g.newClient(expression); ok {
			g.addClient(name, service)
		}
	})
	typed := func(names []*ast.Ident, of ast.Expr) {
		if service, ok := g.service(of, "", "Client"); ok {
			for _, name := range names {
				g.addClient(name.Name, service)
			}
		}
	}
	switch n := node.(type) {
	case *ast.Field:
		typed(n.Names, n.Type)
	case *ast.ValueSpec:
		typed(n.Names, n.Type)
	case *ast.TypeSpec:
		if structure, ok := n.Type.(*ast.StructType); ok {
			for _, field := range structure.Fields.List {
				embedded := field.Type
				if pointer, ok := embedded.(*ast.StarExpr); ok {
					embedded = pointer.X
				}
				if service, ok := g.service(embedded, "Unimplemented", "Server"); ok {
					g.servers[n.Name.Name] = service
				}
			}
		}
	case *ast.CallExpr:
		if service, ok := g.service(n.Fun, "Register", "Server"); ok && len(n.Args) == 2 {
			g.servers[lastName(n.Args[1])] = service
		}
	}
	return true
}

// addClient keeps every service that a name holds somewhere in the package: the method will tell them apart.
func (g *goFile) addClient(name string, service goService) {
	if !slices.Contains(g.clients[name], service) {
		g.clients[name] = append(g.clients[name], service)
	}
}

// rpc reports whether the call may be on a gRPC client.
func (g *goFile) rpc(n *ast.CallExpr, selector *ast.SelectorExpr) bool {
	services, confidence := g.clients[lastName(selector.X)], messages.ResolvedName
	if service, ok := g.newClient(selector.X); ok {
		services, confidence = []goService{service}, messages.ExactName
	}
	if len(n.Args) == 0 || !selector.Sel.IsExported() {
		return false
	}
	sure := len(services) == 1 && looksGenerated.In(services[0].stubs)
	for _, service := range services {
		found := g.add(messages.GRPCCall, service.name+"/"+selector.Sel.Name, confidence, g.lineOf(selector.Sel.Pos()))
		found.Stubs, found.Tentative = strings.Clone(service.stubs), !sure
	}
	return sure
}

func (g *goFile) handler(function *ast.FuncDecl) {
	if function.Recv.NumFields() != 1 || function.Type.Params.NumFields() == 0 || !function.Name.IsExported() {
		return
	}
	service, ok := g.servers[lastName(function.Recv.List[0].Type)]
	if !ok {
		return
	}
	params := function.Type.Params
	isUnary := params.NumFields() == 2 && lastName(params.List[0].Type) == "Context" && function.Type.Results.NumFields() == 2
	found := g.add(messages.GRPCHandler, service.name+"/"+function.Name.Name, messages.ExactName, g.lineOf(function.Pos()))
	found.Stubs, found.Tentative, found.LastLine = strings.Clone(service.stubs), !isUnary, g.lineOf(function.End())
}
