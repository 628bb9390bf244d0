// Package source reads just enough of a change's files for the gate: which parts
// are tests, where functions are, and how to take their behaviour away. It does no I/O.
package source

import (
	"bytes"
	"strings"

	"bcode/actors/kit/lazy"
)

var (
	rustRawString = lazy.Regexp(`^r(#*)"`)
	rustCharacter = lazy.Regexp(`^'(\\[^\n][^'\n]{0,8}|[^\\'\n])'`)
	// After these a slash starts a pattern, and does not divide.
	wantsValue = lazy.Regexp(`(^|[(,=:\[!&|?{;]|=>|\breturn)$`)
	jsPattern  = lazy.Regexp(`^/(\\.|\[(\\.|[^\]\\\n])*\]|[^/\\\[\n])+/`)
)

// lex returns two texts of the same length as text. Both have blanks for its
// comments, and masked also has a run of quotes for each string.
func lex(language Language, text string) (plain, masked string) {
	if language == Data {
		return text, text
	}
	plainBytes, maskedBytes := []byte(text), []byte(text)
	// code is up to the last byte that is no blank and no comment.
	var code []byte
	for i := 0; i < len(text); {
		length, isComment := token(language, text[i:], code)
		if length == 0 {
			if text[i] > ' ' {
				code = maskedBytes[:i+1]
			}
			i++
			continue
		}
		for end := i + length; i < end; i++ {
			switch {
			case text[i] == '\n':
			case isComment:
				plainBytes[i], maskedBytes[i] = ' ', ' '
			default:
				maskedBytes[i], code = '"', maskedBytes[:i+1]
			}
		}
	}
	return string(plainBytes), string(maskedBytes)
}

// token returns the length of the comment or string that rest starts with, or 0.
func token(language Language, rest string, code []byte) (length int, isComment bool) {
	const longestShort = 300
	hashComments, head := language == Python || language == Script, rest[:min(len(rest), longestShort)]
	switch first := rest[0]; {
	case first == '#' && hashComments && !bytes.HasSuffix(code, []byte("$")), strings.HasPrefix(rest, "//") && !hashComments:
		return through(rest, 1, "\n", false), true
	case strings.HasPrefix(rest, "/*") && !hashComments:
		return through(rest, 2, "*/", false), true
	case first == '/' && language.isJS() && wantsValue().Match(code[max(0, len(code)-len(" return")):]):
		return len(jsPattern().FindString(head)), false
	case first == 'r' && language == Rust && len(rest) > 1 && (rest[1] == '"' || rest[1] == '#'):
		if opening := rustRawString.Groups(head); opening != nil {
			return through(rest, len(opening[0]), `"`+opening[1], false), false
		}
	case first == '\'' && language == Rust:
		return len(rustCharacter().FindString(head)), false
	case first == '`' && (language == Go || language.isJS()):
		return through(rest, 1, "`", language != Go), false
	case (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")) && (language == Python || language == Java):
		return through(rest, 3, rest[:3], true), false
	case first == '"' && language == Rust:
		return through(rest, 1, `"`, true), false
	case first == '"' || first == '\'':
		for i := 1; i < len(rest); i++ {
			switch rest[i] {
			case first, '\n':
				return i + 1, false
			case '\\':
				i++
			}
		}
		return len(rest), false
	}
	return 0, false
}

// through returns the length of text up to and with the next closing, or all of it.
func through(text string, from int, closing string, escapes bool) int {
	for i := from; i < len(text); i++ {
		if strings.HasPrefix(text[i:], closing) {
			return i + len(closing)
		} else if escapes && text[i] == '\\' {
			i++
		}
	}
	return len(text)
}

// pairs maps the place of each opening bracket to that of its closing one.
func pairs(masked string) map[int]int {
	closing := map[int]int{}
	var open []int
	for i := range len(masked) {
		switch masked[i] {
		case '(', '[', '{':
			open = append(open, i)
		case ')', ']', '}':
			if last := len(open) - 1; last >= 0 {
				closing[open[last]], open = i, open[:last]
			}
		}
	}
	return closing
}

// Masks returns two texts of the same length as text. Both have blanks for its comments,
// and masked also has a run of quotes for each string. closing pairs the brackets.
func Masks(language Language, text string) (plain, masked string, closing map[int]int) {
	plain, masked = lex(language, text)
	return plain, masked, pairs(masked)
}
