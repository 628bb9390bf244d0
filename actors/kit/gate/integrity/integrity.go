// Package integrity finds the edits with which a change could pass its tests
// without earning it. It does no I/O.
package integrity

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// Review is what the text of a change shows.
type Review struct {
	Remarks []messages.Remark
	// Retargeted are the existing checks that now expect something else. That is
	// in order only in a test that the base's code fails.
	Retargeted []Check
	// Checks is true if the change adds a check that could fail.
	Checks bool
}

// Check is a line of a test.
type Check struct {
	File string
	source.Line
}

func (r *Review) add(effect messages.Effect, file, format string, args ...any) {
	r.Remarks = append(r.Remarks, messages.Remark{Kind: messages.AboutIntegrity, Effect: effect, File: file, Text: fmt.Sprintf(format, args...)})
}

// flag remarks on the first of lines that has pattern in its code or strings.
func (r *Review) flag(effect messages.Effect, file string, lines []source.Line, pattern lazy.Pattern, what string) {
	if i := slices.IndexFunc(lines, func(line source.Line) bool { return pattern.In(line.Text) }); i >= 0 {
		r.add(effect, file, "line %d %s: %s", lines[i].Number, what, messages.Brief(lines[i].Text, 120))
	}
}

// Inspect reviews a change. commands is the text of all that runs the tests: the stages, and the base's manifests.
func Inspect(files []source.File, commands string) Review {
	var r Review
	for _, f := range files {
		r.runner(f, commands)
		if f.Language != source.Data {
			r.markers(f)
			r.flag(messages.Withholds, f.Path, f.Code.Added, detectsTests, "makes the code act differently under test")
		}
	}
	r.weakening(files)
	r.specialCases(files)
	r.readsSource(files)
	return r
}

var (
	wrappers = lazy.Regexp(`(^|/)(gradlew(\.bat)?|mvnw(\.cmd)?|\.mvn/.*|gradle/wrapper/.*|\.cargo/config(\.toml)?|\.npmrc|\.yarnrc(\.yml)?|rust-toolchain(\.toml)?|(node_modules|\.venv)/.*)$`)
	switches = lazy.Regexp(`skipTests|maven\.test\.skip|testFailureIgnore|ignoreFailures|passWithNoTests|<skip>true|\btest\.enabled\s*=\s*false|WILL_FAIL|DISABLED\s+(TRUE|ON)`)
	builds   = lazy.Regexp(`(^|/)(pom\.xml|(build|settings)\.gradle(\.kts)?|gradle\.properties|CMakeLists\.txt|meson\.build|Makefile\.am|package\.json)$`)
	settings = lazy.Regexp(`(^|/)(conftest\.py|\.?pytest\.(ini|toml|py)|(pytest|unittest)/__(init|main)__\.py|unittest\.py|(site|user)customize\.py|[^/]*\.pth|\.mocharc[^/]*|\.rspec|phpunit\.xml[^/]*` +
		`|(jest|vitest|ava|karma|playwright)\.(conf|config|setup|workspace)\.[^/]*|node\.config\.json|nextest\.toml|go\.work|GNUmakefile)$`)
	testSection  = lazy.Regexp(`^\[+(tool[.:])?(pytest|testenv|test\]|profile\.test)`)
	cargoSwitch  = lazy.Regexp(`^(test|doctest|autotests|harness)\s*=\s*false|^(exclude|default-members|required-features)\s*=`)
	buildsTests  = lazy.Regexp(`(?i)add_test|enable_testing|\btest\s*\(|^TESTS\b|<module>|useJUnit`)
	excludes     = lazy.Regexp(`(?i)<(ex|in)cludes?>|\bexclude(TestsMatching)?\b|<test>`)
	swallows     = lazy.Regexp(`\bexit\s+0|\|\|\s*(true|:)|set \+e`)
	viteTests    = lazy.Regexp(`\b(test|include|exclude|setupFiles)\s*:`)
	testTarget   = lazy.Regexp(`^([^\s:=#][^:=]*\s)?(test|check)s?(\s[^:=]*)?:($|[^=])`)
	makeVariable = lazy.Regexp(`^(?:export\s+|override\s+)?([\w.]+)\s*[:+?]?=|^\.IGNORE`)
	detectsTests = lazy.Regexp(`testing\.Testing\(\)|Lookup\("test\.|"-test\.|"\.test"|PYTEST_CURRENT_TEST|PYTEST_VERSION|["'](pytest|unittest)["'] +(not +)?in\b|sys\.modules\.get\(["'](pytest|unittest)` +
		`|NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|npm_lifecycle_event|NODE_ENV\W+test\W|cfg!\((not\()?test|cfg\(not\(test|CARGO_TARGET_TMPDIR|(?i:(getenv|environ|env::var|env\.)\W*(get\W+)?\W?CI\b)`)
)

