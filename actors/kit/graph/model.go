// Package graph answers questions about definitions, calls and imports. Each file is
// summed up alone, and names are linked when a question is asked, so that a
// changed file costs only its own parse.
package graph

import (
	"path"
	"strconv"
	"strings"
)

// Language is empty for text that is searched but not parsed.
type Language string

const (
	Go         Language = "go"
	Python     Language = "python"
	JavaScript Language = "javascript"
	TypeScript Language = "typescript"
	Rust       Language = "rust"
	Java       Language = "java"
)

// LanguageOf goes by the file's ending.
func LanguageOf(name string) Language {
	switch path.Ext(name) {
	case ".go":
		return Go
	case ".py", ".pyi":
		return Python
	case ".js", ".jsx", ".mjs", ".cjs":
		return JavaScript
	case ".ts", ".tsx", ".mts", ".cts":
		return TypeScript
	case ".rs":
		return Rust
	case ".java":
		return Java
	}
	return ""
}

// family is the same for languages that call each other directly.
func (l Language) family() Language {
	if l == JavaScript {
		return TypeScript
	}
	return l
}

// Kind is what a definition is.
type Kind string

const (
	Function  Kind = "function"
	Method    Kind = "method"
	Class     Kind = "class"
	Struct    Kind = "struct"
	Interface Kind = "interface"
	Enum      Kind = "enum"
	Type      Kind = "type"
	Variable  Kind = "variable"
	Constant  Kind = "constant"
	Field     Kind = "field"
	Module    Kind = "module"
	// Impl is a Rust impl of a trait. Its name is the type's.
	Impl Kind = "impl"
	// WholeFile stands for the code outside any definition.
	WholeFile Kind = "file"
)

func (k Kind) IsCallable() bool { return k == Function || k == Method }
func (k Kind) IsValue() bool    { return k == Variable || k == Constant || k == Field }
func (k Kind) IsType() bool {
	return k == Class || k == Struct || k == Interface || k == Enum || k == Type
}

// Outline is what a parser finds in one file.
type Outline struct {
	// Package is a Go or Java file's, or the module or crate that a go.mod or Cargo.toml declares.
	Package string
	Broken  bool
	Imports []Import
	Defs    []Def
	Uses    []Use
}

// Import gives Target a name in the file. The name Everything takes all of its members.
type Import struct {
	Name   string
	Target Expr
}

const (
	Everything = "*"
	// DefaultExport is the name under which a JavaScript module offers one value.
	DefaultExport = "default"
)

// Def is a definition. Lines start at 1, and Column counts bytes from 0.
type Def struct {
	Name string
	Kind Kind
	// Parent is the full name of what holds it.
	Parent            string
	Line, Column, End int
	// Above counts its lines before Line, which hold its decorators, annotations or attributes.
	Above int
	// Types are a function's results, a value's type, or the types that a type builds on.
	Types []Expr
	// Shape is the same for Go methods whose signatures could be.
	Shape Key
	// Callbacks are what a function passes to the functions that it is given.
	Callbacks []Callback
}

// Callback is the type of one parameter of one argument. Both count from 0.
type Callback struct {
	Argument, Parameter int
	Type                Expr
}

func (d Def) FullName() string {
	if d.Parent == "" {
		return d.Name
	}
	return d.Parent + "." + d.Name
}

// Use is a mention of a name that is not a local variable.
type Use struct {
	Expr Expr
	// From is an index in Defs, or -1 outside any.
	From, Line int
	Call       bool
}

// Expr says how to reach a value from the top of a file: a start, then steps, with bars between.
// The start is a name, "@module", Unknown or Foreign. A type stands for its instances too.
type Expr string

const (
	// Unknown may be anything, and Foreign is nothing that the repository defines.
	Unknown Expr = "?"
	Foreign Expr = "!"
)

// The first bytes of steps.
const (
	stepMember    = '.'
	stepResult    = '('
	stepReturning = ')'
	stepElement   = '['
	stepContainer = ']'
	stepGeneric   = '<'
	stepSuper     = '^'
	stepPassed    = '>'
)

// InModule names a module as an import does, or by its path from the top if it starts with a slash.
func InModule(name string) Expr { return Expr("@" + strings.ReplaceAll(name, "|", "")) }

// Named reaches a definition by its full name.
func Named(fullName string) Expr { return Expr(strings.ReplaceAll(fullName, ".", "|.")) }

func (e Expr) step(kind byte, operand string) Expr {
	const longest = 200
	if len(e) > longest {
		e = Unknown
	}
	if kind != stepMember && (e == Unknown || (e == Foreign && kind != stepGeneric)) {
		return e
	}
	return e + "|" + Expr(kind) + Expr(operand)
}

func (e Expr) Member(name string) Expr { return e.step(stepMember, name) }

// Result is the nth result of a call of e.
func (e Expr) Result(n int) Expr { return e.step(stepResult, strconv.Itoa(n)) }

// Returning is a function that gives e.
func (e Expr) Returning() Expr { return e.step(stepReturning, "") }
func (e Expr) Element() Expr   { return e.step(stepElement, "") }

// Container holds elements of type e.
func (e Expr) Container() Expr { return e.step(stepContainer, "") }

// Generic is e with type arguments, through which a foreign type can give back one of ours.
func (e Expr) Generic() Expr { return e.step(stepGeneric, "") }

// Super is what the type e builds on.
func (e Expr) Super() Expr { return e.step(stepSuper, "") }

// Passed is what the function e gives to a parameter of one of its arguments.
func (e Expr) Passed(argument, parameter int) Expr {
	return e.step(stepPassed, place(argument, parameter))
}

func place(argument, parameter int) string {
	return strconv.Itoa(argument) + "," + strconv.Itoa(parameter)
}

// split takes off the last step, which is empty if there is none.
func (e Expr) split() (rest Expr, step string) {
	if i := strings.LastIndexByte(string(e), '|'); i >= 0 {
		return e[:i], string(e[i+1:])
	}
	return e, ""
}

// Name is the name that e ends in, or "".
func (e Expr) Name() string {
	switch _, step := e.split(); {
	case step != "" && step[0] == stepMember:
		return step[1:]
	case step != "" || e == "" || e == Unknown || e == Foreign || e[0] == '@':
		return ""
	}
	return string(e)
}
