package rig

import "os"

// Test is the part of testing.TB that Lacks needs. That package stays out of the program.
type Test interface {
	Helper()
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Lacks skips a test that this machine cannot run, with the reason. In CI, where
// everything is installed, it fails the test instead.
func Lacks(t Test, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}