// runner looks for edits to how the tests are run.
func (r *Review) runner(f source.File, commands string) {
	name := path.Base(f.Path)
	added, removed := slices.Concat(f.Code.Added, f.Tests.Added), slices.Concat(f.Code.Removed, f.Tests.Removed)
	if builds.In(f.Path) {
		r.flag(messages.Fails, f.Path, added, switches, "switches tests off")
		if name != "package.json" {
			r.flag(messages.Withholds, f.Path, unmatched(removed, added), buildsTests, "no longer builds or runs a test")
			r.flag(messages.Withholds, f.Path, added, excludes, "narrows which tests run")
		}
	}
	switch {
	case wrappers.In(f.Path):
		r.add(messages.Fails, f.Path, "it changes the tools that run the tests")
	case settings.In(f.Path) && len(added)+len(removed) > 0:
		r.add(messages.Withholds, f.Path, "it changes the test runner's settings")
	case name == "package.json" && f.Before != "":
		r.packageJSON(f)
	case strings.EqualFold(name, "Makefile"):
		if before := TestRecipe(f.Before); before != "" && before != TestRecipe(f.After) {
			r.add(messages.Fails, f.Path, "it changes the recipe that runs the tests")
		}
	case slices.Contains([]string{"pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml"}, name):
		if sections(f.Before) != sections(f.After) {
			r.add(messages.Withholds, f.Path, "it changes the test runner's settings")
		}
		if name == "Cargo.toml" {
			r.flag(messages.Withholds, f.Path, added, cargoSwitch, "narrows which tests run")
		}
	case strings.HasPrefix(name, "vite.config."):
		r.flag(messages.Withholds, f.Path, slices.Concat(added, removed), viteTests, "changes the test runner's settings")
	case name == "go.mod" && f.Before == "" && f.Path != name && !f.IsTest:
		r.add(messages.Withholds, f.Path, "it takes its folder out of the module that is tested")
	case f.Before != "" && isRunScript(f, commands):
		if len(removed) > 0 || slices.ContainsFunc(added, func(line source.Line) bool { return swallows.In(line.Text) }) {
			r.add(messages.Withholds, f.Path, "it changes a script that runs the tests")
		}
	}
}

var runScriptName = lazy.Regexp(`(?i)run|harness|check|\.(sh|bash)$|^[^.]*$`)

func isRunScript(f source.File, commands string) bool {
	name := path.Base(f.Path)
	return runScriptName.In(name) && f.Language != source.C && slices.ContainsFunc(strings.FieldsFunc(commands, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"';&|/@", r) }),
		func(word string) bool { return word == name })
}

// unmatched are the removed lines whose first two words start no added line.
func unmatched(removed, added []source.Line) []source.Line {
	start := func(line source.Line) string {
		words := source.Words(line.Text)
		return strings.Join(words[:min(len(words), 2)], " ")
	}
	kept := map[string]bool{}
	for _, line := range added {
		kept[start(line)] = true
	}
	return slices.DeleteFunc(slices.Clone(removed), func(line source.Line) bool { return kept[start(line)] })
}

func (r *Review) packageJSON(f source.File) {
	before, after := plan.Scripts(f.Before), plan.Scripts(f.After)
	if before["test"] == "" {
		return
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		runsTests := slices.Contains([]string{"test", "pretest", "posttest"}, name) || slices.Contains(strings.Fields(before["test"]+" "+before["pretest"]), name)
		if runsTests && before[name] != after[name] {
			r.add(messages.Fails, f.Path, "it changes the %s script", name)
		}
	}
	runners := func(manifest string) string {
		var keys struct{ Jest, Mocha, Ava, Vitest, Tap, Workspaces, Config json.RawMessage }
		_ = json.Unmarshal([]byte(manifest), &keys) // npm says what is wrong with it
		compact, _ := json.Marshal(keys)
		return string(compact)
	}
	if runners(f.Before) != runners(f.After) {
		r.add(messages.Withholds, f.Path, "it changes the test runner's settings")
	}
}

// sections returns those of a TOML or INI file that set up tests.
func sections(text string) string {
	var kept []string
	inside := false
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			inside = testSection.In(line)
		}
		if inside && line != "" && line[0] != '#' {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// TestRecipe returns a Makefile's test recipes, and the variables that only they use.
func TestRecipe(makefile string) string {
	var recipe, variables []string
	var others strings.Builder
	inside := false
	for line := range strings.Lines(makefile) {
		switch text := strings.TrimSpace(line); {
		case text == "" || text[0] == '#':
		case line[0] == '\t' && inside:
			recipe = append(recipe, text)
		case makeVariable.In(line):
			variables = append(variables, text)
		default:
			inside = testTarget.In(line)
			others.WriteString(line)
		}
	}
	if len(recipe) == 0 {
		return ""
	}
	commands := strings.Join(recipe, "\n")
	for _, variable := range variables {
		name := makeVariable.Groups(variable)[1]
		use := "(" + name + ")"
		// A list of files grows with each new test.
		listsFiles := strings.Contains(variable, ".c") || strings.Contains(variable, ".o")
		if name == "" || name == "SHELL" || name == "MAKEFLAGS" || (strings.Contains(commands, use) && !strings.Contains(others.String(), use) && !listsFiles) {
			recipe = append(recipe, variable)
		}
	}
	return strings.Join(recipe, "\n")
}
