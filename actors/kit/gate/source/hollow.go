package source

import (
	"slices"
	"strings"

	"bcode/actors/kit/lazy"
)

// Hollowing is one way to keep a change's names and take away its behaviour.
type Hollowing struct {
	// Restore gives a changed function its old body. Without it, that is emptied like a new one.
	Restore bool
	// Value picks what an emptied function returns, from 0 to below EmptyValues.
	Value int
	// Constructors are left alone unless this is set: without its object a test
	// would crash whether or not it checks anything.
	Constructors bool
}

// An emptied function returns, and does not throw, so that a test must check its result to
// notice. Where no type says what it returns, each of these is tried.
var (
	pythonValues = []string{"None", "0", `""`, "[]", "{}"}
	jsValues     = []string{"undefined", "0", `""`, "[]", "false"}
)

// EmptyValues is how many values there are to try for the file.
func (f File) EmptyValues() int {
	if f.Language == Python || f.Language.isJS() {
		return len(pythonValues)
	}
	return 1
}

// Hollow returns the new version of the file, hollowed out. A function that one of
// the change's files has lost, and this one has gained, is no new behaviour.
func (f File) Hollow(how Hollowing, change []File) string {
	if f.IsTest {
		return f.After
	}
	old := map[string][]function{}
	for _, function := range f.before.functions {
		old[function.key()] = append(old[function.key()], function)
	}
	moved := map[string]bool{}
	for _, other := range change {
		for _, was := range other.before.functions {
			moved[other.before.bodyOf(was)] = moved[other.before.bodyOf(was)] || !other.Has(was.name)
		}
	}
	inline := f.after.inlineTests()
	var splices []splice
	for _, now := range f.after.functions {
		earlier := old[now.key()]
		same := func(was function) bool { return f.before.bodyOf(was) == f.after.bodyOf(now) }
		isTest := slices.ContainsFunc(inline, func(span [2]int) bool { return span[0] <= now.body && now.body < span[1] })
		switch {
		case isTest || slices.ContainsFunc(earlier, same) || (len(earlier) == 0 && moved[f.after.bodyOf(now)]):
		case len(earlier) > 0 && how.Restore:
			splices = append(splices, f.restored(now, earlier[0]))
		case how.Constructors || !f.isConstructor(now):
			splices = append(splices, f.emptied(now, how.Value))
		}
	}
	return spliced(f.After, splices)
}

func (d document) bodyOf(f function) string {
	return strings.Join(strings.Fields(d.plain[f.body:f.end]), " ")
}

var constructorName = lazy.Regexp(`^(New([A-Z]\w*)?|new|with_capacity|default|constructor|__init__|__post_init__|__new__)$`)

func (f File) isConstructor(function function) bool {
	return constructorName.In(function.name) || (f.Language == Java && slices.Contains(strings.Fields(function.owner), function.name))
}

// Go and Rust keep the new body behind a return, because they refuse an import that is not used.
func (f File) restored(now, was function) splice {
	body := f.Before[was.body:was.end]
	switch f.Language {
	case Go:
		return splice{now.results, now.body + 1, now.named + "{ if true { " + body + "; return };"}
	case Rust:
		return splice{now.body, now.body + 1, "{ if true { return " + body + "; }"}
	}
	return splice{now.body, now.end, body}
}

var (
	rustHasDefault = lazy.Regexp(`^(\(\)|[iuf]\d+|[iu]size|bool|char|String|&('\w+ )?(str|\[.*\])|(\w+::)*(Option|Vec|VecDeque|HashMap|HashSet|BTreeMap|BTreeSet)<.*>)$`)
	rustResult     = lazy.Regexp(`^(?:\w+::)*Result(?:<((?:[^,<]|<.*>)*)(?:,.*)?>)?$`)
	returnsNothing = lazy.Regexp(`\bvoid$|^(public|private|protected)?$`)
	returnsNumber  = lazy.Regexp(`\b(int|long|short|byte|char|float|double)$`)
)

func (f File) emptied(now function, value int) splice {
	whole := func(body string) splice { return splice{now.body, now.end, body} }
	switch f.Language {
	case Go:
		return splice{now.results, now.body + 1, now.named + "{ if true { return };"}
	case Rust:
		return splice{now.body, now.body + 1, "{ if true { return " + rustEmpty(now.returns) + "; }"}
	case Python:
		return whole(" return " + pythonValues[value])
	case JavaScript:
		return whole("{ return " + jsValues[value] + "; }")
	case TypeScript:
		return whole("{ return " + jsValues[value] + " as never; }")
	}
	switch {
	case returnsNothing.In(now.returns):
		return whole("{}")
	case f.Language == C || returnsNumber.In(now.returns):
		return whole("{ return 0; }")
	case strings.HasSuffix(now.returns, "boolean"):
		return whole("{ return false; }")
	}
	return whole("{ return null; }")
}

func rustEmpty(returns string) string {
	if returns == "" || rustHasDefault.In(returns) {
		return "Default::default()"
	}
	if result := rustResult.Groups(returns); result != nil {
		return "Ok(" + rustEmpty(strings.TrimSpace(result[1])) + ")"
	}
	return "unimplemented!()"
}
