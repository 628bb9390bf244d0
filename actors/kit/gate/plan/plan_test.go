package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPresets(t *testing.T) {
	content := map[string]string{"Cargo.toml": "[workspace]", "Makefile": "check:\n\t./t", "web/package.json": `{"scripts": {"test": "echo none && exit 0", "build": "vite"}}`}
	for files, want := range map[string]string{
		"Cargo.toml core/Cargo.toml web/package.json web/tsconfig.json": "cargo-build cargo-test web/tsc web/npm-build",
		"Makefile a.c api/go.mod": "make-build make-test",
		"vendor/x/go.mod .cache/go.mod a/b/c/d/go.mod a/testdata/x/pom.xml": "",
		"pom.xml lib/pom.xml settings.gradle main.tf chart/Chart.yaml":      "maven-compile maven-test terraform-fmt chart/helm-lint",
		"tests/test_a.py tool/setup.py tool/test_b.py Gemfile":              "python-test ruby-test tool/python-test",
	} {
		tree := Tree{Files: strings.Fields(files), Content: map[string]string{}}
		for _, file := range tree.Files {
			tree.Content[file] = content[file]
		}
		var names []string
		for _, stage := range Presets(tree) {
			names = append(names, stage.Name)
		}
		assert.Equal(t, want, strings.Join(names, " "), files)
	}
}
