package source

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"slices"
	"strings"

	"bcode/actors/kit/lazy"
)

// function is one that is inside no other. A JavaScript test is the call that declares it.
type function struct {
	// owner is its type or class, if it has one.
	name, owner string
	isTest      bool
	// It spans start to end. Its body starts at body, with its brace if it has one.
	start, body, end int
	// returns is its result type as written.
	returns string
	// A Go function's results start at results, and named is how they read with a name for each.
	results int
	named   string
}

func (f function) key() string { return f.owner + "." + f.name }

// document is a file's text, read once.
type document struct {
	language            Language
	text, plain, masked string
	closing             map[int]int
	functions           []function
	// names are those of the functions.
	names map[string]bool
}

// A header is looked for within this many bytes, so that reading takes linear time.
const longestHeader = 300

func read(language Language, text string) document {
	d := document{language: language, text: text}
	d.plain, d.masked = lex(language, text)
	switch language {
	case Data, Script:
	case Go:
		d.functions = d.goFunctions()
	case Python:
		d.closing = pairs(d.masked)
		d.functions = d.pythonFunctions()
	default:
		d.closing = pairs(d.masked)
		d.functions = d.bracedFunctions()
	}
	d.names = make(map[string]bool, len(d.functions))
	for _, f := range d.functions {
		d.names[f.name] = true
	}
	return d
}

var goTestName = lazy.Regexp(`^(Test|Fuzz|Example)($|[^a-z])`)

func (d document) goFunctions() (all []function) {
	files := gotoken.NewFileSet()
	file, err := parser.ParseFile(files, "", d.text, parser.SkipObjectResolution)
	if err != nil {
		return nil // the build says what is wrong with it
	}
	at := func(pos gotoken.Pos) int { return files.Position(pos).Offset }
	spelled := func(node ast.Node) string { return d.text[at(node.Pos()):at(node.End())] }
	for _, declaration := range file.Decls {
		declared, ok := declaration.(*ast.FuncDecl)
		if !ok || declared.Body == nil {
			continue
		}
		f := function{name: declared.Name.Name, start: at(declared.Pos()), body: at(declared.Body.Pos()), end: at(declared.End())}
		f.results, f.isTest = f.body, goTestName.In(f.name) && f.name != "TestMain"
		if declared.Recv.NumFields() > 0 {
			f.owner = strings.TrimPrefix(spelled(declared.Recv.List[0].Type), "*")
		}
		if results := declared.Type.Results; results.NumFields() > 0 && results.List[0].Names == nil {
			var named []string
			for _, result := range results.List {
				named = append(named, "_ "+spelled(result.Type))
			}
			f.results, f.returns, f.named = at(results.Pos()), spelled(results), "("+strings.Join(named, ", ")+") "
		}
		all = append(all, f)
	}
	return all
}

var pythonHeader = lazy.Regexp(`(?m)^([ \t]*)(?:class[ \t]+(\w+)|(?:async[ \t]+)?def[ \t]+(\w+)[^(\n]*\()`)

func (d document) pythonFunctions() (all []function) {
	class, done := "", 0
	for _, m := range pythonHeader().FindAllStringSubmatchIndex(d.masked, -1) {
		indent := m[3] - m[2]
		switch {
		case m[0] < done:
			continue
		case m[4] >= 0:
			class = d.masked[m[4]:m[5]]
			continue
		case indent == 0:
			class = ""
		}
		parameters, closed := d.closing[m[1]-1]
		colon := strings.IndexByte(d.masked[parameters:], ':')
		if !closed || colon < 0 {
			break
		}
		f := function{name: d.masked[m[6]:m[7]], owner: class, start: m[0], body: parameters + colon + 1}
		f.isTest, f.end = strings.HasPrefix(f.name, "test"), f.body
		offset := f.body
		for line := range strings.Lines(d.masked[f.body:]) {
			content := strings.TrimSpace(line)
			continues := offset == f.body || content == "" || strings.ContainsAny(content[:1], `")]}`)
			if !continues && len(line)-len(strings.TrimLeft(line, " \t")) <= indent {
				break
			}
			if content != "" {
				f.end = offset + len(strings.TrimRight(line, " \t\r\n"))
			}
			offset += len(line)
		}
		all, done = append(all, f), f.end
	}
	return all
}

var (
	ownerHeader = lazy.Regexp(`\b(?:class|interface|enum|record|trait|impl)\b[^{};()]*$`)
	rustHead    = lazy.Regexp(`\bfn\s+(\w+)\s*(?:<[^{};]*>\s*)?$`)
	rustTail    = lazy.Regexp(`^\s*(?:->((?:[^{};\[]|\[[^\]]*\])*?))?(?:\bwhere\b[^{};]*)?\{`)
	rustTestTag = lazy.Regexp(`#\[(\w+::)*test\b[^{};]*$`)
	cHead       = lazy.Regexp(`([^;{}()\n=]*?)([\w:~]+)\s*$`)
	cTail       = lazy.Regexp(`^()[\w\s,.]*\{`)
	jsHead      = lazy.Regexp(`([\w$#]+)\s*(?:(?::[^=;{}()\n]+)?[=:]\s*(?:async\s*)?(?:function\b\s*\*?\s*)?)?(?:<[^;(){}]*>\s*)?$`)
	jsTail      = lazy.Regexp(`^\s*(?::((?:\s*\{[^{}]*\})?[^{};=]*))?(?:=>\s*\S|\{)`)
	jsBareArrow = lazy.Regexp(`([\w$]+)\s*[=:]\s*(?:async\s+)?[\w$]+\s*$`)
	jsTestHead  = lazy.Regexp(`(?:^|[^\w.$])(?:test|it)(?:\.\w+)*\s*$`)
	firstString = lazy.Regexp("^\\(\\s*['\"`]([^'\"`\n]*)")
	notNames    = strings.Fields("if for while switch catch with synchronized return async await try foreach using lock")
)

