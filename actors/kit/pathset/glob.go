package pathset

import (
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// alternatives expands braces. It stops once there are too many.
func alternatives(glob string) []string {
	expanded := []string{glob}
	for i := 0; i < len(expanded) && len(expanded) <= maxAlternatives; {
		end := strings.IndexByte(expanded[i], '}')
		start := strings.LastIndexByte(expanded[i][:max(end, 0)], '{')
		if start < 0 {
			i++
			continue
		}
		whole := expanded[i]
		for n, choice := range strings.Split(whole[start+1:end], ",") {
			if choice = whole[:start] + choice + whole[end+1:]; n == 0 {
				expanded[i] = choice
			} else {
				expanded = append(expanded, choice)
			}
		}
	}
	return expanded
}

// intersect reports whether two patterns match a common sequence. star stands for
// any run of items, and meet says whether two other parts match a common item.
func intersect(a, b []string, star string, meet func(a, b string) bool) bool {
	// below and row are one step of a table: can a[i:] and b[j:] match the same?
	below, row := make([]bool, len(b)+2), make([]bool, len(b)+2)
	for i := len(a); i >= 0; i-- {
		for j := len(b); j >= 0; j-- {
			moreA, moreB := i < len(a), j < len(b)
			switch {
			case (moreA && a[i] == star) || (moreB && b[j] == star):
				row[j] = below[j] || row[j+1]
			case moreA && moreB:
				row[j] = below[j+1] && meet(a[i], b[j])
			default:
				row[j] = !moreA && !moreB
			}
		}
		below, row = row, below
	}
	return below[0]
}

// namesIntersect reads brackets both as a class and as part of a name.
func namesIntersect(a, b string) bool {
	for _, classes := range [][2]bool{{true, true}, {true, false}, {false, true}} {
		if intersect(characters(a, classes[0]), characters(b, classes[1]), "*", charactersMeet) {
			return true
		}
		if !strings.Contains(a+b, "[") {
			break
		}
	}
	return false
}

func characters(name string, withClasses bool) (parts []string) {
	for name != "" {
		_, size := utf8.DecodeRuneInString(name)
		if end := strings.IndexByte(name, ']'); withClasses && name[0] == '[' && end > 1 {
			size = end + 1
		}
		parts, name = append(parts, name[:size]), name[size:]
	}
	return parts
}

// charactersMeet takes two classes to have a character in common.
func charactersMeet(a, b string) bool {
	isClass := func(part string) bool { return len(part) > 2 && part[0] == '[' }
	if isClass(b) {
		a, b = b, a
	}
	return a == b || a == "?" || b == "?" || isClass(b) || (isClass(a) && doublestar.MatchUnvalidated(a, b))
}
