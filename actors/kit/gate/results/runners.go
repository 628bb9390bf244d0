package results

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io"
	"strconv"
	"strings"

	"bcode/actors/kit/lazy"
)

// Each function here returns the reader of one runner's lines.

func outcomeOf(word string) Outcome {
	switch strings.ToLower(word) {
	case "pass", "passed", "ok", ".", "✓", "✔", "√":
		return Passed
	case "skip", "skipped", "ignored", "xfail", "xpass", "expectedfail", "not run", "disabled", "s", "○", "↓", "﹣":
		return Skipped
	}
	return Failed
}

func number(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32) // an empty group is 0, and no sum of the largest overflows
	return int(n)
}

var (
	goResult  = lazy.Regexp(`(?:--- (PASS|FAIL|SKIP):|^=== (?:RUN|CONT)) +(\S+)`)
	goPackage = lazy.Regexp(`^(ok  |FAIL|\?   )\t(\S+)`)
)

// goTest learns a test's package only from the line that ends the package.
func goTest(run *Run) func(string) {
	pending, running := map[string]Outcome{}, ""
	return func(line string) {
		var event struct{ Output string }
		if strings.HasPrefix(line, `{"Time"`) && json.Unmarshal([]byte(line), &event) == nil {
			line = event.Output
		}
		if m := goResult.Groups(line); m != nil && m[1] == "" {
			running = m[2]
		} else if m != nil {
			pending[m[2]] = max(pending[m[2]], outcomeOf(m[1]))
		} else if m := goPackage.Groups(line); m != nil {
			explained := false
			for name, outcome := range pending {
				run.record(Test{m[2], name}, outcome)
				explained = explained || outcome == Failed
			}
			// A fatal error, such as a stack overflow, leaves the test that caused it without a result.
			if _, ended := pending[running]; m[1] == "FAIL" && !explained {
				if ended || running == "" {
					running = Unloaded
				}
				run.record(Test{m[2], running}, Failed)
			}
			running = ""
			run.count(0)
			clear(pending)
		}
	}
}

var (
	pytestResult = lazy.Regexp(`^(PASSED|FAILED|ERROR|XFAIL|XPASS) ([^:]+?\.\w+)(?:::([^\[ ]+(?:\[.*?\])?))?(?: - .*)?$`)
	pytestTotal  = lazy.Regexp(`^=* ?(?:no tests ran|(?:\d+ failed, )?(?:(\d+) passed|\d+ (?:failed|skipped|deselected|xfailed|errors?|warnings?)).*) in [\d.]+s`)
)

func pytest(run *Run) func(string) {
	return func(line string) {
		if m := pytestResult.Groups(line); m != nil {
			run.record(Test{m[2], cmp.Or(m[3], Unloaded)}, outcomeOf(m[1]))
		} else if m := pytestTotal.Groups(line); m != nil {
			run.count(number(m[1]))
		}
	}
}

var (
	unittestHeader = lazy.Regexp(`^(FAIL: |ERROR: )?(\S+) \(([\w.]+)\)( \.\.\. | [(\[]|$)`)
	unittestTotal  = lazy.Regexp(`^Ran \d+ tests? in `)
)

// unittest takes a test to have passed unless it is told otherwise, since what a test prints comes before its "ok".
func unittest(run *Run) func(string) {
	pending, last := map[Test]Outcome{}, Test{}
	return func(line string) {
		if m := unittestHeader.Groups(line); m != nil {
			last = Test{strings.TrimSuffix(m[3], "."+m[2]), m[2]}
			if strings.Contains(last.Group, "_FailedTest") {
				last = Test{last.Name, Unloaded}
			}
			if pending[last] = max(pending[last], Passed); m[1] != "" {
				pending[last] = Failed
			}
		}
		if last.Name != "" && (strings.Contains(line, " ... skipped") || strings.HasSuffix(line, " ... expected failure")) {
			pending[last] = Skipped
		} else if unittestTotal.In(line) {
			for test, outcome := range pending {
				run.record(test, outcome)
			}
			// Without -v it names only the tests that fail.
			if run.count(0); len(pending) == 0 {
				run.count(number(strings.Fields(line)[1]))
			}
			clear(pending)
		}
	}
}

var (
	cargoBinary = lazy.Regexp(`^ +(?:Running .*/(\w+)-[0-9a-f]+\)?|Doc-tests (\S+))$`)
	cargoResult = lazy.Regexp(`^test (.+?)(?: \(line \d+\))?(?: - (?:should panic|compile.*))? \.\.\. (ok|FAILED|ignored)`)
	cargoTotal  = lazy.Regexp(`^test result: \w+\. (\d+) passed`)
)

func cargo(run *Run) func(string) {
	binary := ""
	return func(line string) {
		if m := cargoResult.Groups(line); m != nil {
			run.record(Test{binary, m[1]}, outcomeOf(m[2]))
		} else if m := cargoBinary.Groups(line); m != nil {
			binary = m[1] + m[2]
		} else if m := cargoTotal.Groups(line); m != nil {
			run.count(number(m[1]))
		} else if strings.HasPrefix(line, "error: could not compile") || strings.Contains(line, "process didn't exit successfully") {
			run.record(Test{"cargo", Unloaded}, Failed)
		}
	}
}

var (
	tapLine   = lazy.Regexp(`^( *)(?:# Subtest: (.*)|(not )?ok \d+ (?:- )?(.*?)( # (?i:skip|todo).*)?)$`)
	nodeTotal = lazy.Regexp(`^# pass +(\d+)$`)
)

