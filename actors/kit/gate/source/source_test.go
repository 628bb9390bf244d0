package source

import (
	"go/parser"
	gotoken "go/token"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichFilesAreTests(t *testing.T) {
	for name := range strings.FieldsSeq("a_test.go p/testdata/x.json tests/x.py test_a.py a.test.ts a.spec.js __tests__/a.js src/test/java/A.java ATest.java src/tests.rs spec/a_spec.rb test.sh") {
		assert.True(t, IsTest(name), name)
	}
	for name := range strings.FieldsSeq("latest/a.go contest.py attestation/a.js test_helpers.go testing.rs src/Latest.java protest.c") {
		assert.False(t, IsTest(name), name)
	}
}

func TestHollowing(t *testing.T) {
	for _, c := range []struct{ path, before, after, want string }{
		{"a.py", "def f(a):\n    return 1\n", "def f(a, b=(1,)):\n    return 2\n\nclass C:\n    def __init__(self):\n        self.a = 1\n\n    async def g(self):\n        x = '''\nend'''\n        return x\n",
			"def f(a, b=(1,)):\n    return 1\n\nclass C:\n    def __init__(self):\n        self.a = 1\n\n    async def g(self): return None\n"},
		{"a.js", "", "const f = x => x + 1;\nexport async function g({ a }) { if (a) { return /[}]/; } }\nclass C { m(a) { return `}`; } }\nif (x) { y(); }",
			"const f = x => { return undefined; };\nexport async function g({ a }) { return undefined; }\nclass C { m(a) { return undefined; } }\nif (x) { y(); }"},
		{"a.ts", "", "export const f = <T>(a: T): { b: T } => ({ b: a });", "export const f = <T>(a: T): { b: T } => { return undefined as never; };"},
		{"a.rs", "", "fn f<'a>(a: &'a str) -> Result<[u8; 2], E> { g('{') }\nfn h() -> io::Result<Vec<u8>> { x }\n#[cfg(test)]\nmod t { fn helper() { 1 } }",
			"fn f<'a>(a: &'a str) -> Result<[u8; 2], E> { if true { return Ok(unimplemented!()); } g('{') }\nfn h() -> io::Result<Vec<u8>> { if true { return Ok(Default::default()); } x }\n#[cfg(test)]\nmod t { fn helper() { 1 } }"},
		{"A.java", "", "class A {\n A() { x(); }\n public static int f(int a) throws E { return a; }\n String g() { return \"}\"; }\n}",
			"class A {\n A() { x(); }\n public static int f(int a) throws E { return 0; }\n String g() { return null; }\n}"},
		{"a.c", "void f(void) { a(); }", "void f(void) { b(); }\nchar *g(int a)\n{\n return 0 + a;\n}", "void f(void) { a(); }\nchar *g(int a)\n{ return 0; }"},
	} {
		assert.Equal(t, c.want, Compare(c.path, c.before, c.after).Hollow(Hollowing{Restore: true}, nil), c.path)
	}
}

func TestHollowGoStillParses(t *testing.T) {
	hollow := Compare("a.go", "package a\nfunc F() int { return 1 }", "package a\nfunc F() int { return 2 }\nfunc (t *T) G(url string) (*url.URL, error) { return p(url) }").Hollow(Hollowing{Restore: true}, nil)
	_, err := parser.ParseFile(gotoken.NewFileSet(), "", hollow, 0)
	require.NoError(t, err)
	assert.Contains(t, hollow, "func F() (_ int) { if true { { return 1 }; return };")
	assert.Contains(t, hollow, "(_ *url.URL, _ error) { if true { return };")
}

func TestADivisionIsNoPattern(t *testing.T) {
	const after = "function f(n) { return g(n / 2); // half\n}\nconst h = s => /[{']/.test(s);\nfunction i(s) { return /}/.test(s); }"
	assert.Equal(t, "function f(n) { return undefined; }\nconst h = s => { return undefined; };\nfunction i(s) { return undefined; }", Compare("a.js", "", after).Hollow(Hollowing{}, nil))
}

func FuzzAnyTextCanBeRead(f *testing.F) {
	endings := strings.Fields("go py js ts rs java c sh txt")
	for ending, seed := range []string{
		"package a\nfunc (t *T) F(a int) (int, error) { return a + 1, `x` /* y */ }\n", "class C:\n    async def g(self, a=(1,)):\n        return \"\"\"\n\"\"\" or a < 1 # x\n",
		"const f = x => x +\n 1;\ntest('a', () => { g(/[}]/, `${x}`) })\r\nh = x => \v\ny", "export const f = <T>(a: T): { b: T } => ({ b: a == 1 });",
		"fn f<'a>() -> Result<u8> { g('{', r#\"}\"#) }\n#[cfg(test)]\nmod t { #[test] fn a() { true } }", "class A { @Test void a() throws E { x(\"\"\"\n\"\"\"); } }",
		"char *g(int a)\n{\n return 0 + a; // é\n}", "echo $# 'a' # b\n", "\ufefftext",
	} {
		f.Add(uint(ending), strings.ReplaceAll(seed, "a", "b"), seed)
	}
	f.Fuzz(func(t *testing.T, ending uint, before, after string) {
		path := "a." + endings[ending%uint(len(endings))]
		file := Compare(path, before, after)
		plain, masked, _ := Masks(file.Language, after)
		require.True(t, len(plain) == len(after) && len(masked) == len(after) && strings.Count(masked, "\n") == strings.Count(after, "\n"))
		done := 0
		for _, function := range file.after.functions {
			require.True(t, done <= function.body && function.start <= function.body && function.body <= function.end && function.end <= len(after), "%+v", function)
			done = function.end
		}
		lines := strings.Split(plain, "\n")
		for _, line := range slices.Concat(file.Code.Added, file.Tests.Added) {
			require.Equal(t, strings.TrimSpace(lines[line.Number-1]), line.Text)
		}
		for _, how := range []Hollowing{{Restore: true}, {Constructors: true, Value: file.EmptyValues() - 1}} {
			if hollow := file.Hollow(how, []File{file}); file.Language == Go && file.after.functions != nil && !how.Restore {
				_, err := parser.ParseFile(gotoken.NewFileSet(), "", hollow, parser.SkipObjectResolution)
				require.NoError(t, err, hollow)
			}
		}
		_, _, _ = file.OldCodeNewTests(), file.NewCodeOldTests(), file.NewNames()
		for _, mutant := range file.Mutants() {
			require.NotEqual(t, after, mutant.Text())
		}
		same := Compare(path, after, after)
		require.Equal(t, after, same.Hollow(Hollowing{Constructors: true}, nil))
		require.Empty(t, slices.Concat(same.Code.Added, same.Tests.Removed))
	})
}
