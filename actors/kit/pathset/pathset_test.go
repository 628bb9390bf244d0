package pathset

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestOverlap(t *testing.T) {
	for pair, want := range map[string]bool{
		"src/ src/a.go": true, "src src/a/b.go": true, "src/ srcs/a.go": false, "a.go a.go.bak": false,
		"*.go src/a.go": false, "**/*.go a.go": true, "**/*.go **/*.md": false, "**/*.go README.md": false, "**/*.go docs/": true,
		"src/* src/a/b.go": true, "a*.go *b.go": true, "a*.go b*.go": false, "*.{go,md} a.md": true, "[ab].go b.go": true, "[ab].go c.go": false,
		"src/new **/*.go": true, "{src,lib} src/a.go": true, "Makefile **/*.go": false,
		"app/[id]/ app/[id]/page.tsx": true, "app/[id].tsx app/*.tsx": true, "app/[id].tsx app/?id?.tsx": true,
	} {
		a, b, _ := strings.Cut(pair, " ")
		assert.Equal(t, want, Overlap(a, b), pair)
		assert.Equal(t, want, Overlap(b, a), pair)
	}
}

func TestEntriesThatCoverOneFileOverlap(t *testing.T) {
	pathOf := func(names ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
	}
	entry := rapid.Custom(func(t *rapid.T) string {
		return pathOf("a", "b", "*", "**", "[ab]", "{a,b}", "?").Draw(t, "folder") + rapid.SampledFrom([]string{"/", "/*", "/*.go", "/a.*", "/b.go"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := entry.Draw(t, "a"), entry.Draw(t, "b")
		require.Equal(t, Overlap(a, b), Overlap(b, a))
		for range 50 {
			file := pathOf("a", "b").Draw(t, "folder") + rapid.SampledFrom([]string{"/a.go", "/b.go", "/a.md"}).Draw(t, "name")
			require.Equal(t, Covers([]string{a}, file), Overlap(a, file), file)
			require.True(t, Overlap(a, b) || !Covers([]string{a}, file) || !Covers([]string{b}, file), file)
		}
	})
}

func TestBracesAreBounded(t *testing.T) {
	_, err := Normalize([]string{strings.Repeat("{a,b}", 100)}, "", "")
	assert.ErrorContains(t, err, "alternatives")
}
