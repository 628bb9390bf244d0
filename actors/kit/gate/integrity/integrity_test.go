package integrity

import (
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
