package legacy

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"bcode/messages"
	"bcode/store"
)

const asked = `{"id": "m1", "timestamp": "2027-01-02T07:22:15.065921+00:00", "from": "claude", "to": "hermes", "role": "request", "task": "t", "summary": "Do it", "files": ["a.go"]}` + "\n"

var samples = []struct{ name, content string }{
	{"inbox.jsonl", asked + `{"id": "m2", "from": "her{"id": "m3", "timestamp": "2027-01-02 07:23:00", "from": "hermes", "to": "claude", "role": "handoff", "task": "t", "summary": "Done"}
{"id": "m1", "from": "hermes", "to": "claude", "role": "blocked", "request_id": "m1", "summary": "Stuck"}`},
	{"claims.json", `[{"id": "c1", "timestamp": "2027-01-02T07:22:30+00:00", "agent": "codex", "scope": "s", "files": ["src/{a,b}.go"], "state": "open", "released": true, "released_at": "2027-01-02T08:00:00Z"}]`},
	{"sessions.json", `[{"id": "s1", "timestamp": "2027-01-02T07:23:05+00:00", "agent": "codex", "scope": "s", "branch": "b", "repo_root": "/no/such/repo", "worktree_path": "/no/such/tree", "state": "active"}]`},
	{"availability.json", `{"claude": {"state": "rate_limited", "note": "n", "until": "2027-01-02T07:23:36+00:00"}}`},
	{"bridges/codex.profile.json", `{"repo": "/no/such/repo", "auto_sweep": true, "sweep_interval": 30.0, "max_restarts": 5, "cool_off_seconds": 300.0}`},
	{"bridges/presets.json", `{"pair": {"agents": {"codex": {"claim_on_files": false, "max_restarts": 3, "cool_off_seconds": 1e3}}}}`},
	{"automation/hermes.json", `{"seen_ids": ["m1"]}`},
}

// FuzzImport replaces one file of a folder. Damage never stops an import, all that it
// stores can be read back, and a second one adds nothing.
func FuzzImport(f *testing.F) {
	for i, sample := range samples {
		f.Add(uint8(i), sample.content)
	}
	f.Add(uint8(1), `[{"timestamp": "9999-12-31T23:59:59-01:00", "agent": "a", "scope": "s"}]`)
	f.Add(uint8(4), `{"max_restarts": -1, "cool_off_seconds": 1e30}`)
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		dir := t.TempDir()
		for i, sample := range samples {
			if i == int(which)%len(samples) {
				sample.content = content
			}
			path := filepath.Join(dir, sample.name)
			require.NoError(t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(sample.content), 0o600)))
		}
		st := store.New(filepath.Join(dir, "store"))
		require.NoError(t, st.Open())
		defer st.Close()
		first, err := Import(t.Context(), st, dir, "")
		require.NoError(t, err)

		all := messages.Query{All: true}
		require.Len(t, must(st.Messages(all))(t), first.Messages)
		require.Len(t, must(st.Requests(all))(t), first.Requests)
		require.Len(t, must(st.Claims(all))(t), first.Claims)
		require.Len(t, must(st.Sessions(all))(t), first.Sessions)
		require.Empty(t, must(st.OpenRequests())(t), "no old request runs by itself")
		profiles, presets := must(st.Profiles())(t), must(st.Presets())(t)
		require.Equal(t, first.Settings, len(profiles)+len(presets)+len(must(st.Overrides())(t)))
		for _, preset := range presets {
			profiles = append(profiles, preset.Profiles...)
		}
		for _, profile := range profiles {
			require.GreaterOrEqual(t, *cmp.Or(profile.MaxRestarts, new(0)), 0)
		}

		second := must(Import(t.Context(), st, dir, ""))(t)
		require.Zero(t, second.Messages+second.Requests+second.Claims+second.Sessions+second.Settings, "%+v", second)
	})
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		require.NoError(t, err)
		return value
	}
}

// FuzzTornLine puts what a crash may have left before a whole message.
func FuzzTornLine(f *testing.F) {
	f.Add(asked[:40])
	f.Add(asked)
	f.Fuzz(func(t *testing.T, torn string) {
		found, damage := parseLine([]byte(torn + asked))
		if len(found) == 0 || found[len(found)-1].Summary != "Do it" {
			require.Error(t, damage, "no message is lost in silence")
		}
	})
}
