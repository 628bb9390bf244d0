// Package langserver is the actor that runs one language server, in the sandbox, while it is in use.
package langserver

import (
	"encoding/json"
	"path"

	"bcode/actors/kit/graph"
)

// Server is a kind of language server.
type Server struct {
	Name string
	Argv []string
	// Install is the command that installs the tested version.
	Install []string
	// options are its initializationOptions.
	options json.RawMessage
}

// For is false for a language that bcode knows no server of.
func For(language graph.Language) (Server, bool) {
	switch language {
	case graph.Go:
		return Server{Name: "gopls", Argv: []string{"gopls"}, Install: []string{"go", "install", "golang.org/x/tools/gopls@v0.23.0"}}, true
	case graph.Python:
		return Server{Name: "pyright", Argv: []string{"pyright-langserver", "--stdio"}, Install: []string{"npm", "install", "--global", "pyright@1.1.414"}}, true
	case graph.JavaScript, graph.TypeScript:
		// Its syntax server would answer from one file while the project loads.
		options := json.RawMessage(`{"disableAutomaticTypingAcquisition": true, "tsserver": {"useSyntaxServer": "never"}}`)
		install := []string{"npm", "install", "--global", "typescript-language-server@6.1.0", "typescript@5.9.3"}
		return Server{"typescript", []string{"typescript-language-server", "--stdio"}, install, options}, true
	}
	return Server{}, false
}

func (s Server) reads(f *graph.File) bool {
	other, _ := For(f.Language)
	return other.Name == s.Name
}

func isProjectFile(name string) bool {
	switch path.Base(name) {
	case "go.mod", "go.work", "package.json", "tsconfig.json", "jsconfig.json", "pyproject.toml", "pyrightconfig.json":
		return true
	}
	return false
}

func languageID(f *graph.File) string {
	if ending := path.Ext(f.Path); ending == ".tsx" || ending == ".jsx" {
		return string(f.Language) + "react"
	}
	return string(f.Language)
}
