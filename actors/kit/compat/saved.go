package compat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// keepSaved is how long the runs of a check that was cut short wait for the next.
const keepSaved = 24 * time.Hour

// savedFile is in the cache, so failing to read or write it costs only a run.
func (c *check) savedFile(key string) string {
	return filepath.Join(c.Host.Home.Cache(), "compat", fmt.Sprintf("%x.json", sha256.Sum256([]byte(c.Host.Kind()+key))))
}

// saved returns nil unless a check that did not finish has made the run.
func (c *check) saved(key string) (o *outcome) {
	content, _ := os.ReadFile(c.savedFile(key))
	if json.Unmarshal(content, &o) != nil || o == nil {
		return nil
	}
	o.Run.Reused = true
	return o
}

func (c *check) save(key string, o *outcome) {
	content, err := json.Marshal(o)
	if err == nil && os.MkdirAll(filepath.Dir(c.savedFile(key)), 0o700) == nil {
		_ = os.WriteFile(c.savedFile(key), content, 0o600) // half a file is no JSON
	}
}

// dropSaved ends a check that finished. The next starts afresh, since the user may have installed what was missing.
func (c *check) dropSaved() {
	for key := range c.runs {
		_ = os.Remove(c.savedFile(key))
	}
	folder := filepath.Dir(c.savedFile(""))
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepSaved {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