// bracedFunctions takes each pair of round brackets that a name comes before and a body after.
func (d document) bracedFunctions() (all []function) {
	type scope struct {
		owner string
		end   int
	}
	var scopes []scope
	for i := 0; i < len(d.masked); i++ {
		closed, opens := d.closing[i]
		isArrow := d.language.isJS() && strings.HasPrefix(d.masked[i:], "=>")
		if !isArrow && (!opens || d.masked[i] == '[') {
			continue
		}
		from := max(0, i-longestHeader)
		before := d.masked[from:i]
		before = before[strings.LastIndexAny(before, ";{}")+1:]
		for len(scopes) > 0 && scopes[len(scopes)-1].end < i {
			scopes = scopes[:len(scopes)-1]
		}
		if d.masked[i] == '{' {
			if header := ownerHeader().FindString(before); header != "" {
				scopes = append(scopes, scope{strings.Join(strings.Fields(header), " "), closed})
			}
			continue
		}
		f, ok := d.functionAt(i, before)
		if !ok {
			continue
		}
		if len(scopes) > 0 {
			f.owner = scopes[len(scopes)-1].owner
		}
		all, i = append(all, f), f.end-1
	}
	return all
}

// functionAt reads the function whose parameters open at i, or whose arrow is there.
func (d document) functionAt(i int, before string) (f function, ok bool) {
	f.start = i - len(strings.TrimLeft(before, " \t\r\n"))
	if d.masked[i] == '=' {
		head := jsBareArrow.Groups(before)
		if head == nil {
			return f, false
		}
		f.name, f.body = head[1], len(d.masked)-len(strings.TrimLeft(d.masked[i+2:], " \t\r\n"))
		return d.withEnd(f)
	}
	after := d.closing[i] + 1
	if d.language.isJS() && jsTestHead.In(before) {
		title := firstString.Groups(d.text[i:min(after, i+longestHeader)])
		if title != nil {
			f.name, f.isTest, f.body, f.end = title[1], true, i, after
			f.start = max(f.start, strings.LastIndexByte(d.masked[:i], '\n')+1)
			return f, true
		}
	}
	headOf, tailOf := cHead, cTail
	if d.language == Rust {
		headOf, tailOf = rustHead, rustTail
	} else if d.language.isJS() {
		headOf, tailOf = jsHead, jsTail
	}
	tail := tailOf.Groups(d.masked[after:min(len(d.masked), after+longestHeader)])
	if tail == nil {
		return f, false
	}
	head := headOf.Groups(before)
	if head == nil || slices.Contains(notNames, head[len(head)-1]) {
		return f, false
	}
	f.name, f.returns, f.body = head[len(head)-1], strings.TrimSpace(tail[1]), after+len(tail[0])-1
	switch d.language {
	case Rust:
		f.isTest = rustTestTag.In(before)
	case Java, C:
		f.returns, f.isTest = strings.TrimSpace(head[1]), strings.Contains(before, "Test") || strings.HasPrefix(strings.ToLower(f.name), "test")
	}
	return d.withEnd(f)
}

// withEnd finds the closing brace, or else the end of an arrow's expression.
func (d document) withEnd(f function) (function, bool) {
	if f.body < len(d.masked) && d.masked[f.body] == '{' {
		closed, ok := d.closing[f.body]
		f.end = closed + 1
		return f, ok
	}
	for f.end = f.body; f.end < len(d.masked) && !strings.ContainsRune(";,)]}", rune(d.masked[f.end])); f.end++ {
		if closed, opens := d.closing[f.end]; opens {
			f.end = closed
		} else if d.masked[f.end] == '\n' {
			sofar, rest := strings.TrimSpace(d.masked[f.body:f.end]), strings.TrimSpace(d.masked[f.end:min(len(d.masked), f.end+longestHeader)])
			if rest == "" || !strings.ContainsAny(sofar[max(0, len(sofar)-1):]+rest[:1], ".?:+-*/|&=") {
				break
			}
		}
	}
	return f, f.end > f.body
}

var rustTestItem = lazy.Regexp(`#\[(cfg\(test\)|(\w+::)*test)\][^{;]*[{;]`)

// inlineTests returns the spans of a Rust source file that are built only for tests.
func (d document) inlineTests() (spans [][2]int) {
	if d.language != Rust {
		return nil
	}
	for _, m := range rustTestItem().FindAllStringIndex(d.masked, -1) {
		if len(spans) == 0 || m[0] >= spans[len(spans)-1][1] {
			spans = append(spans, [2]int{m[0], max(m[1], d.closing[m[1]-1]+1)})
		}
	}
	return spans
}
