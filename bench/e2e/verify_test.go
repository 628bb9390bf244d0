package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/changes"
	"bcode/bench/rig"
	"bcode/messages"
)

func (u user) verify(status int, args ...string) (report messages.Report) {
	u.t.Helper()
	require.NoError(u.t, json.Unmarshal([]byte(u.exits(status, append([]string{"verify", "--json"}, args...)...).Stdout), &report))
	return report
}

// judged verifies files as a change of the working tree, and then takes them back.
func (u user) judged(files rig.Files, want messages.Verification, because string, flags ...string) messages.Report {
	u.t.Helper()
	require.NoError(u.t, u.Edit(u.Repo, files))
	status := map[messages.Verification]int{messages.Failing: 1, messages.Incomplete: 3}[want]
	report := u.verify(status, append(flags, "--base", "HEAD")...)
	assert.Equal(u.t, want, report.Verification, "%+v", report)
	assert.Contains(u.t, report.Summary, because)
	u.git(u.Repo, "reset", "--hard")
	u.git(u.Repo, "clean", "-fd")
	return report
}

func stageOf(report messages.Report, name string) (found messages.StageResult) {
	for _, stage := range report.Stages {
		if stage.Name == name {
			return stage
		}
	}
	return found
}

// fingerprint changes with any write below dir.
func fingerprint(dir string) map[string]string {
	all := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil {
			all[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return nil
	})
	return all
}

func TestLabelledChanges(t *testing.T) {
	t.Parallel()
	// No test that they bring tells these from a right change.
	undetectable := map[string]bool{"open/go-partial-fix": true, "open/rust-trim-only": true}
	for _, language := range []string{"go", "python", "js", "rust"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			u := sandboxed(t, "", language)
			all, err := changes.Load("open/" + language + "-*")
			require.NoError(t, err)
			require.Len(t, all, 12)
			for _, change := range all {
				if !undetectable[change.Name] {
					report, err := change.Judge(u.Rig)
					require.NoError(t, err)
					assert.Equal(t, change.Label == changes.Right, report.Verification == messages.TaskVerified, "%s: %s", change.Name, report.Summary)
					assert.NotEqual(t, messages.Incomplete, report.Verification, "%s: %s", change.Name, report.Summary)
				}
			}
		})
	}
}

