// Package suite holds small tasks whose checks the agent never sees.
//
// Each is a txtar file. Its comment is the check's command and then the request. Its
// files are the repository, the hidden checks, and a solution that shows that they can be met.
package suite

import (
	"embed"
	"path"
	"strings"

	"golang.org/x/tools/txtar"
)

//go:embed tasks
var archives embed.FS

// Task has its files by their paths in the repository.
type Task struct {
	Name, Request          string
	Check                  []string
	Repo, Hidden, Solution []txtar.File
}

// Tasks returns all of them.
func Tasks() (all []Task) {
	entries, _ := archives.ReadDir("tasks") // it is embedded
	for _, entry := range entries {
		content, _ := archives.ReadFile(path.Join("tasks", entry.Name()))
		archive := txtar.Parse(content)
		check, request, _ := strings.Cut(string(archive.Comment), "\n")
		task := Task{Name: strings.TrimSuffix(entry.Name(), ".txtar"), Check: strings.Fields(check), Request: strings.TrimSpace(request)}
		for _, file := range archive.Files {
			part, name, _ := strings.Cut(file.Name, "/")
			files := map[string]*[]txtar.File{"repo": &task.Repo, "hidden": &task.Hidden, "solution": &task.Solution}[part]
			*files = append(*files, txtar.File{Name: name, Data: file.Data})
		}
		all = append(all, task)
	}
	return all
}
