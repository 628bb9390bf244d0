package source

import (
	"slices"
	"strings"

	"bcode/actors/kit/lazy"
)

// File is one file of a change. A version that does not exist is empty.
type File struct {
	Path          string
	Language      Language
	IsTest        bool
	Before, After string
	// Code and Tests are the lines that differ. Only Rust has both in one file.
	Code, Tests Edits

	before, after document
}

// Edits leaves out blank lines, comments, and lines that have only moved within their function.
type Edits struct{ Added, Removed []Line }

// Line has no comment and no outer blanks.
type Line struct {
	Number int
	Text   string
	// Masked has a run of quotes in place of each string.
	Masked string
	// Next is the line after it, masked.
	Next string
	// Function is the one that the line is in, if any. InTest is true if that is a test.
	Function string
	InTest   bool

	offset int
}

// largestRead is far above any file that a person writes. A larger one counts as data.
const largestRead = 2 << 20

// Compare reads two versions of a file.
func Compare(path, before, after string) File {
	f := File{Path: path, Language: LanguageOf(path), IsTest: IsTest(path), Before: before, After: after}
	if max(len(before), len(after)) > largestRead {
		f.Language = Data
	}
	f.before, f.after = read(f.Language, before), read(f.Language, after)
	if strings.Contains(before, "\x00") || strings.Contains(after, "\x00") {
		return f
	}
	codeBefore, testsBefore := f.lines(f.before)
	codeAfter, testsAfter := f.lines(f.after)
	f.Code = Edits{surplus(codeAfter, codeBefore), surplus(codeBefore, codeAfter)}
	f.Tests = Edits{surplus(testsAfter, testsBefore), surplus(testsBefore, testsAfter)}
	return f
}

func (f File) lines(d document) (code, tests []Line) {
	functions, inline := d.functions, d.inlineTests()
	number, end := 0, 0
	for text := range strings.Lines(d.plain) {
		number, end = number+1, end+len(text)
		line := Line{Number: number, Text: strings.TrimSpace(text)}
		if line.Text == "" {
			continue
		}
		line.offset = end - len(text) + strings.Index(text, line.Text)
		line.Masked = d.masked[line.offset:][:len(line.Text)]
		line.Next, _, _ = strings.Cut(d.masked[end:], "\n")
		for len(functions) > 0 && functions[0].end <= line.offset {
			functions = functions[1:]
		}
		for len(inline) > 0 && inline[0][1] <= line.offset {
			inline = inline[1:]
		}
		if len(functions) > 0 && functions[0].start < end {
			line.Function, line.InTest = functions[0].name, functions[0].isTest
		}
		if f.IsTest || (len(inline) > 0 && inline[0][0] < end) {
			tests = append(tests, line)
		} else {
			code = append(code, line)
		}
	}
	return code, tests
}

// surplus returns the lines of these that those lack.
func surplus(these, those []Line) (extra []Line) {
	type key struct {
		function, text string
		inTest         bool
	}
	left := map[key]int{}
	for _, line := range those {
		left[key{line.Function, line.Text, line.InTest}]++
	}
	for _, line := range these {
		k := key{line.Function, line.Text, line.InTest}
		if left[k]--; left[k] < 0 {
			extra = append(extra, line)
		}
	}
	return extra
}

// Had reports whether the file had a function of that name before the change.
func (f File) Had(name string) bool { return f.before.names[name] }

// Has is Had for after it.
func (f File) Has(name string) bool { return f.after.names[name] }

// Body returns a function as it is after the change, masked.
func (f File) Body(name string) string {
	if i := slices.IndexFunc(f.after.functions, func(f function) bool { return f.name == name }); i >= 0 {
		return f.after.masked[f.after.functions[i].body:f.after.functions[i].end]
	}
	return ""
}

// HasInlineTests is true of a source file whose own tests have changed.
func (f File) HasInlineTests() bool { return !f.IsTest && len(f.Tests.Added)+len(f.Tests.Removed) > 0 }

// OldCodeNewTests is for a file with inline tests.
func (f File) OldCodeNewTests() string { return graft(f.before, f.after) }

// NewCodeOldTests is for a file with inline tests.
func (f File) NewCodeOldTests() string { return graft(f.after, f.before) }

func graft(code, tests document) string {
	var cuts []splice
	for _, span := range code.inlineTests() {
		cuts = append(cuts, splice{span[0], span[1], ""})
	}
	var grafted strings.Builder
	grafted.WriteString(spliced(code.text, cuts))
	for _, span := range tests.inlineTests() {
		grafted.WriteString("\n" + tests.text[span[0]:span[1]] + "\n")
	}
	return grafted.String()
}

// splice replaces the text from one offset to another.
type splice struct {
	from, to int
	with     string
}

// spliced takes splices in the order of the text.
func spliced(text string, splices []splice) string {
	var out strings.Builder
	done := 0
	for _, s := range splices {
		out.WriteString(text[done:s.from] + s.with)
		done = s.to
	}
	return out.String() + text[done:]
}

var (
	word        = lazy.Regexp(`[A-Za-z_]\w*`)
	declaration = lazy.Regexp(`\b(?:class|type|struct|enum|interface|trait|const|static|var|let)\s+(\w+)|^(\w+)\s*(?::[^=]+)?=[^=]|exports\.(\w+)`)
)

// Words returns the names in text.
func Words(text string) []string { return word().FindAllString(text, -1) }

// NewNames are the functions, types and top-level values that the change declares.
func (f File) NewNames() (names []string) {
	old := map[string]bool{}
	for _, function := range f.before.functions {
		old[function.key()] = true
	}
	for _, function := range f.after.functions {
		if !old[function.key()] && !f.IsTest && !function.isTest {
			names = append(names, function.name)
		}
	}
	known := map[string]bool{"": true}
	for _, name := range Words(f.before.masked) {
		known[name] = true
	}
	for _, line := range f.Code.Added {
		if groups := declaration.Groups(line.Masked); groups != nil && line.Function == "" {
			if name := groups[1] + groups[2] + groups[3]; !known[name] {
				names = append(names, name)
			}
		}
	}
	return names
}
