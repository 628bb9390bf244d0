package plan

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/lazy"
	"bcode/store/config"
)

// deepestProject is how many folders down a nested project is looked for.
const deepestProject = 3

var (
	markers = strings.Fields(`go.mod package.json Cargo.toml pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts
		pyproject.toml setup.py CMakeLists.txt meson.build Gemfile composer.json Chart.yaml`)
	notProjects = lazy.Regexp(`(^|/)(\.[^/]+|vendor|node_modules|third_party|testdata|fixtures?|__fixtures__|examples?|tests?)(/|$)`)
	pythonTest  = lazy.Regexp(`(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$`)
	makeTarget  = lazy.Regexp(`(?m)^(test|check)[ \t]*:([^=]|$)`)
	javaReports = []string{"**/target/surefire-reports/TEST-*.xml", "**/build/test-results/**/TEST-*.xml"}
)

// Tree is the part of a commit that presets go by.
type Tree struct {
	Files []string
	// Content has the files that Manifests names.
	Content map[string]string
}

// Projects returns the folders that have a project of their own, outermost first. The top is one.
func Projects(files []string) []string {
	folders := map[string]bool{".": true}
	for _, file := range files {
		if slices.Contains(markers, path.Base(file)) && strings.Count(file, "/") <= deepestProject && !notProjects.In(path.Dir(file)) {
			folders[path.Dir(file)] = true
		}
	}
	delete(folders, ".")
	return append([]string{"."}, slices.Sorted(maps.Keys(folders))...)
}

// Manifests are the files whose content matters to Presets.
func Manifests(projects []string) (names []string) {
	for _, folder := range projects {
		for _, name := range []string{"package.json", "Cargo.toml", "Makefile"} {
			names = append(names, path.Join(folder, name))
		}
	}
	return names
}

// project is one folder of a tree, with the stages found so far.
type project struct {
	Tree
	dir    string
	all    map[string]bool
	stages []Stage
}

// Presets gives the stages for every language of every project in the tree.
func Presets(tree Tree) (stages []Stage) {
	all, folders := map[string]bool{}, Projects(tree.Files)
	for _, file := range tree.Files {
		all[file] = true
	}
	for _, dir := range folders {
		p := &project{Tree: tree, dir: dir, all: all}
		p.goStages()
		p.nodeStages()
		p.pythonStages(folders)
		p.compiledStages()
		p.scriptStages()
		drivesAll := p.makeStages()
		if stages = append(stages, p.stages...); drivesAll && dir == "." {
			break
		}
	}
	return stages
}

func (p *project) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.all[path.Join(p.dir, name)] })
}

// hasEnding looks at any depth.
func (p *project) hasEnding(endings ...string) bool {
	return slices.ContainsFunc(p.Files, func(file string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(file, ending) }) && Within(p.dir, file)
	})
}

// Within reports whether file is below dir.
func Within(dir, file string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

// isPartOf reports whether a folder above has the manifest, with sign in it.
func (p *project) isPartOf(manifest, sign string) bool {
	for dir := p.dir; dir != "."; {
		dir = path.Dir(dir)
		if name := path.Join(dir, manifest); p.all[name] && strings.Contains(p.Content[name], sign) {
			return true
		}
	}
	return false
}

// add returns the stage for the caller to adjust.
func (p *project) add(name, kind, requires string, argv ...string) *Stage {
	stage := Stage{Stage: config.Stage{Name: path.Join(p.dir, name), Kind: kind, Dir: p.dir, Run: argv}, Preset: true, Runner: runnerOf(argv)}
	if requires != "" {
		stage.Requires = []string{path.Join(p.dir, requires)}
	}
	if kind == config.KindTest {
		stage.Timeout = config.Duration(30 * time.Minute)
	}
	p.stages = append(p.stages, stage)
	return &p.stages[len(p.stages)-1]
}

func script(text string) []string { return []string{"/bin/sh", "-c", text, "sh"} }

// runGofmt fails for a file that is not formatted, which gofmt alone does not.
const runGofmt = `root=$(go env GOROOT) && files=$("$root/bin/gofmt" -l "$@") || exit
for file in $files; do echo "$file: error: it is not formatted"; done; [ -z "$files" ]`

func (p *project) goStages() {
	if !p.has("go.mod") {
		return
	}
	p.add("gofmt", config.KindSyntax, "go.mod", append(script(runGofmt), Files)...).Ending = ".go"
	p.add("go-build", config.KindBuild, "go.mod", "go", "build", "-o", "/dev/null", Packages)
	p.add("go-vet", config.KindSyntax, "go.mod", "go", "vet", Packages)
	p.add("go-test", config.KindTest, "go.mod", "go", "test", Packages)
	// Its defaults are not the repository's rules.
	if p.has(".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json") {
		lint := p.add("golangci-lint", config.KindSyntax, "go.mod", "golangci-lint", "run")
		lint.Scope, lint.Optional = config.ScopeFull, true
	}
}

// Scripts returns those of a package.json, less a test script that runs nothing, as the one from `npm init`.
func Scripts(manifest string) map[string]string {
	var parsed struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(manifest, "\ufeff")), &parsed) // npm says what is wrong with it
	if runsNothing.In(parsed.Scripts["test"]) {
		delete(parsed.Scripts, "test")
	}
	return parsed.Scripts
}

