package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
)

const shopSource = `package shop

import "net/http"

type Pricer interface{ Price() int }

type Apple struct{}

func (Apple) Price() int { return base() }

func base() int { return 3 }

func Serve() { http.HandleFunc("GET /prices", nil) }
`

func TestInterfaceWorkspacesAndIntel(t *testing.T) {
	v := newViewer(t, "", "chmod")
	other := filepath.Join(v.UserHome, "till")
	require.NoError(t, v.MakeRepo(other))
	_, err := v.Commit(v.Repo, rig.Files{"go.mod": "module shop\n", "shop.go": shopSource})
	require.NoError(t, err)
	_, err = v.Commit(other, rig.Files{"till.go": "package till\n\nimport \"net/http\"\n\nfunc Ring() { http.Get(\"http://shop/prices\") }\n"})
	require.NoError(t, err)
	v.open()
	v.enters("/index", "bcode index: done", `repo +3 +\d`)

	v.does("Esc 3", "Repositories of repo")
	v.Press("n")
	v.enters("both", "both +0 repos +● current", "No repositories")
	v.Press("a", v.Repo, "Tab")
	v.enters("shop", `shop +● enabled`)
	v.Press("a", "~/till", "Ctrl-S")
	v.sees(`till +● enabled`)
	v.looks("workspaces-busy")
	v.does("Right j d", `till +○ disabled`)
	v.does("d", `till +● enabled`)
	v.does("i Right Right Enter", "✔ bcode index till -w both --mode fast")
	v.does("Esc I Left Enter", "✔ bcode index -w both --mode cross-repo-intelligence")

	v.does("Esc 4 Enter", "In both")
	v.enters("price", `✔ bcode intel search -w both -- price`, `Pricer .*shop.go:5`)
	v.looks("intel-busy")
	v.Press("Right", "/")
	v.enters("base", "✔ bcode intel trace", `Apple.Price`)
	v.does("Tab r", "✔ bcode intel snippet", `return 3`)
	require.NoError(t, v.Edit(v.Repo, rig.Files{"more.go": "package shop\n\nfunc Added() {}\n"}))
	v.does("Tab Enter", "✔ bcode intel impact", "Added")
	v.does("Tab Enter", "✔ bcode intel architecture", `(?i)\bgo\b`)
	v.does("Tab Enter", "✔ bcode intel links", `http .*/prices`)
	v.does("Tab Enter", "✔ bcode intel endpoints", "/prices")
	v.Press("o", "Tab")
	v.enters(v.Repo, "bcode Intel")
	v.does("Tab r", "✔ bcode intel symbol --root", `base .*shop.go:11`)
	v.does("Tab r", "✔ bcode intel refs --root", `shop.go:9`)
	v.Press("Tab", "Enter")
	v.enters("Pricer", "✔ bcode intel impls --root", `Apple`)
	v.does("Left", "✔ bcode intel refs")

	v.does("3 D", "Remove till")
	v.does("y", "both +1 repo ")
	v.does("Left g Enter", `repo +1 repo +● current`)
	assert.Regexp(t, `repo +yes`, v.ok("workspace", "list"))

	v.script("go", `echo "go $*"; echo '#!/bin/sh' >"$RIG/bin/gopls"; chmod +x "$RIG/bin/gopls"`)
	v.does("8 s", `WARN +gopls +not on PATH`)
	v.does("Esc S", `\[ Yes \]`, "go install golang.org/x/tools/gopls@")
	assert.NoFileExists(t, filepath.Join(v.Bin, "gopls"))
	v.does("y", `OK +gopls`, "pyright is left out")
}
