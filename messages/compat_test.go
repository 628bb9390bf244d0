package messages

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReportIsStaleOnceAHeadMoves(t *testing.T) {
	report := Compatibility{Commits: []CheckedCommit{{"api", "a1", "a2"}, {"shop", "s1", "s1"}}}
	report.MarkStale(map[string]string{"api": "a2", "shop": "s2"})
	assert.True(t, report.Stale)
	report.MarkStale(map[string]string{"api": "a2", "unrelated": "u1"})
	assert.False(t, report.Stale)
}
