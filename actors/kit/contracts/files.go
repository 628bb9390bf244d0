package contracts

import (
	"hash/crc32"
	"path"
	"slices"
	"strings"

	"bcode/actors/kit/contracts/openapi"
	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/lazy"
	"bcode/actors/kit/leaks"
	"bcode/messages"
)

// format is a family of files that is read in one way.
type format int

const (
	otherFormat format = iota
	goFormat
	codeFormat
	protoFormat
	dataFormat
	sqlFormat
	terraformFormat
	dockerFormat
)

func formatOf(name string) format {
	switch source.LanguageOf(name) {
	case source.Go:
		return goFormat
	case source.Python, source.JavaScript, source.TypeScript, source.Rust, source.Java:
		return codeFormat
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".proto":
		return protoFormat
	case ".yaml", ".yml", ".json":
		return dataFormat
	case ".sql":
		return sqlFormat
	case ".tf":
		return terraformFormat
	}
	if file := strings.ToLower(path.Base(name)); strings.Contains(file, "dockerfile") || strings.HasPrefix(file, "containerfile") {
		return dockerFormat
	}
	return otherFormat
}

// MayHold is true of a file that a scan would read.
func MayHold(name string) bool { return pathRules{}.reads(name) }

// MayDefine is true of the kinds of file in which protobuf and OpenAPI contracts are written.
func MayDefine(name string) bool {
	return formatOf(name) == protoFormat || formatOf(name) == dataFormat
}

var (
	borrowedFolders  = []string{"vendor", "node_modules", "third_party", ".venv", "venv", "testdata"}
	generatedEndings = []string{".pb.go", ".pb.gw.go", "_pb2.py", "_pb2_grpc.py", "_pb.js", "_pb.ts", ".d.ts", ".min.js", "-lock.json", "-lock.yaml"}
	generatedHeader  = lazy.Regexp(`(?im)^\W*(code generated|generated (by|code)|auto-?generated|@generated)`)
	namedAsSpec      = lazy.Regexp(`(?i)openapi|swagger`)
)

// pathRules remembers which folders are read, since the patterns are slow and the folders few.
type pathRules map[string]bool

func (p pathRules) reads(name string) bool {
	folder, file := path.Split(name)
	if formatOf(name) == otherFormat || slices.ContainsFunc(generatedEndings, func(ending string) bool { return strings.HasSuffix(file, ending) }) {
		return false
	}
	// Definitions are often in a folder named spec, which for code means tests.
	if MayDefine(name) {
		return !isBorrowed(folder) && !leaks.IsSecretPath(name)
	}
	allowed, seen := p[folder]
	if !seen {
		allowed = !isBorrowed(folder) && !source.IsTest(folder+"a.go") && !leaks.IsSecretPath(folder+"a.go")
		p[folder] = allowed
	}
	if lower := strings.ToLower(file); allowed && (strings.Contains(lower, "test") || strings.Contains(lower, "spec")) {
		allowed = !source.IsTest(file)
	}
	return allowed && (formatOf(name) == goFormat || formatOf(name) == codeFormat || !leaks.IsSecretPath(name))
}

func isBorrowed(folder string) bool {
	return slices.ContainsFunc(strings.Split(folder, "/"), func(part string) bool { return slices.Contains(borrowedFolders, part) })
}

func isGenerated(text string) bool {
	head := text[:min(len(text), 2000)]
	return mentions(head, "enerated", "ENERATED") && generatedHeader.In(head)
}

// mentions spares a pattern the texts in which it cannot match.
func mentions(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func digest(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// finder gathers the endpoints of one file.
type finder struct {
	file, text string
	// code is that of the part being read.
	code  uint32
	found []Found
	// breaks are the offsets of the line ends, once one is needed.
	breaks []int
}

func newFinder(file, text string) *finder { return &finder{file: file, text: text, code: digest(text)} }

// add returns the endpoint for the caller to complete. It copies name, which would keep the whole file in memory.
func (f *finder) add(kind messages.EndpointKind, name string, confidence messages.Confidence, line int) *Found {
	f.found = append(f.found, Found{ServiceEndpoint: messages.ServiceEndpoint{Kind: kind, Name: strings.Clone(name), Confidence: confidence, File: f.file, Line: line}, Code: f.code})
	return &f.found[len(f.found)-1]
}

func (f *finder) line(offset int) int {
	if f.breaks == nil {
		for i := range len(f.text) {
			if f.text[i] == '\n' {
				f.breaks = append(f.breaks, i)
			}
		}
		f.breaks = append(f.breaks, len(f.text))
	}
	before, _ := slices.BinarySearch(f.breaks, offset)
	return before + 1
}

// each gives the first group that is not empty in each match, and its offset.
func each(pattern lazy.Pattern, text string, visit func(group string, offset int)) {
	for _, match := range pattern().FindAllStringSubmatchIndex(text, -1) {
		for span := range slices.Chunk(match[2:], 2) {
			if span[0] < span[1] {
				visit(text[span[0]:span[1]], span[0])
				break
			}
		}
	}
}

// eachNear is each for just the lines that have a word, which is many times quicker on a long text.
func eachNear(word string, pattern lazy.Pattern, text string, visit func(group string, offset int)) {
	for done := 0; ; {
		at := strings.Index(text[done:], word)
		if at < 0 {
			return
		}
		start := done + strings.LastIndexByte(text[done:done+at], '\n') + 1
		line, _, _ := strings.Cut(text[start:], "\n")
		each(pattern, line, func(group string, offset int) { visit(group, start+offset) })
		done = start + len(line)
	}
}

// extract takes the files of one unit.
func extract(files []File, texts []string, read openapi.Reader) []Found {
	name, text := files[0].Name, texts[0]
	if formatOf(name) == goFormat {
		return goPackage(files, texts)
	}
	f := newFinder(name, text)
	switch kind := formatOf(name); {
	case files[0].Size > MaxFile && (kind == protoFormat || (kind == dataFormat && namedAsSpec.In(name))):
		f.unreadable(errTooLarge)
	case kind == protoFormat:
		f.protoFile()
	case kind == dataFormat && openapi.Is(text):
		// A document that a tool writes from the code is the contract all the same.
		f.openAPIFile(read)
	case isGenerated(text):
	case kind == codeFormat:
		f.codeFile()
	case kind == dataFormat:
		f.manifest()
	case kind == sqlFormat:
		f.sql(text, messages.ExactName, f.line)
	case kind == terraformFormat:
		f.terraform()
	case kind == dockerFormat:
		f.dockerfile()
	}
	return f.found
}
