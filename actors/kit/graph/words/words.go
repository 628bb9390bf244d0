// Package words splits code and prose into the same search terms.
package words

import (
	"bytes"
	"slices"
	"strings"
)

// Each visits the terms of text: its words and the parts of its identifiers, in lower
// case and without common endings. A term is valid only during the visit.
func Each[Text string | []byte](text Text, visit func(term []byte)) {
	const shortest, longest = 2, 32
	term := make([]byte, 0, longest)
	flush := func() {
		if len(term) >= shortest {
			visit(stem(term))
		}
		term = term[:0]
	}
	for i := range len(text) {
		c := text[i]
		switch {
		case isLower(c) || c >= 0x80:
		case isUpper(c):
			// parseURL has a part start at U, and URLParser at P.
			if len(term) > 0 && (!isUpper(text[i-1]) || (i+1 < len(text) && isLower(text[i+1]))) {
				flush()
			}
			c += 'a' - 'A'
		case '0' <= c && c <= '9' && len(term) > 0:
		default:
			if len(term) > 0 {
				flush()
			}
			continue
		}
		if len(term) < longest {
			term = append(term, c)
		}
	}
	flush()
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// stem only cuts, so that a term is always found within the words that give it.
func stem(word []byte) []byte {
	const shortestStem = 4
	if last := word[len(word)-1]; last != 's' && last != 'e' && last != 'd' && last != 'g' {
		return word
	}
	for _, ending := range [...]string{"ings", "ing", "ed", "es", "e", "s"} {
		if rest, ok := bytes.CutSuffix(word, []byte(ending)); ok && len(rest) >= shortestStem && !bytes.HasSuffix(word, []byte("ss")) {
			return rest
		}
	}
	return word
}

const filler = ` a an and are as at be been but by can could do does for from has have if in into is it its make no not of on or please
	should so that the their then there these this to was we were when which will with would you fix fixes fixed bug issue http https www com `

// OfRequest returns the distinct terms of a request that are worth a search, the first ones only.
func OfRequest(request string) (terms []string) {
	const most = 48
	var skipped []string
	Each(filler, func(term []byte) { skipped = append(skipped, string(term)) })
	Each(request, func(term []byte) {
		if word := string(term); len(terms) < most && !slices.Contains(skipped, word) && !slices.Contains(terms, word) {
			terms = append(terms, word)
		}
	})
	return terms
}

// Identifiers returns the distinct words of a request that could be names in code, the first ones only.
func Identifiers(request string) (names []string) {
	const most = 100
	for word := range strings.FieldsFuncSeq(request, func(r rune) bool {
		return r < 0x80 && r != '_' && !isLower(byte(r)) && !isUpper(byte(r)) && (r < '0' || r > '9')
	}) {
		if len(names) < most && len(OfRequest(word)) > 0 && !slices.Contains(names, word) {
			names = append(names, word)
		}
	}
	return names
}