// tap is what Node's own runner prints, until version 23.
func tap(run *Run) func(string) {
	const indent = 4
	var parents []string
	var last Test
	return func(line string) {
		if m := nodeTotal.Groups(line); m != nil {
			run.count(number(m[1]))
		} else if strings.TrimSpace(line) == "type: 'suite'" && run.Tests[last] == Passed {
			delete(run.Tests, last)
		}
		m := tapLine.Groups(line)
		if m == nil {
			return
		}
		parents = parents[:min(len(parents), len(m[1])/indent)]
		if m[2] != "" {
			parents = append(parents, m[2])
			return
		}
		last = Test{Name: strings.Join(append(parents, m[4]), " › ")}
		switch {
		case m[5] != "":
			run.record(last, Skipped)
		case m[3] != "":
			run.record(last, Failed)
		default:
			run.record(last, Passed)
		}
	}
}

var (
	tickLine = lazy.Regexp(`^\s*(✓|✔|√|✕|✖|×|✗|✘|○|↓|﹣) (?:skipped |todo )?(.+?)(?: \(?[\d.]+ ?m?s\)?)?( # .*)?$`)
	// tickNoise are lines with a tick that name no test.
	tickNoise    = lazy.Regexp(`^failing tests:|\(\d+ tests?\b|^\d+ problems? `)
	mochaFailure = lazy.Regexp(`^ {2,}\d+\) (.+)$`)
	jsTotal      = lazy.Regexp(`^ *(?:Tests:? +(?:\d+ \w+[,| ]+)*?(?:(\d+) passed.*|\d+ total|\(\d+\)|no tests)|(\d+) passing.*|ℹ pass (\d+)|No tests? (?:files )?found.*)$`)
	jsUnloaded   = lazy.Regexp(`Test suite failed to run|^ FAIL +\S+ \[ .* \]$`)
)

// ticks reads Jest, Vitest, Mocha and newer Node. Many programs print ticks, so they count only once such a runner gives its total.
func ticks(run *Run) func(string) {
	pending := map[Test]Outcome{}
	note := func(test Test, outcome Outcome) { pending[test] = max(pending[test], outcome) }
	return func(line string) {
		if m := tickLine.Groups(line); m != nil && !tickNoise.In(m[2]) {
			outcome := outcomeOf(m[1])
			if m[3] != "" {
				outcome = Skipped
			}
			note(Test{Name: m[2]}, outcome)
		} else if m := mochaFailure.Groups(line); m != nil {
			note(Test{Name: m[1]}, Failed)
		} else if jsUnloaded.In(line) {
			note(Test{"a test file", Unloaded}, Failed)
		} else if m := jsTotal.Groups(line); m != nil {
			run.count(number(m[1] + m[2] + m[3]))
			for test, outcome := range pending {
				run.record(test, outcome)
			}
			clear(pending)
		}
	}
}

var oneLinePatterns = []lazy.Pattern{
	lazy.Regexp(`^ *\d+/\d+ Test +#\d+: (?P<name>\S+) \.+ *\**(?P<outcome>Not Run|\w+)`),                   // CTest
	lazy.Regexp(`^ *\d+/\d+ (?P<name>.+?) +(?P<outcome>OK|FAIL|SKIP|TIMEOUT|ERROR|EXPECTEDFAIL) +[\d.]+s`), // Meson
	lazy.Regexp(`^(?P<outcome>PASS|FAIL|SKIP|XFAIL): (?P<name>\S+)$`),                                      // Automake
	lazy.Regexp(`^\[ +(?P<outcome>OK|FAILED|SKIPPED) +\] (?P<name>\S+) \(\d+ ms\)$`),                       // GoogleTest
	lazy.Regexp(`^(?P<name>\S+#.+) = [\d.]+ s = (?P<outcome>[.FES])$`),                                     // minitest
}

var noTests = lazy.Regexp(`^(No tests were found!!!|No tests defined\.|\[INFO\] No tests to run\.|No tests executed!|0 examples, .*|0 runs, .*)$`)

func oneLiners(run *Run) func(string) {
	return func(line string) {
		for _, pattern := range oneLinePatterns {
			if m := pattern.Groups(line); m != nil {
				run.record(Test{Name: m[pattern().SubexpIndex("name")]}, outcomeOf(m[pattern().SubexpIndex("outcome")]))
			}
		}
		if noTests.In(line) {
			run.count(0)
		}
	}
}

// AddJUnit takes in a report in the XML that Maven, Gradle and PHPUnit write. One that is cut short gives what it has.
func (r *Run) AddJUnit(report io.Reader) {
	for decoder := xml.NewDecoder(report); ; {
		token, err := decoder.Token()
		if err != nil {
			return
		}
		var test struct {
			Class   string    `xml:"classname,attr"`
			Name    string    `xml:"name,attr"`
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
			Skipped *struct{} `xml:"skipped"`
		}
		if start, ok := token.(xml.StartElement); !ok || start.Name.Local != "testcase" || decoder.DecodeElement(&test, &start) != nil {
			continue
		}
		outcome := Passed
		if test.Failure != nil || test.Error != nil {
			outcome = Failed
		} else if test.Skipped != nil {
			outcome = Skipped
		}
		r.record(Test{test.Class, test.Name}, outcome)
	}
}
