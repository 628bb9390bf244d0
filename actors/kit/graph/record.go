package graph

import (
	"crypto/sha256"
	"strings"

	"bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/words"
)

// File is one file's record, of which only the head has been decoded. It never changes.
type File struct {
	Path     string
	Language Language
	// Record is the encoded form, which the other strings are parts of.
	Record string

	Skip               files.Skip
	Hash               string
	Package            string
	Broken             bool
	Size, Lines, Count int
	// defined and used let a query pass over the files that cannot matter to it.
	defined, used, terms bag
	// names has a line for each definition: its full name in lower case.
	names   string
	outline string
}

// Hash tells whether two texts are the same.
func Hash(text []byte) string {
	sum := sha256.Sum256(text)
	return string(sum[:12])
}

// Skipped is the record of a file that is left out.
func Skipped(why files.Skip) string {
	var w Writer
	w.Text(string(why))
	return string(w)
}

// Record sums up a file.
func Record(text []byte, o Outline) string {
	defined, used, terms := map[Key]int{}, map[Key]int{}, make(map[Key]int, len(text)/64)
	words.Each(text, func(term []byte) { terms[KeyOf(term)]++ })
	var names strings.Builder
	for _, def := range o.Defs {
		defined[KeyOf(def.Name)]++
		names.WriteString(strings.ToLower(strings.ReplaceAll(def.FullName(), "\n", " ")) + "\n")
		if def.Kind.IsType() || def.Kind == Impl {
			for _, base := range def.Types {
				used[KeyOf(base.Name())]++
			}
		}
	}
	for _, use := range o.Uses {
		used[KeyOf(use.Expr.Name())]++
	}
	for _, imported := range o.Imports {
		used[KeyOf(imported.Target.Name())]++
	}
	var w Writer
	for _, part := range []string{"", Hash(text), o.Package, string(newBag(defined)), string(newBag(used)), string(newBag(terms)), names.String(), o.encode()} {
		w.Text(part)
	}
	for _, n := range []int{len(text), strings.Count(string(text), "\n"), len(o.Defs), bit(o.Broken)} {
		w.Int(n)
	}
	return string(w)
}

// NewFile reads the head of a record.
func NewFile(path, record string) *File {
	r := Reader(record)
	return &File{
		Path: path, Language: LanguageOf(path), Record: record,
		Skip: files.Skip(r.Text()), Hash: r.Text(), Package: r.Text(),
		defined: bag(r.Text()), used: bag(r.Text()), terms: bag(r.Text()), names: r.Text(), outline: r.Text(),
		Size: r.Int(), Lines: r.Int(), Count: r.Int(), Broken: r.Int() == 1,
	}
}

// Term counts a search term in the file's text.
func (f *File) Term(term Key) int { return f.terms.count(term) }

// Mentions may be true of a name that the file does not use.
func (f *File) Mentions(name string) bool { return f.used.has(KeyOf(name)) }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// encode writes each distinct string once, ahead of the numbers that refer to them.
func (o Outline) encode() string {
	var table, body, whole Writer
	numbers := map[string]int{}
	text := func(s string) {
		n, known := numbers[s]
		if !known {
			n = len(numbers)
			numbers[s] = n
			table.Text(s)
		}
		body.Int(n)
	}
	body.Int(len(o.Imports))
	for _, imported := range o.Imports {
		text(imported.Name)
		text(string(imported.Target))
	}
	body.Int(len(o.Defs))
	for _, def := range o.Defs {
		text(def.Name)
		text(string(def.Kind))
		text(def.Parent)
		for _, n := range []int{def.Line, def.Column, def.End, def.Above, int(def.Shape), len(def.Types), len(def.Callbacks)} {
			body.Int(n)
		}
		for _, t := range def.Types {
			text(string(t))
		}
		for _, c := range def.Callbacks {
			body.Int(c.Argument)
			body.Int(c.Parameter)
			text(string(c.Type))
		}
	}
	body.Int(len(o.Uses))
	for _, use := range o.Uses {
		text(string(use.Expr))
		body.Int(use.From + 1)
		body.Int(use.Line<<1 | bit(use.Call))
	}
	whole.Int(len(numbers))
	return string(whole) + string(table) + string(body)
}

// Outline decodes the rest of the record.
func (f *File) Outline() Outline {
	r := Reader(f.outline)
	table := make([]string, r.Count())
	for i := range table {
		table[i] = r.Text()
	}
	text := func() string { return table[r.Int()] }
	o := Outline{Package: f.Package, Broken: f.Broken, Imports: make([]Import, r.Count())}
	for i := range o.Imports {
		o.Imports[i] = Import{text(), Expr(text())}
	}
	o.Defs = make([]Def, r.Count())
	for i := range o.Defs {
		def := Def{Name: text(), Kind: Kind(text()), Parent: text(), Line: r.Int(), Column: r.Int(), End: r.Int(), Above: r.Int(), Shape: Key(r.Int())}
		def.Types, def.Callbacks = make([]Expr, r.Count()), make([]Callback, r.Count())
		for t := range def.Types {
			def.Types[t] = Expr(text())
		}
		for c := range def.Callbacks {
			def.Callbacks[c] = Callback{r.Int(), r.Int(), Expr(text())}
		}
		o.Defs[i] = def
	}
	o.Uses = make([]Use, r.Count())
	for i := range o.Uses {
		expr, from, line := text(), r.Int(), r.Int()
		o.Uses[i] = Use{Expr(expr), from - 1, line >> 1, line&1 == 1}
	}
	return o
}