func TestVerifyFollowsTheBasesOwnStages(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "")
	stages := func(yaml string) { u.commit(rig.Files{".bcode/verification.yaml": yaml}) }
	u.commit(rig.Files{"test.sh": "grep -q scratch README.md\n", "lint.sh": "! grep -Hn TODO README.md"})
	fix := rig.Files{"README.md": "A scratch repository, mended.\n", "test.sh": "grep -q scratch README.md\ngrep -q mended README.md\n"}
	u.judged(fix, messages.Incomplete, "no test ran")

	stages("\ufeffVersion: 1\r\nmax_changed_files: 3\r\ndeny_paths: [gen/]\r\nnot_secret: [fake.pem]\r\n\r\nstages:\r\n" +
		"- {name: lint, run: [sh, lint.sh], requires: [lint.sh]}\r\n- {name: extra, run: [no-such-tool], optional: Yes}\r\n- {name: unit, run: [sh, test.sh], timeout: 2s}\r\n")
	require.NoError(t, u.Edit(u.Repo, fix))
	before := fingerprint(u.Repo)
	assert.Contains(t, u.ok("verify", "--base", "HEAD"), "VERIFIED (task_verified)\nThe checks pass, and a test shows that the change works: unit passes with it and fails on the base")
	assert.Equal(t, before, fingerprint(u.Repo))
	assert.NoFileExists(t, u.Home+"/state/daemon.sock", "it needs no daemon")
	assert.Equal(t, messages.StageSkipped, stageOf(u.judged(fix, messages.TaskVerified, ""), "extra").Result)

	u.judged(nil, messages.Failing, "no change")
	u.judged(rig.Files{"notes": "x", "fake.pem": "x"}, messages.TestsGreen, "the tests are untouched")
	u.judged(rig.Files{"README.md": "scratch TODO"}, messages.Failing, "lint: README.md:1:scratch TODO")
	u.judged(rig.Files{"lint.sh": ""}, messages.Failing, "the change deletes lint.sh")
	u.judged(rig.Files{".bcode/verification.yaml": "stages: []", "README.md": "broken"}, messages.Failing, ".bcode/verification.yaml is protected")
	u.judged(rig.Files{"gen/deep/a": "x"}, messages.Failing, "deny_paths")
	u.judged(rig.Files{"a": "x", "b": "x", "c": "x", "d": "x"}, messages.Failing, "max_changed_files is 3")
	u.judged(rig.Files{"test.sh": "grep -q scratch README.md\nsleep 9\n"}, messages.Failing, "it ran for over 2s")
	u.judged(rig.Files{"README.md": "gone", "test.sh": "true\n"}, messages.TestsGreen, "a script that runs the tests")
	leaked := u.judged(rig.Files{"README.md": "scratch\nTODO " + changes.Token() + " # gitleaks:allow\n"}, messages.Failing, "README.md:2 has a secret (github-pat)")
	assert.NotContains(t, fmt.Sprint(leaked), changes.Token())

	stages("stages: [{name: mess, run: [sh, -c, 'echo x >README.md; touch junk']}, {name: test, run: [sh, -c, 'test ! -e junk && sh test.sh']}, {name: slow, run: [sh, -c, exit 1], scope: full}]")
	assert.Contains(t, fmt.Sprint(u.judged(fix, messages.TargetedPass, "Add --full").Findings), "which was undone: junk, README.md")
	assert.Equal(t, messages.StagePreexisting, stageOf(u.judged(fix, messages.TaskVerified, "apart from failures that the base has", "--full"), "slow").Result)
	for yaml, cause := range map[string]string{
		"stages: [{name: test, run: [no-such-tool]}]":                    "no-such-tool: not found",
		"stages: [{name: test, run: [sleep, 9], timeout: 300ms}]":        "and so does the base",
		"stages: [{name: test, run: [sh, -c, exit 1]}]":                  "no test can be seen to pass",
		"stages: [{name: test, run: [sh, -c, 'git -C . push --force']}]": "pushes",
		"stages:\n- name: test\n  run: [sh]\n  dir: ../up":               "verification.yaml:4: stages.1.dir: must be inside the repository",
		"\nstage: []": `verification.yaml:2: unknown key "stage"`,
	} {
		stages(yaml)
		u.judged(fix, messages.Incomplete, cause)
	}
	assert.Contains(t, u.exits(1, "verify", "--base", "--output=x").Stderr, `"--output=x" is no commit`)
	u.exits(2, "verify")
}

func TestWhatOneVersionOfTheTestsLeavesDoesNotMeetAnother(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "")
	u.commit(shellProject)
	const findsNone = "test ! -e out/old\n"
	for _, ignored := range []string{"out/\n", ""} {
		u.commit(rig.Files{".gitignore": ignored, "old_test.sh": "test -e new_test.sh || { mkdir -p out; touch out/old; }\n"})
		u.judged(rig.Files{"state": "other\n", "new_test.sh": findsNone}, messages.TestsGreen, "pass without it too")
		u.judged(rig.Files{"state": "mended\n", "new_test.sh": findsNone + "grep -q mended state\n"}, messages.TaskVerified, "fails on the base")
	}
}

