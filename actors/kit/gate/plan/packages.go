package plan

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// ListPackages prints what Affected reads.
var ListPackages = []string{"go", "list", "-e", "-f", "{{.Dir}}\t{{.Module.Dir}}\t{{.ImportPath}}\t{{join .Imports \" \"}}\t{{join .TestImports \" \"}} {{join .XTestImports \" \"}}", "./..."}

// Affected returns the Go packages that hold one of the changed files or import one
// that does. Both start at the module's top. It returns nil for all of them.
func Affected(listing string, changed []string) []string {
	byDir, dirOf := map[string]string{}, map[string]string{}
	importers, testers := map[string][]string{}, map[string][]string{}
	for line := range strings.Lines(listing) {
		fields := strings.Split(line, "\t")
		if len(fields) != 5 {
			continue
		}
		dir, name := "."+strings.TrimPrefix(fields[0], fields[1]), fields[2]
		byDir[path.Clean(dir)], dirOf[name] = name, dir
		for imported := range strings.FieldsSeq(fields[3]) {
			importers[imported] = append(importers[imported], name)
		}
		for imported := range strings.FieldsSeq(fields[4]) {
			testers[imported] = append(testers[imported], name)
		}
	}
	var queue []string
	for _, file := range changed {
		dir := path.Dir(file)
		// A Go file whose package is not listed has taken it away, and its importers are not known.
		if slices.Contains([]string{"go.mod", "go.sum", "go.work"}, file) || (strings.HasSuffix(file, ".go") && byDir[dir] == "" && !strings.Contains(file, "testdata/")) {
			return nil
		}
		for byDir[dir] == "" && dir != "." {
			dir = path.Dir(dir)
		}
		if byDir[dir] != "" {
			queue = append(queue, byDir[dir])
		}
	}
	reached, affected := map[string]bool{}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !reached[name] {
			reached[name], affected[dirOf[name]], queue = true, true, append(queue, importers[name]...)
			for _, tester := range testers[name] {
				affected[dirOf[tester]] = true
			}
		}
	}
	if len(affected) == len(dirOf) {
		return nil
	}
	return slices.Sorted(maps.Keys(affected))
}
