// Package plan decides which commands judge a repository. It does no I/O.
package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/gate/results"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/lazy"
	"bcode/messages"
	"bcode/store/config"
)

// Placeholders in a stage's command.
const (
	Packages = "{packages}"
	// Files are the changed ones with the stage's Ending.
	Files = "{files}"
)

const defaultTimeout = 10 * time.Minute

// Runner is a tool that the gate knows how to aim at some tests only.
type Runner int

const (
	OtherRunner Runner = iota
	GoTest
	Pytest
	Unittest
	CargoTest
)

// Formats are none for a runner that is not known. The Python preset falls back on unittest.
func (r Runner) Formats() []results.Format {
	return map[Runner][]results.Format{
		GoTest: {results.GoTest}, Pytest: {results.Pytest, results.Unittest}, Unittest: {results.Unittest}, CargoTest: {results.Cargo},
	}[r]
}

// Language is that of its tests. It is false for a runner that is not known.
func (r Runner) Language() (source.Language, bool) {
	language, known := map[Runner]source.Language{GoTest: source.Go, Pytest: source.Python, Unittest: source.Python, CargoTest: source.Rust}[r]
	return language, known
}

// Stage is a command, and what the gate knows of it.
type Stage struct {
	config.Stage
	Runner Runner
	// Ending selects Files.
	Ending string
	// Preset is true unless the repository's own file names the stage.
	Preset bool
	// Script is what npm or make runs for it.
	Script string
	// Added is true of a preset that only the change has.
	Added bool
	// Reports are globs for the JUnit files that it writes.
	Reports []string
}

func (s Stage) IsTest() bool { return s.Kind == config.KindTest }

// Compiles reports whether it runs go or cargo itself, which keep their work in the cache and not in the tree.
func (s Stage) Compiles() bool { return slices.Contains([]string{"go", "cargo"}, path.Base(s.Run[0])) }

// Prepares reports whether test may need what s leaves in the tree.
func (s Stage) Prepares(test Stage) bool {
	return s.Kind == config.KindBuild && s.Dir == test.Dir && !s.Compiles() && s.Scope != config.ScopeFull
}

// TakesPackages reports whether it can be aimed at some Go packages.
func (s Stage) TakesPackages() bool {
	return slices.ContainsFunc(s.Run, func(argument string) bool { return strings.Contains(argument, Packages) })
}

var (
	nextCommand = lazy.Regexp(`&&|\n`)
	setsUp      = lazy.Regexp(`^\s*(@?(cd|echo|export|mkdir)\s|\w+\s*[:?+]?=|$)`)
)

// Chains reports whether it runs several commands, of which one that fails stops the rest.
func (s Stage) Chains() bool {
	script := cmp.Or(s.Script, s.Run[len(s.Run)-1])
	return s.Runner == OtherRunner && len(slices.DeleteFunc(nextCommand().Split(script, -1), setsUp.In)) > 1
}

// Limit is its timeout.
func (s Stage) Limit() time.Duration { return cmp.Or(s.Timeout.Std(), defaultTimeout) }

var (
	saysTest  = lazy.Regexp(`(?i)test`)
	saysJava  = lazy.Regexp(`mvn|gradle`)
	saysBuild = lazy.Regexp(`(?i)build|compile`)
)

// Configured completes the stages that a repository names.
func Configured(named []config.Stage) []Stage {
	stages := make([]Stage, len(named))
	for i, stage := range named {
		command := strings.Join(stage.Run, " ")
		// The shell's own `test -z` is no sign of tests.
		guessed := saysTest.In(stage.Name + strings.ReplaceAll(command, "test -", ""))
		switch {
		case stage.Tests != nil && bool(*stage.Tests), stage.Tests == nil && stage.Kind == "" && guessed:
			stage.Kind = config.KindTest
		case stage.Kind == config.KindTest && stage.Tests != nil:
			stage.Kind = config.KindSyntax
		case stage.Kind == "" && saysBuild.In(stage.Name+command):
			stage.Kind = config.KindBuild
		}
		if stages[i] = (Stage{Stage: stage, Runner: runnerOf(stage.Run)}); saysJava.In(command) {
			stages[i].Reports = javaReports
		}
	}
	return stages
}

func runnerOf(argv []string) Runner {
	words := slices.Concat([]string{path.Base(argv[0])}, argv[1:], []string{"", ""})
	module := ""
	if strings.HasPrefix(words[0], "python") && words[1] == "-m" {
		module = words[2]
	}
	switch {
	case words[0] == "go" && words[1] == "test":
		return GoTest
	case words[0] == "cargo" && words[1] == "test":
		return CargoTest
	case words[0] == "pytest" || module == "pytest":
		return Pytest
	case module == "unittest":
		return Unittest
	}
	return OtherRunner
}

