package ask

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/pathset"
)

func TestCoveredFindsWhatAWholeSearchWould(t *testing.T) {
	g := &graph.Graph{}
	for name := range strings.FieldsSeq("a a.go a/[id]/b.go a/b.go a/b/c.py ab/c.go b/a.go") {
		g.Files = append(g.Files, &graph.File{Path: name})
	}
	entry := rapid.SampledFrom(strings.Fields("a a/ a.go a/* a/** a/b a/[id] a/[id]/ a/[b].go a{,b}/*.go {a,b}/ **/*.go ** ?/b.go z"))
	rapid.Check(t, func(t *rapid.T) {
		entries := rapid.SliceOfN(entry, 0, 3).Draw(t, "entries")
		want := slices.DeleteFunc(slices.Clone(g.Files), func(f *graph.File) bool { return !pathset.Covers(entries, f.Path) })
		require.True(t, slices.Equal(want, covered(g, entries)))
	})
}
