package parse

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"bcode/actors/kit/graph"
)

func isGoBuiltIn(name string) bool {
	switch name {
	case "_", "nil", "true", "false", "iota", "bool", "byte", "rune", "string", "error", "comparable", "uintptr",
		"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128",
		"len", "cap", "append", "make", "new", "copy", "delete", "panic", "recover":
		return true
	}
	return false
}

// expr records the uses in an expression or a type, and returns what it stands for.
func (w *goWalker) expr(e ast.Expr) graph.Expr { return w.operand(e, false) }

func (w *goWalker) operand(node ast.Expr, called bool) graph.Expr {
	switch e := node.(type) {
	case *ast.Ident:
		if l, ok := w.lookup(e.Name); ok {
			return l.value
		} else if isGoBuiltIn(e.Name) {
			return graph.Foreign
		} else if e.Name == "any" {
			return graph.Unknown
		}
		if !slices.ContainsFunc(w.Imports, func(i graph.Import) bool { return i.Name == e.Name }) {
			w.use(graph.Expr(e.Name), w.position(e.Pos()).Line, called)
		}
		return graph.Expr(e.Name)
	case *ast.SelectorExpr:
		member := w.expr(e.X).Member(e.Sel.Name)
		w.use(member, w.position(e.Sel.Pos()).Line, called)
		return member
	case *ast.CallExpr:
		return w.call(e)(0)
	case *ast.ParenExpr:
		return w.operand(e.X, called)
	case *ast.StarExpr:
		return w.expr(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.ARROW {
			return w.expr(e.X).Element()
		}
		return w.expr(e.X)
	case *ast.BinaryExpr:
		left := w.expr(e.X)
		if right := w.expr(e.Y); left == graph.Foreign {
			return right
		}
		return left
	case *ast.IndexExpr:
		return w.index(e, called)
	case *ast.IndexListExpr:
		w.values(0, nil, e.Indices)
		return w.operand(e.X, called)
	case *ast.SliceExpr:
		w.values(0, nil, []ast.Expr{e.Low, e.High, e.Max})
		return w.expr(e.X)
	case *ast.TypeAssertExpr:
		if value := w.expr(e.X); e.Type == nil {
			return value
		}
		return w.expr(e.Type)
	case *ast.CompositeLit:
		w.values(0, nil, e.Elts)
		return w.expr(e.Type)
	case *ast.KeyValueExpr:
		// A bare key is most often a field, which would be taken for a name of the package.
		if _, bare := e.Key.(*ast.Ident); !bare {
			w.expr(e.Key)
		}
		return w.expr(e.Value)
	case *ast.FuncLit:
		return returning(w.body(e.Type, e.Body))
	case *ast.FuncType:
		return returning(w.body(e, nil))
	case *ast.ArrayType:
		w.expr(e.Len)
		return w.expr(e.Elt).Container()
	case *ast.Ellipsis:
		return w.expr(e.Elt).Container()
	case *ast.MapType:
		w.expr(e.Key)
		return w.expr(e.Value).Container()
	case *ast.ChanType:
		return w.expr(e.Value).Container()
	case *ast.StructType:
		defer w.scope()()
		w.parameters(e.Fields)
	case *ast.BasicLit:
		return graph.Foreign
	}
	return graph.Unknown
}

func returning(results []graph.Expr) graph.Expr {
	if len(results) == 0 {
		return graph.Foreign
	}
	return results[0].Returning()
}

// index tells x[i] from T[A] by looks, since only the types of the whole package could tell for sure.
func (w *goWalker) index(e *ast.IndexExpr, called bool) graph.Expr {
	w.expr(e.Index)
	typeArgument := false
	switch index := e.Index.(type) {
	case *ast.StarExpr, *ast.ArrayType, *ast.MapType, *ast.StructType, *ast.FuncType:
		typeArgument = true
	case *ast.Ident:
		typeArgument = isGoBuiltIn(index.Name) || token.IsExported(index.Name)
	case *ast.SelectorExpr:
		name, ok := index.X.(*ast.Ident)
		typeArgument = ok && slices.ContainsFunc(w.Imports, func(i graph.Import) bool { return i.Name == name.Name })
	}
	if name, ok := e.X.(*ast.Ident); ok {
		_, isLocal := w.lookup(name.Name)
		typeArgument = typeArgument && !isLocal
	}
	x := w.operand(e.X, called)
	if !typeArgument {
		return x.Element()
	} else if strings.Contains(string(x), "|") && !called {
		return x.Generic()
	}
	return x
}

// call returns what gives its nth result.
func (w *goWalker) call(e *ast.CallExpr) func(n int) graph.Expr {
	called, arguments := w.operand(e.Fun, true), w.values(len(e.Args), nil, e.Args)
	name, _ := e.Fun.(*ast.Ident)
	// These give back the type of their first argument.
	same := (name != nil && called == graph.Foreign && in("new make append", name.Name)) ||
		in("slices|.Clone slices|.DeleteFunc slices|.Concat slices|.Compact slices|.Backward maps|.Clone cmp|.Or", string(called))
	return func(n int) graph.Expr {
		if same && len(arguments) > 0 {
			return arguments[0]
		}
		return called.Result(n)
	}
}
