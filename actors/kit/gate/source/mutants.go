package source

import (
	"fmt"
	"strconv"
	"strings"

	"bcode/actors/kit/lazy"
)

// Mutant is a file with one of its changed lines made wrong.
type Mutant struct {
	Path string
	// Change reads like `a.go:3: == to !=`.
	Change string
	// Boundary marks one that is wrong for a single value, which a good test may still miss.
	Boundary bool

	original string
	splice   splice
}

// Text is the whole file.
func (m Mutant) Text() string { return spliced(m.original, []splice{m.splice}) }

var (
	mutable = lazy.Regexp(` (===?|!==?|<=?|>=?|&&|\|\||and|or|[-+*/]=?) |\b(true|True|false|False|\d+)\b`)
	// Declarations have angle brackets and stars that are no operators.
	notLogic = lazy.Regexp(`^(import|from|use|package|#|@|(pub\S* )?(fn|impl)|func|def|class|type|interface)\b[^{]*\{?$`)
)

func opposite(operator string) (scored, boundary string) {
	swaps := strings.Fields("== != === !== && || and or + - += -= * / *= /= true false True False")
	for i, candidate := range swaps {
		if candidate == operator {
			return swaps[i^1], ""
		}
	}
	switch operator {
	case "<":
		return ">=", "<="
	case "<=":
		return ">", "<"
	case ">":
		return "<=", ">="
	case ">=":
		return "<", ">"
	}
	if number, err := strconv.Atoi(operator); err == nil {
		return strconv.Itoa(number + 1), ""
	}
	return "", ""
}

// Mutants returns all that the added lines of code allow, in their order.
func (f File) Mutants() (all []Mutant) {
	if f.Language == Data || f.Language == Script {
		return nil
	}
	for _, line := range f.Code.Added {
		if notLogic.In(line.Masked) {
			continue
		}
		for _, m := range mutable().FindAllStringSubmatchIndex(line.Masked, -1) {
			from, to := max(m[2], m[4]), max(m[3], m[5])
			operator := line.Masked[from:to]
			scored, boundary := opposite(operator)
			for i, replacement := range []string{scored, boundary} {
				if replacement != "" {
					all = append(all, Mutant{
						f.Path, fmt.Sprintf("%s:%d: %s to %s", f.Path, line.Number, operator, replacement), i == 1,
						f.After, splice{line.offset + from, line.offset + to, replacement},
					})
				}
			}
		}
	}
	return all
}
