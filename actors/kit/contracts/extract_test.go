package contracts

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
	"pgregory.net/rapid"

	"bcode/messages"
)

// scanTexts takes files whose paths start with their repository.
func scanTexts(texts map[string]string) (all []Found) {
	tree := &Tree{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		tree.Files = append(tree.Files, File{Name: name})
	}
	for _, u := range unitsOf(tree, nil) {
		var own []string
		for _, f := range u.files {
			own = append(own, texts[f.Name])
		}
		for _, f := range extract(u.files, own, func(string) (string, error) { return "", errors.New("no such file") }) {
			f.Repo, _, _ = strings.Cut(f.File, "/")
			all = append(all, f)
		}
	}
	sortByPlace(all)
	return all
}

// samples are files whose endpoints are listed in the archive's comment.
func samples(t testing.TB) (texts map[string]string, want string) {
	archive, err := txtar.ParseFile("testdata/samples.txtar")
	require.NoError(t, err)
	texts = map[string]string{}
	for _, f := range archive.Files {
		texts[f.Name] = string(f.Data)
	}
	return texts, string(archive.Comment)
}

func TestEndpointsInEachLanguage(t *testing.T) {
	texts, want := samples(t)
	var got strings.Builder
	for _, f := range Confirmed(scanTexts(texts)) {
		fmt.Fprintf(&got, "%s:%d %s %s (%s)\n", f.File, f.Line, f.Kind, f.Name, f.Confidence)
	}
	assert.Equal(t, want, got.String())
}

func FuzzEndpointsAreOnLinesThatExist(f *testing.F) {
	texts, _ := samples(f)
	texts["a/spec.yaml"] = "openapi: 3.0.0\ninfo: {title: \"a\u2028\u0085b\"}\r\rpaths:\n  /a: {get: {}}"
	names := slices.Sorted(maps.Keys(texts))
	for i, name := range names {
		f.Add(uint(i), texts[name])
	}
	f.Fuzz(func(t *testing.T, which uint, text string) {
		name := names[which%uint(len(names))]
		found := scanTexts(map[string]string{name: text, "b" + name: text})
		for _, f := range found {
			require.True(t, 1 <= f.Line && f.Line <= strings.Count(text, "\n")+strings.Count(text, "\r")+1, "%+v", f)
		}
		for _, pair := range Links(found, messages.LinkKinds()...) {
			require.NotEqual(t, pair.From.Repo, pair.To.Repo)
		}
	})
}

func hostileFiles(n int) map[string]string {
	doubling := "package a\nconst c0 = \"/x\"\n"
	for i := range 60 {
		doubling += fmt.Sprintf("const c%d = c%d+c%[2]d+c%[2]d+c%[2]d+c%[2]d+c%[2]d+c%[2]d+c%[2]d\n", i+1, i)
	}
	return map[string]string{
		"a/nested.js":   strings.Repeat("app.get(", n) + strings.Repeat(")", n),
		"a/circle.js":   "const a = b + b\nconst b = a + a\nfetch(a)",
		"a/doubling.go": doubling + "func f() { http.Get(c60) }",
		"a/sum.go":      "package a\nvar x = \"/a\"" + strings.Repeat(" + y", n),
		"a/chain.go":    "package a\nvar x = http" + strings.Repeat(`.Get("/a")`, n),
		"a/deep.proto":  strings.Repeat("message A {", n),
		"a/deep.json":   `{"openapi": "3.0.0", "paths": ` + strings.Repeat("[", n),
		"a/circle.yaml": "openapi: 3.0.0\npaths: &a\n  <<: *a\n  /a: {$ref: '#/paths/~1a'}\n",
	}
}

