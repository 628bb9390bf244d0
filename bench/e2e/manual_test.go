package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
)

func projectFile(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("../..", name))
	require.NoError(t, err)
	return path
}

func TestCommandsPageIsCurrent(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	assert.Equal(t, u.ok("manual", "--markdown"), u.read(projectFile(t, "docs/commands.md")), "run `make docs`")
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	top, _ := filepath.Glob(projectFile(t, "*.md"))
	docs, _ := filepath.Glob(projectFile(t, "docs/*.md"))
	read := func(path string) string {
		text, err := os.ReadFile(path)
		assert.NoError(t, err)
		return string(text)
	}
	links, headings, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for _, page := range append(top, docs...) {
		for _, link := range links.FindAllStringSubmatch(read(page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			anchors := []string{""}
			for _, heading := range headings.FindAllStringSubmatch(read(target), -1) {
				anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, link[2], "%s in %s", link[0], page)
		}
	}
	for _, page := range docs {
		assert.Contains(t, read(projectFile(t, "README.md")), "(docs/"+filepath.Base(page)+")")
	}
}

func TestDemoSession(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	require.NoError(t, u.Lend("mktemp"))
	scratch := t.TempDir()
	u.Env = append(u.Env, "BCODE="+u.Bcode, "TMPDIR="+scratch)
	demo := rig.Run(u.Program(projectFile(t, "examples/demo-session.sh")))
	require.NoError(t, demo.Err())
	assert.Regexp(t, `(?s)greet.sh prints a greeting.*writer holds.*greet.sh looks right.*bridges/reviewer.*crash.*daemon.*crash.*bcode is down`, demo.Stdout)
	left, _ := os.ReadDir(scratch)
	assert.Empty(t, left)
	assert.NoDirExists(t, u.Home)
}