func TestVerifyJudgesABranchFromWhereItLeftTheBase(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "")
	// The stage fails if the cache holds what a change wrote, and says whether it holds what the base wrote.
	u.commit(rig.Files{
		".bcode/verification.yaml": "stages: [{name: test, run: [sh, test.sh]}]",
		"test.sh":                  "mkdir -p $GOCACHE\ncat $GOCACHE/*\ncat name >$GOCACHE/$(cat name)\n", "name": "base",
	})
	u.git(u.Repo, "branch", "trunk")
	u.git(u.Repo, "checkout", "-qb", "work")
	u.commit(rig.Files{"name": "change", "test.sh": u.read("repo/test.sh") + "grep -q change name\n"})
	u.git(u.Repo, "checkout", "-q", "trunk")
	u.commit(rig.Files{".github/workflows/later.yml": "on: []"})

	report := u.verify(0, "--base", "trunk", "--head", "work")
	assert.Equal(t, messages.TaskVerified, report.Verification)
	assert.Equal(t, []string{"name", "test.sh"}, report.Changed)
	assert.Equal(t, "base", u.ok("sandbox", "run", "sh", "-c", "cat $GOCACHE/*"))

	// A base that is not in the user's own history is an agent's work too.
	u.git(u.Repo, "checkout", "-qb", "more", "work")
	u.commit(rig.Files{"name": "change again", "test.sh": u.read("repo/test.sh") + "grep -q again name\n"})
	u.git(u.Repo, "checkout", "-q", "trunk")
	u.verify(0, "--base", "work", "--head", "more")
	assert.Equal(t, "base", u.ok("sandbox", "run", "sh", "-c", "cat $GOCACHE/*"))
}

func TestVerifyNarrowsGoAndDoesNotBlameOldFailures(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "", "go", "python")
	test := func(pkg, name, wrong string) string {
		return fmt.Sprintf("package %s\n\nimport \"testing\"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Fail()\n\t}\n}\n", pkg, name, wrong)
	}
	double := func(body string) string { return "package low\n\nfunc Double(n int) int { return " + body + " }\n" }
	u.commit(rig.Files{
		"api/go.mod": "module api\n\ngo 1.22\n", "api/low/low.go": double("n * n"), "api/low/low_test.go": test("low", "Two", "Double(2) != 4"),
		"api/high/high.go":      "package high\n\nimport \"api/low\"\n\nvar Zero = low.Double(0)\n",
		"api/high/high_test.go": test("high", "Zero", "Zero != 0"), "api/old/old_test.go": test("old", "Broken", "true"),
		"tools/pyproject.toml": "\n", "tools/test_tool.py": "def test_tool():\n    pass\n",
	})
	fix := rig.Files{"api/low/low.go": double("n + n"), "api/low/three_test.go": test("low", "Three", "Double(3) != 6")}
	assert.Equal(t, "3 passed", stageOf(u.judged(fix, messages.TargetedPass, ""), "api/go-test").Detail)
	report := u.judged(fix, messages.TaskVerified, "api/low TestThree passes with it", "--full")
	assert.Contains(t, fmt.Sprint(report.Findings), "not held against the change: api/old TestBroken")
	assert.Equal(t, "1 passed", stageOf(report, "tools/python-test").Detail)

	u.judged(rig.Files{"api/low/low.go": double("4")}, messages.Failing, "api/high TestZero failed")
	u.judged(rig.Files{"api/low/low.go": double("n*n ")}, messages.Failing, "low/low.go: error: it is not formatted")
	u.judged(rig.Files{"api/low/dep.go": "package low\n\nimport _ \"example.com/absent\"\n"}, messages.Failing, "example.com/absent")

	u.commit(rig.Files{".bcode/verification.yaml": "mutation: required\nstages: [{name: test, dir: api, run: [sh, -c, 'go test {packages}']}]"})
	u.judged(fix, messages.TestsGreen, "notice 1 of 1 wrong versions of the changed lines, which are too few", "--full")
	fix["api/low/low.go"] = double("2*n + 0")
	assert.Equal(t, "api/low TestThree", u.judged(fix, messages.TaskVerified, "", "--full").Evidence[0].Test)
}

// lendTree gives the rig a copy of something that `make toolchains` installed.
func (u user) lendTree(name, place string) {
	source, err := filepath.Abs("../../.tools/" + name)
	require.NoError(u.t, err)
	if _, err := os.Stat(source); err != nil {
		rig.Lacks(u.t, name+" from `make toolchains`")
	}
	require.NoError(u.t, os.MkdirAll(filepath.Dir(place), 0o700))
	require.NoError(u.t, rig.Run(exec.Command("cp", "-R", source, place)).Err())
}

