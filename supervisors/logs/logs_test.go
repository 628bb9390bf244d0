package logs

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/messages"
)

func TestTailAndFollowCrossARotation(t *testing.T) {
	log := NewDir(t.TempDir()).For("services/web")
	defer log.Close()
	_, _ = fmt.Fprint(log, strings.Repeat("x", MaxFileBytes-8), "\none\n")
	_, from, err := log.Tail(1)
	require.NoError(t, err)
	_, _ = fmt.Fprint(log, "across\nthree")

	for lines, want := range map[int]string{1: "three", 2: "across\nthree", 3: "one\nacross\nthree"} {
		tail, _, err := log.Tail(lines)
		require.NoError(t, err)
		assert.Equal(t, want, string(tail))
	}
	for _, lines := range []int{0, 4, 99} {
		all, _, err := log.Tail(lines)
		require.NoError(t, err)
		assert.Equal(t, MaxFileBytes+9, len(all))
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	followed := ""
	err = log.Follow(ctx, from, func(data []byte, _ messages.LogPosition) error {
		if followed += string(data); strings.HasSuffix(followed, "three") {
			_, _ = fmt.Fprint(log, " and on")
		} else if strings.HasSuffix(followed, "on") {
			cancel()
		}
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "across\nthree and on", followed)
}
