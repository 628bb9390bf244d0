// Package lazy puts off compiling a pattern until it is used, since every command
// would otherwise pay for it at start.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern gives its regular expression.
type Pattern func() *regexp.Regexp

// Regexp panics at first use if expression is malformed.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// In reports whether text has a match.
func (p Pattern) In(text string) bool { return p().MatchString(text) }

// Groups returns the first match and its groups, or nil.
func (p Pattern) Groups(text string) []string { return p().FindStringSubmatch(text) }
