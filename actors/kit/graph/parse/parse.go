// Package parse finds the definitions, imports and uses in one file.
package parse

import (
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/parse/treesitter"
)

// File outlines as much of a file as parses. name is its path from the top of the repository.
func File(name string, text []byte) graph.Outline {
	switch language := graph.LanguageOf(name); {
	case path.Base(name) == "go.mod":
		return graph.Outline{Package: goModule(string(text))}
	case path.Base(name) == "Cargo.toml":
		return graph.Outline{Package: crate(string(text))}
	case language == graph.Go:
		return goFile(text)
	case language == "" || !treesitter.Available:
		return graph.Outline{}
	default:
		return otherFile(name, language, text)
	}
}

func goModule(text string) string {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "module" {
			return strings.Trim(fields[1], `"`)
		}
	}
	return ""
}

// crate is the name by which Rust code imports a manifest's library.
func crate(manifest string) (name string) {
	section := ""
	for line := range strings.Lines(manifest) {
		key, value, _ := strings.Cut(line, "=")
		if key = strings.TrimSpace(key); strings.HasPrefix(key, "[") {
			section, _, _ = strings.Cut(key[1:], "]")
		} else if fields := strings.Fields(value); key == "name" && len(fields) > 0 && (section == "lib" || (section == "package" && name == "")) {
			name = strings.ReplaceAll(strings.Trim(fields[0], `"'`), "-", "_")
		}
	}
	return name
}

// builder is what the parsers share: the outline so far, and the local names in scope.
type builder struct {
	graph.Outline
	// from is the definition that the walk is in, or -1.
	from int
	// locals holds the innermost last.
	locals []local
}

type local struct {
	name  string
	value graph.Expr
	// defined is true of a name for a definition, whose uses count.
	defined bool
}

func (b *builder) bind(name string, value graph.Expr) {
	b.locals = append(b.locals, local{name: name, value: value})
}

func (b *builder) lookup(name string) (local, bool) {
	// The bound keeps a function with thousands of locals from taking quadratic time.
	const farthest = 2000
	for _, l := range slices.Backward(b.locals[max(0, len(b.locals)-farthest):]) {
		if l.name == name {
			return l, true
		}
	}
	return local{}, false
}

// scope returns what ends it.
func (b *builder) scope() func() {
	n, from := len(b.locals), b.from
	return func() { b.locals, b.from = b.locals[:n], from }
}

func (b *builder) define(def graph.Def) int {
	b.Defs = append(b.Defs, def)
	return len(b.Defs) - 1
}

func (b *builder) use(e graph.Expr, line int, call bool) {
	use := graph.Use{Expr: e, From: b.from, Line: line, Call: call}
	hopeless := strings.HasPrefix(string(e), string(graph.Foreign)) || (!call && strings.HasPrefix(string(e), string(graph.Unknown)))
	if e.Name() != "" && !hopeless && (len(b.Uses) == 0 || b.Uses[len(b.Uses)-1] != use) {
		b.Uses = append(b.Uses, use)
	}
}

// in reports whether word is one of a list's, which spaces divide.
func in(list, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		first, last := from+i, from+i+len(word)
		if (first == 0 || list[first-1] == ' ') && (last == len(list) || list[last] == ' ') {
			return true
		}
		from = first + 1
	}
	return false
}
