package results

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEachRunnersReportIsReadBack(t *testing.T) {
	// Each gives the line for a test that is skipped, passes or fails, and the line that ends the run.
	formats := [][4]string{
		{"--- SKIP: %s (0.00s)", "noise--- PASS: %s (0.00s)", "    --- FAIL: %s (0.01s)", "ok  \tp\t0.1s"},
		{"XFAIL t.py::%s", "PASSED t.py::%s", "FAILED t.py::%s - assert 1 - 2", "== 1 passed in 0.1s =="},
		{"%s (m.C) ... skipped 'x'", "%s (m.C) ... noise\nok", "%[1]s (m.C) ... FAIL\nFAIL: %[1]s (m.C)", "Ran 3 tests in 0.1s"},
		{"test %s ... ignored", "test %s ... ok", "test %s - should panic ... FAILED", "test result: ok. 1 passed; 0 failed"},
		{"ok 1 - %s # SKIP", "ok 2 - %s", "not ok 3 - %s", "# pass 1"},
		{"  ○ skipped %s", "\x1b[32m  ✓\x1b[0m %s (3 ms)", "  ✕ %s", "Tests:       1 passed, 1 total"},
		{"1/3 Test #1: %s ....***Skipped 0.1 sec", "2/3 Test #2: %s ....   Passed 0.1 sec", "3/3 Test #3: %s ....***Failed 0.1 sec", ""},
	}
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom(formats).Draw(t, "runner")
		want := rapid.MapOf(rapid.StringMatching(`test_[a-z]{1,8}`), rapid.SampledFrom([]Outcome{Skipped, Passed, Failed})).Draw(t, "tests")
		var lines []string
		for name, outcome := range want {
			lines = append(lines, fmt.Sprintf(format[outcome-1], name))
		}
		got := map[string]Outcome{}
		for test, outcome := range Parse(strings.Join(append(lines, format[3]), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"))).Tests {
			got[test.Name] = outcome
		}
		require.Equal(t, want, got)
	})
}

func TestAGoCrashIsBlamedOnlyOnTheTestThatRan(t *testing.T) {
	run := Parse("=== RUN   TestWaits\n=== PAUSE TestWaits\n=== RUN   TestCrashes\nfatal error: stack overflow\nFAIL\tp\t1s\nFAIL\tq [build failed]\n")
	assert.Equal(t, []Test{{"p", "TestCrashes"}, {"q", Unloaded}}, run.With(Failed))
}

func TestZeroTestsAreSeen(t *testing.T) {
	for _, output := range []string{"?   \tp\t[no test files]", "no tests ran in 0.01s", "=== 2 skipped in 0.01s ===", "Ran 0 tests in 0.000s", "test result: ok. 0 passed;", "# pass 0", "  0 passing (1ms)", "No tests were found!!!"} {
		assert.True(t, Parse(output).RanNothing(), output)
	}
	assert.False(t, Parse("all is well").RanNothing())
	assert.Empty(t, Parse("  1) first step\n✗ not found\n").Tests)
}

func TestOnlyNewComplaintsCount(t *testing.T) {
	assert.Equal(t, []string{"b.go:9: unused y"}, NewComplaints("took 2s\na.go:7: unused x\nb.go:9: unused y\n", "took 1s\na.go:3: unused x\n"))
}

func FuzzReports(f *testing.F) {
	for _, seed := range []string{
		"=== RUN   TestA\n--- PASS: TestA/b (0s)\nFAIL\tp\t1s\n", `{"Time":"x","Output":"--- SKIP: TestA\n"}` + "\nok  \tp\n", "FAILED t.py::test_a[1] - x\n= 1 failed, 2 passed in 0.1s =\n",
		"test_a (m.C) ... skipped\nRan 1 test in 0s\n", "  Running x/a-1f)\ntest a ... ok\ntest result: ok. 1 passed\n", "# Subtest: a\n    not ok 1 - b\nok 1 - a\n  type: 'suite'\n# pass 1\n",
		"  ✓ a (1 ms)\n  1) b\n  1 passing\n", "1/1 Test #1: a ... Passed\n[  FAILED  ] A.b (1 ms)\n", `<s><testcase classname="A" name="b"><failure/></testcase></s>`,
		"a ... skipped\nRan 1 test in 0s\n", "# pass 99999999999999999999\n# pass 1\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		run := Parse(output)
		require.GreaterOrEqual(t, run.Passes, 0)
		for test, outcome := range run.Tests {
			require.True(t, outcome != Absent && test != Test{}, "%+v", test)
		}
		// Nothing that is printed later takes a failure back.
		longer := Parse(output + "\n" + strings.NewReplacer("FAIL", "PASS", "not ok", "ok", "✕", "✓").Replace(output))
		for _, test := range run.With(Failed) {
			require.Equal(t, Failed, longer.Tests[test], "%+v", test)
		}
		require.Subset(t, run.With(Passed), Leaves(run.With(Passed)))
		require.Empty(t, NewComplaints(output, output))
		for _, name := range MissingNames(output) {
			require.Contains(t, output, name)
		}
		run.AddJUnit(strings.NewReader(output))
	})
}
