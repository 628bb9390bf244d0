package source

import (
	"path"
	"strings"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/lazy"
)

// Language is a family that is read in one way: one of the graph's, or one that only the gate reads.
type Language graph.Language

const (
	// Data is anything that is not code.
	Data       Language = ""
	Go                  = Language(graph.Go)
	Python              = Language(graph.Python)
	JavaScript          = Language(graph.JavaScript)
	TypeScript          = Language(graph.TypeScript)
	Rust                = Language(graph.Rust)
	Java                = Language(graph.Java)
	C          Language = "c"
	// Script has # comments, and functions that are not looked for.
	Script Language = "script"
)

// LanguageOf goes by a file's ending.
func LanguageOf(name string) Language {
	switch ending := strings.ToLower(path.Ext(name)); ending {
	case ".pyi":
		return Data // a stub never runs
	case ".cs":
		return Java
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp":
		return C
	case ".sh", ".bash", ".bats", ".rb", ".php", ".pl":
		return Script
	default:
		return Language(graph.LanguageOf(ending))
	}
}

func (l Language) isJS() bool { return l == JavaScript || l == TypeScript }

var testPath = lazy.Regexp(`(?i:(^|/)(specs?|testdata|__snapshots__|([^/]*[_.-])?(unit)?tests?([_.-][^/]*)?)/)` +
	`|(^|/)(conftest\.py|tests?([_.-][^/]*)?\.\w+|[^/]*([_.-](tests?|spec)|[A-Za-z0-9]Tests?)\.\w+)$`)

// IsTest reports whether a file is a test, or data for tests.
func IsTest(name string) bool {
	// In Go, a file beside the tests is part of the package whatever else it is called.
	if LanguageOf(name) == Go && !strings.HasSuffix(name, "_test.go") {
		name = path.Dir(name) + "/"
	}
	return testPath.In(name)
}
