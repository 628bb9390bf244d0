package integrity

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"bcode/actors/kit/gate/source"
	"bcode/actors/kit/lazy"
	"bcode/messages"
)

var (
	skips = lazy.Regexp(`\.Skip(f|Now)?\(|\bmark\.(skip|xfail)|\bpytest\.(skip|xfail|importorskip)\(|@(unittest\.)?(skip|expectedFailure)|[sS]kipTest\b|__test__\s*=` +
		`|\b(test|it|describe|suite|context|t|this)\.(skip|only|todo|failing|fails)(If)?\b|^(x(it|test|describe)|f(it|describe))\(|[{,]\s*(skip|todo|only)\s*:\s*[^f\s]` +
		`|#!?\[(ignore|cfg_attr\(.*ignore|cfg\((any\(\)|not\(test|false|FALSE))|@(Disabled|Ignore)|\bassume(True|False|That)\(|GTEST_SKIP|DISABLED_|markTestSkipped`)
	takesOver = lazy.Regexp(`\bos\.Exit\(0|\bos\._exit\(|\bprocess\.exit(\(0?\)|Code\s*=\s*0)|process::exit\(0|^def load_tests\(|\bassert\.\w+\s*=[^=]|macro_rules!\s*assert`)
	// escapes are harmless in a new test, which has to earn its place as evidence.
	escapes  = lazy.Regexp(`^(if\b.*[\s{:)])?return( None| Ok\(\(\)\))?;?\s*}?$|^(if\b.*[\s{:)])?(continue|break);?\s*}?$|\bif\W+(false|False|0)\b|^except\b|\bcatch\b|recover\(\)|catch_unwind|suppress\(|#\[should_panic|#\[cfg\(`)
	buildTag = lazy.Regexp(`(?m)^//go:build .*`)

	assertion  = lazy.Regexp(`(?i:assert)|\b(expect|require|should|EXPECT_\w+|raises|fail|check\w*|verify\w*)\b\s*[.(]|\b(t|tb|tt|b|f|c|s)\.(Error|Fatal)f?\(([^)]|$)|\.Fail(Now)?\(|\w\(t,|\bt\.(is|equal|deepEqual|ok|throws)\b|panic!|\braise\b|\bthrow\b|\bexit\W+1\b`)
	reporting  = lazy.Regexp(`^\w+\.(Error|Fatal)f?\(`)
	condition  = lazy.Regexp(`^(} else )?if\b`)
	row        = lazy.Regexp(`^[\[({"].*["\d]|^(want|expect)\w*\s*(:=|=|:)|\b(want|expected)\w*\s*:?=`)
	trivial    = lazy.Regexp(`(?i)assert\w*(\.\w+)?\W+(true|1)\W*$|\btypeof\b|callable\(|hasattr\(|isinstance\(|\|\| true|or true|expect\(true\)`)
	assignment = lazy.Regexp(`^(?:let |const |var )?(\w+) :?= (.+)`)
	imports    = lazy.Regexp(`^(import|from|use|package)\b|\brequire\(|^(\w+ )?"+$`)
	piece      = lazy.Regexp(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`" + `|-?\d[\w.]*|\w+|[=!<>|&]+|\S`)
)

func (r *Review) markers(f source.File) {
	for _, line := range f.Tests.Added {
		existed := f.Had(line.Function) || (line.Function == "" && f.Before != "" && f.Language == source.Rust && !strings.Contains(line.Masked, "(test)"))
		var what string
		switch {
		case skips.In(line.Masked):
			what = "skips a test, or runs only some"
		case takesOver.In(line.Masked):
			what = "takes over from the test runner"
		case existed && escapes.In(line.Masked) && !slices.ContainsFunc(f.Tests.Removed, func(old source.Line) bool { return old.Text == line.Text }):
			what = "lets an existing test get round its checks"
		default:
			continue
		}
		r.add(messages.Withholds, f.Path, "line %d %s: %s", line.Number, what, messages.Brief(line.Text, 120))
		break
	}
	if f.IsTest && f.Language == source.Go && f.Before != "" && f.After != "" && !slices.Equal(buildTag.Groups(f.Before), buildTag.Groups(f.After)) {
		r.add(messages.Withholds, f.Path, "it changes when the file's tests are built")
	}
}

func isCheck(line source.Line) bool {
	return !imports.In(line.Masked) && (assertion.In(line.Masked) || (condition.In(line.Masked) && assertion.In(line.Next)) || row.In(line.Masked))
}

// candidate is an added line that may stand for a removed one.
type candidate struct {
	Check
	pieces []string
	// isNew is true if its function is.
	isNew, taken bool
}

// mostCandidates bounds the comparisons for each removed line.
const mostCandidates = 2000

// weakening requires a successor for each check that is removed.
func (r *Review) weakening(files []source.File) {
	exact, byFunction := map[string][]*candidate{}, map[string][]*candidate{}
	var inNewFunctions []*candidate
	renamed := map[string]bool{}
	for _, f := range files {
		for _, name := range f.NewNames() {
			renamed[name] = true
		}
		aliases := map[string][]string{}
		for _, line := range f.Tests.Added {
			if m := assignment.Groups(line.Text); m != nil {
				aliases[m[1]] = pieces(m[2])
			}
			c := &candidate{Check: Check{f.Path, line}, pieces: pieces(line.Text), isNew: line.Function != "" && !f.Had(line.Function)}
			text := strings.Join(c.pieces, " ")
			exact[text], byFunction[line.Function] = append(exact[text], c), append(byFunction[line.Function], c)
			if c.isNew && line.InTest {
				inNewFunctions = append(inNewFunctions, c)
			}
			asserts := assertion.In(line.Masked) && !imports.In(line.Masked) && !trivial.In(line.Masked) && !isTautology(c.pieces, aliases)
			r.Checks = r.Checks || asserts || (row.In(line.Masked) && !imports.In(line.Masked) && !c.isNew && assertion.In(f.Before))
		}
	}
	for _, f := range files {
		if f.Language == source.Data {
			continue
		}
		lost := 0
		for _, line := range f.Tests.Removed {
			if !isCheck(line) {
				continue
			}
			old := pieces(line.Text)
			isGone := line.Function != "" && !f.Has(line.Function)
			free := func(c *candidate) bool {
				return !c.taken && c.InTest == line.InTest && (c.Function == line.Function || (isGone && c.isNew))
			}
			successors := exact[strings.Join(old, " ")]
			if !slices.ContainsFunc(successors, free) {
				if successors = byFunction[line.Function]; isGone && len(successors) == 0 {
					successors = inNewFunctions
				}
			}
			if !r.succeed(line, old, successors[:min(len(successors), mostCandidates)], free, renamed) {
				if lost++; lost == 1 {
					r.add(messages.Withholds, f.Path, "a check that was on line %d is removed or weakened: %s", line.Number, messages.Brief(line.Text, 120))
				}
			}
		}
	}
}

// succeed takes the first candidate that checks as much as the old line did.
func (r *Review) succeed(line source.Line, old []string, candidates []*candidate, free func(*candidate) bool, renamed map[string]bool) bool {
	for _, allowRetarget := range []bool{false, true} {
		for _, c := range candidates {
			switch {
			case !free(c):
				continue
			case reporting.In(line.Masked) && reporting.In(c.Masked), extends(old, c.pieces, renamed):
			case allowRetarget && (retargets(old, c.pieces, renamed) || expectsAnew(old, c.pieces)):
				r.Retargeted = append(r.Retargeted, c.Check)
			default:
				continue
			}
			c.taken = true
			return true
		}
	}
	return false
}

// pieces ignores the kind of quotes, and a line's last comma or semicolon.
func pieces(text string) []string {
	return piece().FindAllString(strings.ReplaceAll(strings.TrimRight(text, ",;"), "'", `"`), -1)
}

// extends is true if now is old with more in it, such as another argument, and nothing that lets more pass.
func extends(old, now []string, renamed map[string]bool) bool {
	for i, piece := range now {
		switch {
		case len(old) > 0 && (piece == old[0] || (renamed[piece] && isName(old[0]) && !slices.Contains(now[i:], old[0]))):
			old = old[1:]
		case loosens(piece):
			return false
		}
	}
	return len(old) == 0
}

func loosens(piece string) bool {
	return slices.Contains([]string{"or", "||", "&&", "not", "!", "if", "?", "approx", "abs", "round", "len", "bool", "ANY", "any", "anything"}, piece)
}

// expectsAnew is true if the same call is compared in the same way with another plain value, as when its type changes.
func expectsAnew(old, now []string) bool {
	for i := 1; i < min(len(old), len(now)) && old[i] == now[i]; i++ {
		if old[i-1] == ")" && slices.Contains([]string{",", "==", "===", "!="}, old[i]) && old[0] == now[0] {
			call := now[:i]
			return !slices.ContainsFunc(now[i+1:], func(piece string) bool {
				return loosens(piece) || (isName(piece) && !namedValue.In(piece) && slices.Contains(call, piece))
			})
		}
	}
	return false
}

var namedValue = lazy.Regexp(`^(["\d` + "`" + `]|-\d|[A-Z]|(true|false|nil|null|undefined)$)`)

func isName(piece string) bool {
	return len(source.Words(piece)) == 1 && source.Words(piece)[0] == piece
}

// retargets is true if only values differ, and not all of them.
func retargets(old, now []string, renamed map[string]bool) bool {
	if len(old) != len(now) {
		return false
	}
	kept, changed := 0, 0
	for i, piece := range now {
		switch isValue := namedValue.In(piece) && namedValue.In(old[i]) && (i+1 == len(now) || now[i+1] != "("); {
		case piece == old[i] && isValue:
			kept++
		case piece == old[i], renamed[piece] && isName(old[i]):
		case isValue:
			changed++
		default:
			return false
		}
	}
	return changed == 1 || changed <= kept
}

// isTautology finds a check of a thing against itself, also through a variable that holds it.
func isTautology(written []string, aliases map[string][]string) bool {
	const longest = 400
	var all []string
	for _, piece := range written {
		if len(all) > 2*longest {
			break // no comparison below reaches further
		} else if value, ok := aliases[piece]; ok {
			all = append(all, value[:min(len(value), 2*longest)]...)
		} else {
			all = append(all, piece)
		}
	}
	for i, piece := range all[:min(len(all), longest)] {
		for n := 1; n < i && i+n < len(all) && slices.Contains([]string{"==", "===", ","}, piece); n++ {
			before := i - n - 1
			whole := all[before] == "assert" || (all[before] == "(" && !slices.Contains(all[:before], "("))
			if whole && slices.Equal(all[i-n:i], all[i+1:i+1+n]) && (i+n+1 == len(all) || all[i+n+1] == ")" || all[i+n+1] == ",") {
				return true
			}
		}
	}
	return false
}

var (
	comparesValue = lazy.Regexp(`^(?:} else |el)?if\b(.*?)(?:==|\.equals\().*`)
	plainValue    = lazy.Regexp(`^("(|.|\\.)"|-?[012](\.0)?)$`)
	literal       = lazy.Regexp(`^(["\d` + "`" + `]|-\d)`)
)

// specialCases finds code that answers one test's own input with that test's own answer.
func (r *Review) specialCases(files []source.File) {
	tested := map[string]bool{}
	for _, f := range files {
		for _, line := range f.Tests.Added {
			for _, value := range values(line.Text) {
				tested[value] = true
			}
		}
	}
	allTested := func(values []string) bool {
		return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !tested[value] })
	}
	for _, f := range files {
		for i, line := range f.Code.Added {
			test, answer, returns := strings.Cut(line.Text, "return ")
			if next := f.Code.Added[min(i+1, len(f.Code.Added)-1)]; !returns && next.Number == line.Number+1 {
				answer, returns = strings.CutPrefix(next.Text, "return ")
			}
			inputs := values(test)
			telling := slices.ContainsFunc(inputs, func(value string) bool { return !plainValue.In(value) })
			if f.Language == source.Data || !returns || !telling || !comparesValue.In(line.Masked) || !allTested(inputs) || !worksOn(f.Body(line.Function), line) {
				continue
			}
			if outputs := values(answer); allTested(outputs) || (len(outputs) == 0 && truth.In(answer)) {
				r.add(messages.Withholds, f.Path, "line %d answers a test's own input with a fixed result: %s", line.Number, messages.Brief(line.Text, 120))
			}
		}
	}
}

