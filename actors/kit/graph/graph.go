package graph

import (
	"path"
	"slices"
	"sort"
	"strings"
	"sync"
)

// Graph is a checkout's files at one moment. It never changes, so any goroutine may ask it.
type Graph struct {
	// Files are sorted by path, and include the skipped ones.
	Files []*File

	link sync.Once
	// modules holds the files of each module, by its path from the top with a slash first.
	modules map[module][]*File
	// imported gives the path of a module from the name by which it is imported.
	imported map[module]string
	// goModules are the go.mod files.
	goModules []*File
}

type module struct {
	language Language
	name     string
}

// File returns nil for a path that the graph lacks.
func (g *Graph) File(name string) *File {
	if i, ok := slices.BinarySearchFunc(g.Files, name, byPath); ok {
		return g.Files[i]
	}
	return nil
}

// Under returns the files whose paths start with prefix.
func (g *Graph) Under(prefix string) []*File {
	first, _ := slices.BinarySearchFunc(g.Files, prefix, byPath)
	rest := g.Files[first:]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].Path, prefix) })]
}

func byPath(f *File, name string) int { return strings.Compare(f.Path, name) }

// ModulePath is the path of the module that a file is, or is a part of.
func ModulePath(name string) string {
	language, whole := LanguageOf(name), "/"+name
	bare := strings.TrimSuffix(strings.TrimSuffix(whole, path.Ext(name)), ".d")
	base := path.Base(bare)
	if language == Go || language == Java || (language == Python && base == "__init__") ||
		(language.family() == TypeScript && base == "index") || (language == Rust && (base == "mod" || base == "lib" || base == "main")) {
		return path.Dir(whole)
	}
	return bare
}

func (f *File) module() module {
	if f.Language == Java {
		return module{Java, "/" + strings.ReplaceAll(f.Package, ".", "/")}
	}
	return module{f.Language.family(), ModulePath(f.Path)}
}

func (g *Graph) findModules() {
	g.modules, g.imported = map[module][]*File{}, map[module]string{}
	for _, f := range g.Files {
		if f.Language == "" {
			if f.Package != "" && path.Base(f.Path) == "go.mod" {
				g.goModules = append(g.goModules, f)
			} else if f.Package != "" {
				g.imported[module{Rust, f.Package}] = path.Join("/", path.Dir(f.Path), "src")
			}
			continue
		}
		own := f.module()
		g.modules[own] = append(g.modules[own], f)
		if f.Language == Python {
			g.namePython(own.name)
		}
	}
}

// namePython takes the folder above the outermost package to be on Python's path.
func (g *Graph) namePython(own string) {
	top := own
	for len(path.Dir(top)) > 1 && g.File(path.Dir(top)[1:]+"/__init__.py") != nil {
		top = path.Dir(top)
	}
	// A loose script is imported only by its neighbours.
	if g.File(top[1:]+"/__init__.py") != nil {
		g.imported[module{Python, path.Base(top)}] = top
	}
}

// locate finds the module that a file imports.
func (g *Graph) locate(from *File, name string) (module, bool) {
	g.link.Do(g.findModules)
	language, paths := from.Language.family(), []string(nil)
	first, rest, _ := strings.Cut(name, "/")
	switch {
	case first == "":
		paths = []string{name}
	case language == Go:
		for _, mod := range g.goModules {
			if within, ok := strings.CutPrefix(name, mod.Package); ok && (within == "" || within[0] == '/') {
				paths = append(paths, path.Join("/", path.Dir(mod.Path), within))
			} else if mod.Package == "std" {
				paths = append(paths, path.Join("/", path.Dir(mod.Path), name))
			}
			if folder := strings.TrimSuffix(mod.Path, "go.mod"); strings.HasPrefix(from.Path, folder) {
				paths = append(paths, "/"+folder+"vendor/"+name)
			}
		}
	case language == TypeScript:
		// The usual aliases of tsconfig.json.
		if first == "@" || first == "~" || first == "src" {
			paths = []string{"/src/" + rest, "/" + rest}
		}
	case language == Java:
		paths = []string{"/" + name}
	default:
		if top, ok := g.imported[module{language, first}]; ok {
			paths = []string{path.Join(top, rest)}
		} else if language == Python && g.File(path.Join(path.Dir(from.Path), "__init__.py")) == nil {
			paths = []string{path.Join("/", path.Dir(from.Path), name)}
		}
		paths = append(paths, "/"+name, "/src/"+name)
	}
	for _, at := range paths {
		// Python's namespace packages are bare folders.
		if m := (module{language, at}); g.modules[m] != nil || (language == Python && g.hasPythonIn(at)) {
			return m, true
		}
	}
	return module{}, false
}

// owns reports whether an import can mean only a module of this checkout.
func (g *Graph) owns(from *File, name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return first == "" || g.imported[module{from.Language, first}] != "" ||
		(from.Language == Go && slices.ContainsFunc(g.goModules, func(mod *File) bool { return strings.HasPrefix(name+"/", mod.Package+"/") }))
}

func (g *Graph) hasPythonIn(folder string) bool {
	return slices.ContainsFunc(g.Under(strings.TrimPrefix(folder+"/", "/")), func(f *File) bool { return f.Language == Python })
}
