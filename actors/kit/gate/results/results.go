// Package results reads which tests passed from what a test runner printed. It does no I/O.
package results

import (
	"maps"
	"slices"
	"strings"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

// Outcome is how one test ended. Its zero value is a test that did not run.
// Where two tests share a name, the later of these stands for both.
type Outcome int

const (
	Absent Outcome = iota
	Skipped
	Passed
	Failed
)

// Test is one test. Group is its package, file or class, where the runner says.
type Test struct{ Group, Name string }

func (t Test) String() string { return strings.TrimSpace(t.Group + " " + t.Name) }

// Unloaded is the name under which a group fails as a whole, as when it does not compile.
const Unloaded = "(as a whole)"

// Run is all that one command reported.
type Run struct {
	Tests map[Test]Outcome
	// Counted is true if a known runner gave a total, and Passes is that total.
	Counted bool
	Passes  int
}

// Format is one runner's way to report.
type Format func(*Run) (readLine func(string))

// The formats of the runners that the gate can recognise in a command.
var GoTest, Pytest, Unittest, Cargo Format = goTest, pytest, unittest, cargo

// Parse with no format tries them all, since a Makefile may call several runners.
// Naming one keeps what a test prints from being taken for another's report.
func Parse(output string, formats ...Format) Run {
	if len(formats) == 0 {
		formats = []Format{goTest, pytest, unittest, cargo, tap, ticks, oneLiners}
	}
	run := Run{Tests: map[Test]Outcome{}}
	var readers []func(string)
	for _, format := range formats {
		readers = append(readers, format(&run))
	}
	for line := range strings.Lines(output) {
		const longestReport = 2000
		if len(line) <= longestReport {
			line = strings.TrimRight(messages.Clean(line), " \n")
			for _, read := range readers {
				read(line)
			}
		}
	}
	return run
}

func (r *Run) record(test Test, outcome Outcome) { r.Tests[test] = max(r.Tests[test], outcome) }

func (r *Run) count(passes int) { r.Counted, r.Passes = true, r.Passes+passes }

// With returns the tests that had an outcome, sorted.
func (r Run) With(outcome Outcome) []Test {
	tests := slices.DeleteFunc(slices.Collect(maps.Keys(r.Tests)), func(t Test) bool { return r.Tests[t] != outcome })
	slices.SortFunc(tests, func(a, b Test) int { return strings.Compare(a.String(), b.String()) })
	return tests
}

// RanNothing is true only if a known runner says so.
func (r Run) RanNothing() bool {
	return (r.Counted || len(r.Tests) > 0) && r.Passes == 0 && len(r.With(Passed))+len(r.With(Failed)) == 0
}

// Leaves drops each test of which a part is listed too.
func Leaves(tests []Test) []Test {
	parents := map[Test]bool{}
	for _, test := range tests {
		for i, r := range test.Name {
			if r == '/' || r == '›' {
				parents[Test{test.Group, strings.TrimSpace(test.Name[:i])}] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(t Test) bool { return parents[t] })
}

var (
	complaint = lazy.Regexp(`(?i)error|warning|fail|\w\.\w+[:(]\d+`)
	figure    = lazy.Regexp(`\b[0-9a-f]{8,}\b|\d+`)
)

// NewComplaints returns the errors in output that earlier lacks, whatever their line numbers.
func NewComplaints(output, earlier string) (fresh []string) {
	isComplaint := func(line string) bool { return strings.TrimSpace(line) != "" }
	if complaint.In(output) {
		isComplaint = complaint.In
	}
	known := map[string]int{}
	for line := range strings.Lines(earlier) {
		known[figure().ReplaceAllString(strings.TrimSpace(line), "")]++
	}
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); isComplaint(line) {
			shape := figure().ReplaceAllString(line, "")
			if known[shape]--; known[shape] < 0 {
				fresh = append(fresh, line)
			}
		}
	}
	return fresh
}

var routine = lazy.Regexp(`^(=== (RUN|PAUSE|CONT|NAME) |\s*--- PASS: |PASS(ED .*)?\s*$|test .* \.\.\. ok\s*$|\s*(✓|✔) )`)

// IsRoutine is true of a line that says only that a test started or passed.
func IsRoutine(line string) bool { return routine.In(line) }

var missingName = lazy.Regexp(`(?:name|attribute|argument|named|method|constant|function|reference to|find module) ['"‘` + "`" + `](?:[^'"\s]*[./])?(\w+)` +
	`|(\w+)\)? is not (?:defined|a function|a constructor)|(\w+)\(\) takes .* positional|undefined: (?:\w+\.)?(\w+)`)

// MissingNames returns the names that a compiler or an interpreter says do not exist.
func MissingNames(output string) (names []string) {
	for _, m := range missingName().FindAllStringSubmatch(output, -1) {
		names = append(names, strings.Join(m[1:], ""))
	}
	return names
}

// InstallHint says what to run if output shows that a dependency is not installed.
func InstallHint(output string) string {
	for _, sign := range [][2]string{
		{"node_modules/.vite-temp", "mkdir node_modules/.vite-temp"},
		{"GOPROXY=off", "go mod download"},
		{"missing go.sum entry", "go mod tidy"},
		{"--offline", "cargo fetch"},
		{"in offline mode", "mvn test"},
		{"ModuleNotFoundError", "pip install"},
		{"Cannot find package", "npm install"},
		{"Cannot find module", "npm install"},
	} {
		if strings.Contains(output, sign[0]) {
			return "if something is not installed, run `" + sign[1] + "` in your checkout: the sandbox cannot install it"
		}
	}
	if strings.Contains(output, "Error 127") || strings.Contains(output, ": not found") {
		return "if a program that it needs is installed, show its folder with sandbox.read_only"
	}
	return ""
}
