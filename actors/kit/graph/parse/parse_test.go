//go:build cgo

package parse

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
	"pgregory.net/rapid"

	"bcode/actors/kit/graph"
)

// Files are damaged as by an edit in progress: pieces are cut out, and copied in from elsewhere.
func TestDamagedFilesGiveSoundOutlines(t *testing.T) {
	archive, err := txtar.ParseFile("../../../../bench/e2e/testdata/languages.txtar")
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		g := &graph.Graph{}
		for _, f := range archive.Files {
			text, at := string(f.Data), rapid.IntRange(0, len(f.Data))
			for range rapid.IntRange(0, 3).Draw(t, "edits") {
				cut, from := min(at.Draw(t, "cut"), len(text)), at.Draw(t, "from")
				piece := string(f.Data[from:min(from+rapid.IntRange(0, 20).Draw(t, "copied"), len(f.Data))])
				text = text[:cut] + piece + text[min(cut+rapid.IntRange(0, 20).Draw(t, "dropped"), len(text)):]
			}
			outline, lines := File(f.Name, []byte(text)), strings.Split(text, "\n")
			file := graph.NewFile(f.Name, graph.Record([]byte(text), outline))
			decoded := file.Outline()
			require.True(t, slices.Equal(outline.Uses, decoded.Uses) && slices.Equal(outline.Imports, decoded.Imports) && len(outline.Defs) == len(decoded.Defs))
			for _, def := range decoded.Defs {
				require.True(t, 1 <= def.Line && def.Line <= def.End && def.Line <= len(lines) && def.Column <= len(lines[def.Line-1]), "%+v in %q", def, text)
			}
			g.Files = append(g.Files, file)
		}
		slices.SortFunc(g.Files, func(a, b *graph.File) int { return strings.Compare(a.Path, b.Path) })
		q := g.Query()
		for _, f := range g.Files {
			for _, n := range q.Nodes(f) {
				for _, e := range q.Callers(n) {
					callees := q.Callees(e.Node)
					if kind := n.Def().Kind; kind == graph.Function && !e.Guess {
						require.True(t, slices.ContainsFunc(callees, func(callee graph.Edge) bool { return callee.Node == n }), "%s is no callee of its caller", n.Def().Name)
					}
				}
				for _, e := range q.Implementations(n) {
					require.False(t, e.Node == n, "%s implements itself", n.Def().Name)
				}
			}
		}
	})
}

func TestDeepAndCircularCodeEnds(t *testing.T) {
	const deep = 20_000
	for name, text := range map[string]string{
		"a.go": "package a\ntype A struct{ B }\ntype B struct{ A }\nvar x, y = y, x\nfunc f(a A) { a.m(); x.m(); g" + strings.Repeat("().g", deep) + "() }\n",
		"a.py": "from a import *\nclass A(B): pass\nclass B(A): pass\ndef f(): A().m(); return " + strings.Repeat("g(", deep) + strings.Repeat(")", deep),
		"a.ts": "export * from './a'\nfunction f() { nowhere(); return " + strings.Repeat("() => { return ", 100) + strings.Repeat("}", 101),
	} {
		file := graph.NewFile(name, graph.Record([]byte(text), File(name, []byte(text))))
		q := (&graph.Graph{Files: []*graph.File{file}}).Query()
		found := q.Find("f")
		require.Len(t, found, 1, name)
		assert.LessOrEqual(t, len(q.Callees(found[0])), 1, name)
	}
}
