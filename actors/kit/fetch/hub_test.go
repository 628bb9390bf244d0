package fetch

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/store/catalog"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestARevisionWithSlashesIsPinnedAndFetchedFromTheCDN(t *testing.T) {
	var content bytes.Buffer
	require.NoError(t, gzip.NewWriter(&content).Close())
	cdn := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(content.Bytes())
	})
	hub := Hub{Token: "hf_test", Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer hf_test", r.Header.Get("Authorization"))
		switch r.URL.EscapedPath() {
		case "/api/models/o/r/revision/refs%2Fpr%2F1":
			fmt.Fprintf(w, `{"sha":"c0ffee","siblings":[{"rfilename":"q4/a b.gguf","lfs":{"size":%d,"sha256":"%x"}}]}`, content.Len(), sha256.Sum256(content.Bytes()))
		case "/o/r/resolve/c0ffee/q4/a%20b.gguf":
			http.Redirect(w, r, cdn, http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	})}
	model, ok := ParseSource("https://hf.co/o/r/resolve/refs%2Fpr%2F1/q4/a%20b.gguf?download=true")
	require.True(t, ok)
	model, err := hub.Describe(t.Context(), model)
	require.NoError(t, err)
	assert.NoError(t, hub.Download(model, filepath.Join(t.TempDir(), "m.gguf"), func(_, _ uint64) {}).Run(t.Context()))
}

func TestTheHubsRefusalsAreExplained(t *testing.T) {
	for want, refusal := range map[string]struct {
		status int
		header http.Header
	}{
		"Invalid username or password.; check the repository's name": {401, http.Header{"X-Error-Message": {"Invalid username or password."}}},
		"accept the model's terms":                                   {403, http.Header{"X-Error-Code": {"GatedRepo"}}},
		"try again in 55 s":                                          {429, http.Header{"Ratelimit": {`"api";r=0;t=55`}}},
	} {
		hub := Hub{Endpoint: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			maps.Copy(w.Header(), refusal.header)
			w.WriteHeader(refusal.status)
		})}
		_, err := hub.Describe(t.Context(), catalog.Model{Repo: "o/r", Revision: "main"})
		assert.ErrorContains(t, err, want)
	}
}