var runsNothing = lazy.Regexp(`^((echo\b[^;&|]*|true|:|exit \d)\s*(&&|;|$)\s*)+$`)

var lastRunner = lazy.Regexp(`(?:^|[\s/])(jest|vitest)(?:\s[^;&|]*)?$`)

func (p *project) nodeStages() {
	if !p.has("package.json") {
		return
	}
	if root := p.Content["package.json"]; p.dir != "." && Scripts(root)["test"] != "" && (strings.Contains(root, `"workspaces"`) || p.all["pnpm-workspace.yaml"]) {
		return
	}
	scripts := Scripts(p.Content[path.Join(p.dir, "package.json")])
	if p.has("tsconfig.json") {
		p.add("tsc", config.KindSyntax, "tsconfig.json", "tsc", "--noEmit")
	}
	if scripts["lint"] != "" {
		p.add("npm-lint", config.KindSyntax, "package.json", "npm", "run", "lint")
	}
	if scripts["test"] != "" {
		test := p.add("npm-test", config.KindTest, "package.json", "npm", "test")
		if m := lastRunner.Groups(scripts["test"]); m != nil {
			test.Run = append(test.Run, "--", map[string]string{"jest": "--verbose", "vitest": "--reporter=verbose"}[m[1]])
		}
	}
	if scripts["build"] != "" {
		p.add("npm-build", config.KindBuild, "package.json", "npm", "run", "build").Scope = config.ScopeFull
	}
}

// runPython takes the pytest that belongs to the interpreter, so that a virtualenv's packages are found.
const runPython = `if python3 -c 'import importlib.util as i, sys; sys.exit(not i.find_spec("pytest"))'; then exec python3 -m pytest "$@"
elif command -v pytest >/dev/null; then exec pytest "$@"; fi
for start in tests test .; do [ -d $start ] && [ ! -f $start/__init__.py ] && break; done
exec python3 -m unittest discover -v -s $start -p '*test*.py'`

// pythonStages leaves each test to the innermost Python project that holds it.
func (p *project) pythonStages(folders []string) {
	owners := slices.DeleteFunc(slices.Clone(folders), func(dir string) bool {
		return dir != "." && !p.all[dir+"/pyproject.toml"] && !p.all[dir+"/setup.py"]
	})
	inner := slices.DeleteFunc(slices.Clone(owners), func(dir string) bool { return dir == p.dir || !Within(p.dir, dir) })
	owns := func(file string) bool {
		return strings.HasSuffix(file, ".py") && pythonTest.In(file) && Within(p.dir, file) && !strings.Contains("/"+file, "/testdata/") &&
			!slices.ContainsFunc(inner, func(dir string) bool { return Within(dir, file) })
	}
	if slices.Contains(owners, p.dir) && slices.ContainsFunc(p.Files, owns) {
		test := p.add("python-test", config.KindTest, "", script(runPython)...)
		test.Runner = Pytest
		for _, dir := range inner {
			test.Run = append(test.Run, "--ignore="+strings.TrimPrefix(dir, p.dir+"/"))
		}
	}
}

// buildFolder is inside the tree, so that it lasts from the build to the tests.
const buildFolder = ".bcode-build"

