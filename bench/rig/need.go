package rig

import (
	"os"
	"testing"
)

// Lacks skips a test that this machine cannot run, with the reason. In CI, where
// everything is installed, it fails the test instead.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}
