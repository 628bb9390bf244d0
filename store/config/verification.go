package config

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// VerificationFile is where a repository says how its changes are checked.
const VerificationFile = ".bcode/verification.yaml"

// Verification is that file. With no stages, presets apply.
type Verification struct {
	Version         Count    `yaml:"version"`
	MaxChangedFiles Count    `yaml:"max_changed_files"`
	DenyPaths       []string `yaml:"deny_paths"`
	// NotSecret are files that only look secret, such as keys made for tests.
	NotSecret       []string `yaml:"not_secret"`
	Mutation        string   `yaml:"mutation"`
	Mutants         Count    `yaml:"mutants"`
	MutationTimeout Duration `yaml:"mutation_timeout"`
	Stages          []Stage  `yaml:"stages"`
}

// How much mutation counts.
const (
	MutationOff      = "off"
	MutationAdvisory = "advisory"
	MutationRequired = "required"
	MutationStrict   = "strict"
)

// The scopes and kinds of a stage.
const (
	ScopeTargeted = "targeted"
	ScopeFull     = "full"

	KindSyntax = "syntax"
	KindBuild  = "build"
	KindTest   = "test"
)

// Stage is one command of the gate.
type Stage struct {
	Name string   `yaml:"name"`
	Run  []string `yaml:"run"`
	// Dir and Requires start at the top of the repository.
	Dir      string   `yaml:"dir"`
	Requires []string `yaml:"requires"`
	Scope    string   `yaml:"scope"`
	Kind     string   `yaml:"kind"`
	Tests    *Flag    `yaml:"tests"`
	Optional Flag     `yaml:"optional"`
	Timeout  Duration `yaml:"timeout"`
}

// ParseVerification reads the file as it is saved. An empty one gives the defaults.
func ParseVerification(saved string) (*Verification, error) {
	v := &Verification{Version: 1, MaxChangedFiles: 200, Mutation: MutationAdvisory, Mutants: 8, MutationTimeout: Duration(5 * time.Minute)}
	text, err := readText(VerificationFile, strings.NewReader(saved))
	if err != nil {
		return nil, err
	}
	return v, parse(VerificationFile, text, v)
}

func (v *Verification) validate() *fault {
	v.Mutation = cmp.Or(strings.ToLower(v.Mutation), MutationAdvisory)
	named := map[string]bool{}
	for i := range v.Stages {
		stage := &v.Stages[i]
		if f := cmp.Or(stage.validate(), faultIf(named[stage.Name], "is used twice", "name")); f != nil {
			return f.under("stages", strconv.Itoa(i+1))
		}
		named[stage.Name] = true
	}
	malformed := func(pattern string) bool { return !doublestar.ValidatePattern(pattern) }
	return cmp.Or(
		faultIf(v.Version != 1, "this bcode reads version 1", "version"),
		faultIf(v.MaxChangedFiles < 1, "must be 1 or more", "max_changed_files"),
		faultIf(slices.ContainsFunc(v.DenyPaths, malformed), "has a malformed pattern", "deny_paths"),
		faultIf(slices.ContainsFunc(v.NotSecret, malformed), "has a malformed pattern", "not_secret"),
		oneOf(v.Mutation, MutationOff, MutationAdvisory, MutationRequired, MutationStrict).under("mutation"),
	)
}

func (s *Stage) validate() *fault {
	s.Scope, s.Kind, s.Dir = strings.ToLower(s.Scope), strings.ToLower(s.Kind), path.Clean(s.Dir)
	for i, required := range s.Requires {
		s.Requires[i] = path.Clean(required)
	}
	return cmp.Or(
		faultIf(s.Name == "", "is missing", "name"),
		faultIf(len(s.Run) == 0 || s.Run[0] == "", "needs a command, such as [make, test]", "run"),
		faultIf(!filepath.IsLocal(s.Dir), "must be inside the repository", "dir"),
		oneOf(s.Scope, "always", ScopeTargeted, ScopeFull).under("scope"),
		oneOf(s.Kind, KindSyntax, KindBuild, KindTest).under("kind"),
	)
}
