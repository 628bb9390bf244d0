// Package leaks knows which files and which strings are secrets.
package leaks

import (
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/zricethezav/gitleaks/v8/detect"
)

var (
	mu sync.Mutex
	// kept is weak because the rules take megabytes, and a daemon needs them only now and then.
	kept weak.Pointer[detect.Detector]
)

// Scanner finds secrets by gitleaks' own rules.
type Scanner struct{ detector *detect.Detector }

// NewScanner takes some tens of milliseconds, unless one is in use already.
func NewScanner() Scanner {
	mu.Lock()
	defer mu.Unlock()
	detector := kept.Value()
	if detector == nil {
		var err error
		if detector, err = detect.NewDetectorDefaultConfig(); err != nil {
			panic("internal error: cannot read gitleaks' rules: " + err.Error())
		}
		// Whoever writes the secret could write the comment that excuses it.
		detector.IgnoreGitleaksAllow = true
		kept = weak.Make(detector)
	}
	return Scanner{detector}
}

// Secret is one find. Line counts from 0.
type Secret struct {
	Rule, Value string
	Line        int
}

// Scan searches text from the file at path, which may be empty.
func (s Scanner) Scan(path, text string) (secrets []Secret) {
	//nolint:staticcheck // the type that replaces Fragment is not yet the one that Detect takes
	for _, found := range s.detector.Detect(detect.Fragment{Raw: text, FilePath: path}) {
		if found.Secret != "" {
			secrets = append(secrets, Secret{found.RuleID, found.Secret, found.StartLine})
		}
	}
	slices.SortFunc(secrets, func(a, b Secret) int { return a.Line - b.Line })
	return secrets
}

// Redact replaces each secret in text.
func (s Scanner) Redact(text string) string {
	var pairs []string
	for _, secret := range s.Scan("", text) {
		pairs = append(pairs, secret.Value, "[redacted]")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