// Leftovers are what presets write into a tree, whether or not the repository ignores it.
var Leftovers = []string{buildFolder, "target", ".gradle", "__pycache__", ".pytest_cache", ".phpunit.result.cache"}

func (p *project) compiledStages() {
	if p.has("Cargo.toml") && !p.isPartOf("Cargo.toml", "[workspace]") {
		p.add("cargo-build", config.KindBuild, "Cargo.toml", "cargo", "build", "--workspace")
		p.add("cargo-test", config.KindTest, "Cargo.toml", "cargo", "test", "--workspace")
	}
	switch gradle := p.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"); {
	case p.has("pom.xml") && !p.isPartOf("pom.xml", ""):
		p.add("maven-compile", config.KindSyntax, "pom.xml", "mvn", "--offline", "--batch-mode", "--quiet", "test-compile")
		p.add("maven-test", config.KindTest, "pom.xml", "mvn", "--offline", "--batch-mode", "--fail-at-end", "test").Reports = javaReports
	case gradle && !p.has("pom.xml") && !p.isPartOf("settings.gradle", "") && !p.isPartOf("settings.gradle.kts", ""):
		p.add("gradle-compile", config.KindSyntax, "", "gradle", "--offline", "--no-daemon", "testClasses")
		p.add("gradle-test", config.KindTest, "", "gradle", "--offline", "--no-daemon", "--continue", "cleanTest", "test").Reports = javaReports
	}
	switch {
	case p.has("CMakeLists.txt") && !p.isPartOf("CMakeLists.txt", ""):
		p.add("cmake-build", config.KindBuild, "CMakeLists.txt", script("cmake -B "+buildFolder+" >/dev/null && cmake --build "+buildFolder)...)
		p.add("ctest", config.KindTest, "CMakeLists.txt", "ctest", "--test-dir", buildFolder, "--output-on-failure")
	case p.has("meson.build") && !p.isPartOf("meson.build", ""):
		p.add("meson-build", config.KindBuild, "meson.build", script("{ [ -d "+buildFolder+" ] || meson setup "+buildFolder+"; } && meson compile -C "+buildFolder)...)
		p.add("meson-test", config.KindTest, "meson.build", "meson", "test", "-C", buildFolder, "--print-errorlogs")
	case p.has("configure.ac") && len(p.stages) == 0:
		p.add("autotools-build", config.KindBuild, "configure.ac", script("{ [ -f Makefile ] || { autoreconf -i && ./configure; }; } && make")...)
		p.add("make-check", config.KindTest, "configure.ac", "make", "-k", "check")
	case p.has("Makefile") && len(p.stages) == 0 && p.hasEnding(".c", ".cc", ".cpp"):
		p.add("make-build", config.KindBuild, "Makefile", "make")
	}
}

func (p *project) scriptStages() {
	if p.has("Gemfile", "Rakefile") || (p.dir == "." && p.hasEnding(".gemspec")) {
		runner := `ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].each { |f| require "./#{f}" }' -- -v`
		if p.hasEnding("_spec.rb") {
			runner = "rspec"
		} else if p.has("Rakefile") {
			runner = "rake test"
		}
		if p.has("Gemfile") {
			runner = "bundle exec " + runner
		}
		p.add("ruby-test", config.KindTest, "", script("exec "+runner)...)
	}
	if p.has("composer.json") {
		const report = buildFolder + "/junit.xml"
		p.add("php-test", config.KindTest, "composer.json", script(`exec "$(command -v pest || echo phpunit)" --log-junit `+report)...).Reports = []string{report}
	}
	if p.dir == "." && p.hasEnding(".tf") {
		p.add("terraform-fmt", config.KindSyntax, "", "terraform", "fmt", "-check", "-recursive").Optional = true
	}
	if p.has("Chart.yaml") {
		p.add("helm-lint", config.KindSyntax, "Chart.yaml", "helm", "lint", ".").Optional = true
	}
}

// makeStages reports whether the Makefile is what tests the project.
func (p *project) makeStages() bool {
	target := makeTarget.Groups(p.Content[path.Join(p.dir, "Makefile")])
	if target == nil || slices.ContainsFunc(p.stages, Stage.IsTest) {
		return false
	}
	p.add("make-test", config.KindTest, "Makefile", "make", "-k", target[1])
	return true
}