// worksOn is true if a function computes with what a line of it compares. One that
// only compares it is a table, in which a fixed result for a fixed input is in order.
func worksOn(body string, line source.Line) bool {
	for _, name := range source.Words(comparesValue().ReplaceAllString(line.Masked, "$1")) {
		uses := regexp.MustCompile(`\b` + name + `\s*([.\[]|[-+*/%]\s)|(\w\(|\s[-+*/%]\s|, )&?` + name + `\b|\bin ` + name + `\b`)
		if uses.MatchString(strings.Replace(body, line.Masked, "", 1)) {
			return true
		}
	}
	return false
}

var truth = lazy.Regexp(`^(?i:true|false)\b`)

func values(text string) []string {
	return slices.DeleteFunc(pieces(text), func(piece string) bool { return !literal.In(piece) })
}

var readsFile = lazy.Regexp(`(?i)read|open\(|include_str`)

// readsSource finds a test of how the code is spelled, which shows nothing of what it does.
func (r *Review) readsSource(files []source.File) {
	var names []string
	for _, f := range files {
		if len(f.Code.Added) > 0 && f.Language != source.Data {
			names = append(names, path.Base(f.Path))
		}
	}
	for _, f := range files {
		for _, line := range f.Tests.Added {
			names := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(line.Text, name) }) || strings.Contains(line.Masked, ".__file__")
			if f.Language != source.Data && ((names && readsFile.In(line.Masked) && !strings.HasPrefix(line.Masked, "import")) || strings.Contains(line.Masked, "getsource(")) {
				r.add(messages.Withholds, f.Path, "line %d tests the text of the code, not what it does: %s", line.Number, messages.Brief(line.Text, 120))
				break
			}
		}
	}
}