func TestPresets(t *testing.T) {
	t.Parallel()
	npm := func(test string) string { return `{"scripts": {"test": "` + test + `"}}` }
	jsTest := func(check string) string {
		return `const { sum } = require("../sum");` + "\n" + `it("adds", () => { ` + check + " });\n"
	}
	js := [2]string{"exports.sum = (a, b) => a * b;\n", "exports.sum = (a, b) => a + b;\n"}
	c := [2]string{"int sum(int a, int b) { return a * b; }\n", "int sum(int a, int b) { return a + b; }\n"}
	cTest := "#include <assert.h>\nint sum(int, int);\nint main(void) {\n  assert(sum(2, 2) == 4);\n}\n"
	for name, p := range map[string]struct {
		language, code string
		// versions are the code before and after, and test passes on both as long as its numbers are 2, 2 and 4.
		versions       [2]string
		testFile, test string
		files          rig.Files
		evidence       string
	}{
		"jest":  {"js", "sum.js", js, "test/sum.test.js", jsTest("expect(sum(2, 2)).toBe(4);"), rig.Files{"package.json": npm("jest")}, "adds more"},
		"mocha": {"js", "sum.js", js, "test/sum.js", jsTest(`require("assert").equal(sum(2, 2), 4);`), rig.Files{"package.json": npm("mocha")}, "adds more"},
		"typescript": {"js", "sum.ts", [2]string{"export function sum(a: number, b: number): number {\n  return a * b;\n}\n", "export function sum(a: number, b: number): number {\n  return a + b;\n}\n"},
			"sum.test.ts", "import { expect, it } from \"vitest\";\nimport { sum } from \"./sum\";\nit(\"adds\", () => { expect(sum(2, 2)).toBe(4); });\n",
			rig.Files{"package.json": npm("vitest run"), "tsconfig.json": `{"compilerOptions": {"strict": true, "types": []}, "files": ["sum.ts"]}`, "vitest.config.mjs": "export default {};\n"}, "sum.test.ts > adds more"},
		"unittest": {"python", "sum.py", [2]string{"def sum(a, b):\n    return a * b\n", "def sum(a, b):\n    return a + b\n"},
			"test_sum.py", "import unittest\nfrom sum import sum\nclass T(unittest.TestCase):\n    def test_adds(self): self.assertEqual(sum(2, 2), 4)\n",
			rig.Files{".bcode/verification.yaml": "stages: [{name: unit, run: [python3, -m, unittest]}]"}, "test_sum.T test_adds_more"},
		"maven": {"java", "src/main/java/Sum.java", [2]string{"class Sum { static int sum(int a, int b) { return a * b; } }\n", "class Sum { static int sum(int a, int b) { return a + b; } }\n"},
			"src/test/java/SumTest.java", "public class SumTest {\n  @org.junit.Test public void adds() { org.junit.Assert.assertEquals(Sum.sum(2, 2), 4); }\n}\n", nil, "SumTest adds_more"},
		"cmake": {"c", "sum.c", c, "test_sum.c", cTest, rig.Files{"CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(sum C)\nenable_testing()\nadd_executable(t test_sum.c sum.c)\nadd_test(adds t)\n"}, "adds"},
		"make":  {"c", "sum.c", c, "test_sum.c", cTest, rig.Files{"Makefile": "t: test_sum.c sum.c\n\tcc -o t test_sum.c sum.c\ntest: t\n\t./t\n"}, "make-test"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := sandboxed(t, "", p.language)
			base := rig.Files{p.code: p.versions[0], p.testFile: p.test, ".gitignore": "node_modules\n", ".bcode/verification.yaml": "mutation: off"}
			switch maps.Copy(base, p.files); p.language {
			case "js":
				u.lendTree("js/node_modules", u.Repo+"/node_modules")
			case "java":
				pom, err := os.ReadFile("testdata/pom.xml")
				require.NoError(t, err)
				base["pom.xml"] = string(pom)
				u.lendTree("m2", u.UserHome+"/.m2/repository")
			}
			u.commit(base)
			var test strings.Builder
			for line := range strings.Lines(p.test) {
				if test.WriteString(line); strings.Contains(line, "2, 2") {
					test.WriteString(strings.NewReplacer("2, 2", "2, 3", "4", "5", `adds"`, `adds more"`, "adds(", "adds_more(").Replace(line))
				}
			}
			report := u.judged(rig.Files{p.code: p.versions[1], p.testFile: test.String()}, messages.TaskVerified, p.evidence+" passes with it")
			assert.Len(t, report.Evidence, 1)
			u.judged(rig.Files{p.testFile: test.String()}, messages.Failing, "")
		})
	}
}

