//go:build cgo

package parse

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"bcode/actors/kit/graph"
)

// One file of a small project is replaced, as by an edit in progress.
func FuzzAnyFileGivesASoundOutline(f *testing.F) {
	archive, err := txtar.ParseFile("../../../../bench/e2e/testdata/languages.txtar")
	require.NoError(f, err)
	slices.SortFunc(archive.Files, func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) })
	var project []*graph.File
	for i, file := range archive.Files {
		project = append(project, graph.NewFile(file.Name, graph.Record(file.Data, File(file.Name, file.Data))))
		f.Add(uint(i), file.Data)
		f.Add(uint(i), file.Data[:len(file.Data)*2/3])
	}
	f.Fuzz(func(t *testing.T, which uint, text []byte) {
		which %= uint(len(project))
		outline, lines := File(project[which].Path, text), strings.Split(string(text), "\n")
		file := graph.NewFile(project[which].Path, graph.Record(text, outline))
		decoded := file.Outline()
		require.True(t, slices.Equal(outline.Uses, decoded.Uses) && slices.Equal(outline.Imports, decoded.Imports) && len(outline.Defs) == len(decoded.Defs))
		for _, def := range decoded.Defs {
			require.True(t, def.Above < def.Line && def.Line <= def.End && def.Line <= len(lines) && def.Column <= len(lines[def.Line-1]), "%+v", def)
		}
		q := (&graph.Graph{Files: slices.Replace(slices.Clone(project), int(which), int(which)+1, file)}).Query()
		for _, n := range q.Nodes(file) {
			q.Callees(n)
			for _, e := range q.Callers(n) {
				if n.Def().Kind == graph.Function && !e.Guess {
					require.True(t, slices.ContainsFunc(q.Callees(e.Node), func(callee graph.Edge) bool { return callee.Node == n }), "%s is no callee of its caller", n.Def().Name)
				}
			}
			for _, e := range q.Implementations(n) {
				require.False(t, e.Node == n, "%s implements itself", n.Def().Name)
			}
		}
		require.NotEmpty(t, q.Architecture("").Languages)
	})
}

func TestDeepAndCircularCodeEnds(t *testing.T) {
	const deep = 20_000
	for name, text := range map[string]string{
		"a.go": "package a\ntype A struct{ B }\ntype B struct{ A }\nvar x, y = y, x\nfunc f(a A) { a.m(); x.m(); g" + strings.Repeat("().g", deep) + "() }\n",
		"a.py": "from a import *\nclass A(B): pass\nclass B(A): pass\ndef f(): A().m(); return " + strings.Repeat("g(", deep) + strings.Repeat(")", deep),
		"a.js": "module.exports = require('./a/index')\nfunction f() { require('./a')().g() }",
		"a.ts": "export * from './a'\nfunction f() { nowhere(); return " + strings.Repeat("() => { return ", 100) + strings.Repeat("}", 101),
	} {
		file := graph.NewFile(name, graph.Record([]byte(text), File(name, []byte(text))))
		q := (&graph.Graph{Files: []*graph.File{file}}).Query()
		found := q.Find("f")
		require.Len(t, found, 1, name)
		assert.LessOrEqual(t, len(q.Callees(found[0])), 1, name)
	}
}
