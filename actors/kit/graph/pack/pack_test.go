package pack

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestExcerptsFitAndQuoteTheLinesThatTheyName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`(needle|hay|é| ){0,30}\n`), 1, 80).Draw(t, "lines")
		first := rapid.IntRange(0, len(lines)-1).Draw(t, "first")
		unit := span{first, rapid.IntRange(first+1, len(lines)).Draw(t, "last")}
		room := rapid.IntRange(0, 3000).Draw(t, "room")
		excerpt := (&search{terms: []string{"needl"}, weights: []float64{1}}).excerpt("f", lines, []span{unit}, room)
		require.LessOrEqual(t, len(excerpt), room)
		if room > 300 {
			require.Equal(t, strings.Contains(strings.Join(lines, ""), "needle"), strings.Contains(excerpt, "needle"))
		}
		for _, part := range strings.Split(excerpt, "--- f:")[1:] {
			heading, text, _ := strings.Cut(part, "\n")
			var from, to int
			_, err := fmt.Sscanf(heading, "%d-%d", &from, &to)
			require.NoError(t, err)
			require.Equal(t, strings.Join(lines[from-1:to], ""), text)
		}
	})
}
