package gate

import (
	"path/filepath"

	"bcode/actors/kit/sandbox"
)

// WarmCache is what the base of a repository has built in earlier runs, for other commands to put a layer over.
func WarmCache(host sandbox.Host, repo string) string {
	return (&slot{dir: filepath.Join(SlotsOf(host, repo), "0")}).lasting()
}
