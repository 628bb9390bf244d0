package graph

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/graph/files"
	"bcode/messages"
)

// Symbol describes a node to a client.
func (n Node) Symbol(repo string) messages.Symbol {
	def := n.Def()
	return messages.Symbol{Name: def.Name, Kind: string(def.Kind), Parent: def.Parent, File: n.unit.Path, Line: def.Line, End: def.End, Repo: repo, Source: "graph"}
}

// Architecture sums up the languages, and the folders as deep as keeps them few.
func (q *Query) Architecture(repo string) messages.Architecture {
	const mostEntryPoints = 30
	sources := slices.DeleteFunc(slices.Clone(q.Files), func(f *File) bool { return f.Language == "" || f.Skip != "" })
	depth := folderDepth(sources)
	languages, folders := tally{}, tally{}
	a := messages.Architecture{Repo: repo, EntryPoints: []messages.Symbol{}}
	for _, f := range sources {
		languages.add(string(f.Language), f)
		folder := folders.add(folderOf(f, depth), f)
		if files.IsTest(f.Path) {
			continue
		}
		// Decoded apart from the query, which would keep every file.
		for _, imported := range f.Outline().Imports {
			start, _, _ := strings.Cut(string(imported.Target), "|")
			m, _ := q.locate(f, strings.TrimPrefix(start, "@"))
			if inner := (module{m.language, path.Join(m.name, imported.Target.Name())}); q.modules[inner] != nil {
				m = inner
			}
			if among := q.modules[m]; among != nil {
				if used := folderOf(among[0], depth); used != folder.Name && !slices.Contains(folder.Imports, used) {
					folder.Imports = append(folder.Imports, used)
				}
			}
		}
	}
	for _, n := range q.everywhere("", "main", Kind.IsCallable) {
		if !files.IsTest(n.unit.Path) && len(a.EntryPoints) < mostEntryPoints {
			a.EntryPoints = append(a.EntryPoints, n.Symbol(repo))
		}
	}
	a.Languages, a.Folders = languages.parts(), folders.parts()
	return a
}

func folderOf(f *File, depth int) string {
	parts := strings.Split(path.Dir(f.Path), "/")
	return path.Join(parts[:min(depth, len(parts))]...)
}

func folderDepth(sources []*File) int {
	const deepest, mostFolders = 8, 60
	for depth := deepest; depth > 1; depth-- {
		seen := map[string]bool{}
		for _, f := range sources {
			if seen[folderOf(f, depth)] = true; len(seen) > mostFolders {
				break
			}
		}
		if len(seen) <= mostFolders {
			return depth
		}
	}
	return 1
}

type tally map[string]*messages.Part

func (t tally) add(name string, f *File) *messages.Part {
	part := cmp.Or(t[name], &messages.Part{Name: name, Imports: []string{}})
	t[name], part.Files, part.Lines, part.Symbols = part, part.Files+1, part.Lines+f.Lines, part.Symbols+f.Count
	return part
}

func (t tally) parts() []messages.Part {
	parts := []messages.Part{}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		slices.Sort(t[name].Imports)
		parts = append(parts, *t[name])
	}
	return parts
}