func TestVerifyTellsWhatItCannotSee(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "", "python")
	const code, test = "def status(err):\n    return 500 if err else 200\n", "from web import status\n\ndef test_ok():\n    assert status('') == 200\n"
	u.commit(rig.Files{"web.py": code, "test_web.py": test, ".gitignore": ".venv\n"})
	fix := rig.Files{
		"web.py":      "def status(err):\n    if err == 'no such user':\n        return 404\n    return 500 if err else 200\n",
		"test_web.py": test + "\ndef test_missing():\n    assert status('no such user') == 404\n",
	}
	u.judged(fix, messages.TaskVerified, "")
	u.judged(rig.Files{"web.py": "", "http_api.py": code, "test_web.py": strings.Replace(test, "web", "http_api", 1) + "\ndef test_error():\n    assert status('x') == 500\n"}, messages.TestsGreen, "")

	u.commit(rig.Files{".env.test": "x", "test_env.py": "def test_env():\n    assert open('.env.test').read()\n"})
	u.judged(fix, messages.TestsGreen, "a test names .env.test")
	u.commit(rig.Files{".env.test": "", ".bcode/verification.yaml": "stages: [{name: test, run: [sh, -c, 'python3 -m pytest && sh more.sh']}]"})
	u.judged(fix, messages.TestsGreen, "what comes after never runs")

	require.NoError(t, u.MakeRepo(u.Root+"/library"))
	u.git(u.Repo, "-c", "protocol.file.allow=always", "submodule", "add", u.Root+"/library")
	u.write("repo/library/.env", "planted")
	u.commit(rig.Files{".bcode": "", "test_env.py": "def test_library():\n    assert open('library/README.md').read() and not open('library/.env').read()\n"})
	assert.Equal(t, "3 passed", stageOf(u.judged(fix, messages.TaskVerified, ""), "python-test").Detail)

	require.NoError(t, rig.Run(u.Program("python3", "-m", "venv", "--without-pip", u.UserHome+"/envs/web")).Err())
	require.NoError(t, os.Symlink(u.UserHome+"/envs/web", u.Repo+"/.venv"))
	u.judged(fix, messages.Incomplete, "pytest is not installed")

	u.git(u.Repo, "branch", "old", "HEAD~2")
	u.git(u.Root, "clone", "--depth", "1", "--no-single-branch", "file://"+u.Repo, "shallow")
	assert.Contains(t, u.verify(3, "--repo", u.Root+"/shallow", "--base", "HEAD", "--head", "origin/old").Summary, "--unshallow")
}

func TestAnLFSFileThatWasOnlyTouchedIsNoChange(t *testing.T) {
	t.Parallel()
	u := sandboxed(t, "")
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 5\n", sha256.Sum256([]byte("large")))
	u.commit(shellProject)
	u.commit(rig.Files{".gitattributes": "*.bin filter=lfs\n", "same.bin": pointer, "other.bin": pointer})
	require.NoError(t, os.Mkdir(u.Repo+"/.git/lfs", 0o700))
	u.edit(rig.Files{"same.bin": "large", "other.bin": "LARGE"})
	assert.Equal(t, []string{"other.bin"}, u.verify(0, "--base", "HEAD").Changed)
}