// Work is counted in bytes allocated, which a busy machine does not change.
func TestHostileFilesCostNoMoreThanTheirSize(t *testing.T) {
	const n = 5000
	scan := func(name, text string) ([]Found, uint64) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		found := scanTexts(map[string]string{name: text})
		runtime.ReadMemStats(&after)
		return found, after.TotalAlloc - before.TotalAlloc
	}
	for name, text := range hostileFiles(n) {
		_, small := scan(name, text)
		found, large := scan(name, hostileFiles(4 * n)[name])
		assert.Less(t, large, 8*small+16<<20, name)
		if MayDefine(name) {
			require.Len(t, found, 1, name)
			assert.Equal(t, messages.UnreadableDefinition, found[0].Kind, name)
		}
	}
}

func TestACallFindsItsRouteInAnySpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fixed := "/" + rapid.StringMatching(`[a-z]{1,6}(/[a-z]{1,6}){0,2}`).Draw(t, "fixed")
		parameter := rapid.SampledFrom([]string{":id", "{id}", "<int:id>", "{id:[0-9]+}"}).Draw(t, "parameter")
		url := rapid.SampledFrom([]string{"`${base}%s/${id}`", "'https://host:80%s/7?x=/y'", `base + "%s/" + id + "/"`}).Draw(t, "url")
		pairs := Links(scanTexts(map[string]string{
			"server/a.js": fmt.Sprintf("app.get('%s/%s', h)\napp.post('%[1]s/%[2]s', h)\napp.get('%[1]s/Other', h)\napp.get('%[1]s', h)", fixed, parameter),
			"client/a.js": "fetch(" + fmt.Sprintf(url, fixed) + ")",
		}), messages.HTTPLink)
		require.Len(t, pairs, 1)
		require.Equal(t, "GET "+fixed+"/{}", pairs[0].Contract)
	})
}

func TestATokenInAURLIsNotShown(t *testing.T) {
	for url, want := range map[string]string{
		"https://hooks.example.com/services/T01/B02/" + "x7KqPzR2mWvB9nLcT4hYd8Fs":  "/services/T01/B02/{}",
		"https://hooks.example.com/services/" + "xKQpzRmWVbnLcThYdFsgHJkl":          "/services/{}",
		"https://example.com/bot123456:" + "AAF4k2x9Qm7ZpL1vWc8Rt-Yb3/send":         "/{}/send",
		"https://me:word@example.com/ping/0a1b2c3d-1111-4abc-8def-0123456789ab?k=v": "/ping/{}",
		"/v2/oauth2AuthorizationCallback/sha256ChecksumOfURLContents":               "/v2/oauth2AuthorizationCallback/sha256ChecksumOfURLContents",
	} {
		found := scanTexts(map[string]string{"a/a.js": "fetch('" + url + "')"})
		require.Len(t, found, 1, url)
		assert.Equal(t, "GET "+want, found[0].Name)
	}
}

func TestOneCheckoutsUseDoesNotKeepAnotherInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Scanner
		defer s.Forget()
		for _, root := range []string{"gone", "busy", "busy", "busy"} {
			s.remember(root, map[unitKey][]Found{})
			time.Sleep(keepFor / 2)
		}
		assert.Nil(t, s.recall("gone"))
		assert.NotNil(t, s.recall("busy"))
	})
}

func TestOwnTablesAndAmbiguousServices(t *testing.T) {
	service := "syntax = \"proto3\"; package %s; option go_package = \"example.com/%[1]s/pb\"; service Orders { rpc Get(A) returns (A); }"
	all := scanTexts(map[string]string{
		"a/a.sql": "create table users (id int); select * from users;", "b/b.sql": "create table users (id int);",
		"a/a.proto": fmt.Sprintf(service, "a"), "b/b.proto": fmt.Sprintf(service, "b"),
		"go/c.go": "package c\nimport \"example.com/b/pb\"\nfunc f() { pb.NewOrdersClient(c).Get(ctx, in) }",
		"py/c.py": "import grpc\nOrdersStub(channel).Get(request)",
	})
	var got []string
	for _, p := range Links(all, messages.SQLLink, messages.GRPCDefLink) {
		got = append(got, fmt.Sprint(p.From.Repo, ">", p.To.Repo, " ", p.Ambiguous))
	}
	assert.ElementsMatch(t, []string{"go>b false", "py>a true", "py>b true"}, got)
}