// Aim narrows a run. The zero value is all of it.
type Aim struct {
	// Packages are Go's, and Files what the Files placeholder stands for.
	Packages, Files []string
	// TestFiles and Tests are for a runner that can take them.
	TestFiles, Tests []string
	// BuildOnly is for a stage that Compiles.
	BuildOnly bool
}

var plainTestName = lazy.Regexp(`^[\w:]+$`)

// Selection names tests as their runner does, or is nil if it cannot be given just those.
func Selection(runner Runner, tests []results.Test) (names []string) {
	const most = 50
	for _, test := range tests {
		name, _, _ := strings.Cut(test.Name, "/")
		if !plainTestName.In(name) || (runner == CargoTest && name != test.Name) {
			return nil
		}
		names = append(names, name)
	}
	if names = slices.Compact(names); len(names) > most {
		return nil
	}
	return names
}

// Command returns the stage's arguments and variables, with what makes its runner name each test and go on after a failure.
func (s Stage) Command(aim Aim, goFlags string) (argv []string, env messages.Env) {
	if len(aim.Packages) == 0 {
		aim.Packages = []string{"./..."}
	}
	for _, argument := range s.Run {
		switch argument {
		case Packages:
			argv = append(argv, aim.Packages...)
		case Files:
			argv = append(argv, aim.Files...)
		default:
			argv = append(argv, strings.ReplaceAll(argument, Packages, quoted(aim.Packages)))
		}
	}
	if !s.IsTest() {
		return argv, nil
	}
	env = messages.Env{"PYTEST_ADDOPTS=-rpfExX --continue-on-collection-errors --maxfail=0 -p no:cacheprovider", "TESTOPTS=-v"}
	switch s.Runner {
	case GoTest:
		flags := []string{"-v", "-count=1"}
		if aim.BuildOnly {
			flags = append(flags, "-exec=true")
		} else if len(aim.Tests) > 0 {
			flags = append(flags, "-run=^("+strings.Join(aim.Tests, "|")+")$")
		}
		argv = slices.Insert(argv, 2, flags...)
	case CargoTest:
		if !slices.Contains(argv, "--no-fail-fast") {
			argv = slices.Insert(argv, 2, "--no-fail-fast")
		}
		if aim.BuildOnly {
			argv = slices.Insert(argv, 2, "--no-run")
		} else if len(aim.Tests) > 0 && s.Preset {
			argv = slices.Concat(argv, []string{"--tests", "--", "--exact"}, aim.Tests)
		}
	case Pytest:
		if s.Preset {
			argv = append(argv, aim.TestFiles...)
		}
	case Unittest:
		argv = slices.Insert(argv, max(slices.Index(argv, "unittest"), slices.Index(argv, "discover"))+1, "-v")
	default:
		// This reaches a `go test` inside a script or a Makefile.
		env = append(env, "GOFLAGS="+strings.TrimSpace(goFlags+" -v -count=1"))
	}
	return argv, env
}

var plainPath = lazy.Regexp(`^[\w./@+-]+$`)

// quoted is for packages inside a shell's script, to which a folder's name must stay text.
func quoted(packages []string) string {
	if slices.ContainsFunc(packages, func(name string) bool { return !plainPath.In(name) }) {
		return "./..."
	}
	return strings.Join(packages, " ")
}

var forbidden = []struct {
	what    string
	pattern lazy.Pattern
}{
	{"pushes or rewrites history", lazy.Regexp(`\bgit\s+(-\S+\s+([^-\s]\S*\s+)?)*(push|merge\s|reset\s[^;&|]*--hard)`)},
	{"changes infrastructure", lazy.Regexp(`\b(terraform|tofu|pulumi|kubectl|helm)\s+(-\S+\s+([^-\s]\S*\s+)?)*(apply|destroy|up|delete|install|upgrade|uninstall)\b`)},
	{"publishes", lazy.Regexp(`\b((npm|pnpm|yarn|cargo|poetry)\s+publish|twine\s+upload|(docker|podman|gem)\s+push|mvnw?\s[^;&|]*\bdeploy)\b`)},
	{"pipes a download into an interpreter", lazy.Regexp(`\b(curl|wget)\b[^;&]*\|\s*(sudo\s+)?((ba|z|da)?sh|python3?|node|perl|ruby)\b`)},
	{"deletes the root or home folder", lazy.Regexp(`\brm\s+(-\S+\s+)+"?(/|~|\$HOME|\$\{HOME\})/?\*?"?(\s|;|$)`)},
}

// Forbidden says what is wrong with a command that no check has reason to run, or returns "".
func (s Stage) Forbidden() string {
	for _, rule := range forbidden {
		if !s.Preset && rule.pattern.In(strings.Join(s.Run, " ")) {
			return rule.what
		}
	}
	return ""
}
