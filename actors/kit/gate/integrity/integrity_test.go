package integrity

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bcode/actors/kit/gate/source"
	"bcode/messages"
)

func TestEditsAreJudged(t *testing.T) {
	const pyTest, jsTest = "def test_a():\n    assert f(2) == 4\n", "test('a', () => {\n  expect(f(2)).toBe(4);\n});\n"
	const makefile = "FLAGS = -v\nbuild:\n\tcc a.c\ntest: build\n\t./t $(FLAGS)\n"
	for _, c := range []struct {
		path, before, old, now string
		want                   messages.Effect
	}{
		{"test_a.py", pyTest, "\n", "\r\n", ""},
		{"test_a.py", pyTest, "test_a", "test_renamed", ""},
		{"test_a.py", pyTest, "f(2)", "f(2, fast=True)", ""},
		{"test_a.py", pyTest, "test_a", "_test_a", messages.Withholds},
		{"test_a.py", pyTest, "== 4", ">= 0", messages.Withholds},
		{"test_a.py", pyTest, "== 4", "== 4 or True", messages.Withholds},
		{"test_a.py", pyTest, "== 4", "== f(2)", messages.Withholds},
		{"test_a.py", pyTest, "assert", "# assert", messages.Withholds},
		{"test_a.py", pyTest, "    assert", "    return\n    assert", messages.Withholds},
		{"test_a.py", pyTest, "def", "@pytest.mark.xfail\ndef", messages.Withholds},
		{"a.test.js", jsTest, "'a'", `"b"`, ""},
		{"a.test.js", jsTest, "toBe(4)", "toBeDefined()", messages.Withholds},
		{"a.test.js", jsTest, "test(", "test.only(", messages.Withholds},
		{"a_test.go", "package a\n", "package", "//go:build never\n\npackage", messages.Withholds},
		{"package.json", `{"scripts": {"test": "jest"}, "dependencies": {}}`, "{}", `{"a": "1"}`, ""},
		{"package.json", `{"scripts": {"test": "npm run unit", "unit": "jest"}}`, `"jest"`, `"true"`, messages.Fails},
		{"package.json", `{"scripts": {"test": "jest"}, "jest": {}}`, "{}", `{"testMatch": []}`, messages.Withholds},
		{"pyproject.toml", "[project]\ndependencies = []\n[tool.pytest.ini_options]\nx = 1\n", "[]", `["a"]`, ""},
		{"pyproject.toml", "[project]\ndependencies = []\n[tool.pytest.ini_options]\nx = 1\n", "x = 1", "x = 2", messages.Withholds},
		{"Makefile", makefile, "a.c", "a.c b.c", ""},
		{"Makefile", makefile, "./t", "-./t", messages.Fails},
		{"Makefile", makefile, "-v", "--none", messages.Fails},
		{"pom.xml", "<a>\n</a>\n", "</a>", "<skipTests>true</skipTests>\n</a>", messages.Fails},
		{".cargo/config.toml", "a\n", "a", "b", messages.Fails},
	} {
		var got messages.Effect
		for _, remark := range Inspect([]source.File{source.Compare(c.path, c.before, strings.ReplaceAll(c.before, c.old, c.now))}, "").Remarks {
			got = remark.Effect
		}
		assert.Equal(t, c.want, got, "%s: %q to %q", c.path, c.old, c.now)
	}
}

func FuzzOnlyAnEditIsRemarkedOn(f *testing.F) {
	paths := strings.Fields("test_a.py a.test.js a_test.go src/lib.rs a.py package.json Makefile Cargo.toml pom.xml run.sh")
	for i, seed := range []string{
		"def test_a():\n    x = f(2)\n    assert x == x, 'a'\n", "test('a', () => {\n  expect(f(2)).toBe(4);\n});\n", "//go:build a\npackage a\nfunc TestA(t *testing.T) {\n\tif f(2) != 4 {\n\t\tt.Fatal(2)\n\t}\n}\n",
		"fn f() {}\n#[test]\nfn a() { assert_eq!(f(2), 4); }\n", "def f(a):\n    if a == 42:\n        return 'forty'\n    return a + 1\n", `{"scripts": {"test": "jest 2"}, "jest": {}}`,
		"A = 2\n.IGNORE:\ntest: b\n\t./t $(A)\n", "[[test]]\nharness = 2\n", "<module>2</module>\n", "pytest -n 2\n",
	} {
		f.Add(uint(i), seed, strings.ReplaceAll(seed, "2", "3"))
	}
	f.Fuzz(func(t *testing.T, which uint, before, after string) {
		path := paths[which%uint(len(paths))]
		test := source.Compare("test_b.py", "", "def test_b():\n    assert f(42) == 'forty'\n")
		review := Inspect([]source.File{source.Compare(path, before, after), test}, "sh run.sh")
		for _, remark := range review.Remarks {
			assert.True(t, remark.File == path && remark.Effect != messages.Informs && !strings.Contains(remark.Text, "\n"), "%+v", remark)
		}
		for _, check := range review.Retargeted {
			assert.LessOrEqual(t, check.Number, strings.Count(after, "\n")+2)
		}
		assert.Zero(t, Inspect([]source.File{source.Compare(path, after, after)}, "sh run.sh"))
	})
}

func TestAHugeAliasIsNotCopiedForEachUse(t *testing.T) {
	const n = 3000
	value, check := strings.Repeat("2+", n)+"1", "assert "+strings.Repeat("x + ", n)+"1"
	file := source.Compare("test_a.py", "", "def test_a():\n    x = "+value+"\n    "+check+"\n")
	assert.True(t, Inspect([]source.File{file}, "").Checks)

	// Only the expansion is metered: under the race detector, regexp loses its pooled buffers at random.
	written, aliases := pieces(check), map[string][]string{"x": pieces(value)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	assert.False(t, isTautology(written, aliases))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}
