package messages

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes outside text safe for a terminal. Line breaks and tabs stay,
// colour codes go, and anything else that a terminal would obey becomes visible.
func Clean(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		if n := colourCodeLen(text); n > 0 {
			text = text[n:]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		text = text[size:]
		switch {
		case r == '\r' && strings.HasPrefix(text, "\n"):
		case !Unsafe(r):
			out.WriteRune(r)
		case r < ' ':
			out.WriteRune('␀' + r)
		default:
			out.WriteRune(utf8.RuneError)
		}
	}
	return out.String()
}

// Unsafe reports whether a terminal might obey r, or reorder the text around it.
func Unsafe(r rune) bool {
	const firstOverride, lastOverride, firstIsolate, lastIsolate = 0x202a, 0x202e, 0x2066, 0x2069
	return (unicode.IsControl(r) && r != '\n' && r != '\t') ||
		(firstOverride <= r && r <= lastOverride) || (firstIsolate <= r && r <= lastIsolate)
}

func colourCodeLen(text string) int {
	parameters, ok := strings.CutPrefix(text, "\x1b[")
	if !ok {
		return 0
	}
	rest := strings.TrimLeft(parameters, "0123456789;:")
	if !strings.HasPrefix(rest, "m") {
		return 0
	}
	return len(text) - len(rest) + 1
}

// Brief is Clean text on one line, of at most limit characters.
func Brief(text string, limit int) string {
	// The slack leaves room for the codes and blanks that are dropped.
	const slack = 16
	text = strings.TrimSpace(text)
	head := text[:min(len(text), limit*slack)]
	runes := []rune(strings.Join(strings.Fields(Clean(head)), " "))
	if len(runes) <= limit && len(head) == len(text) {
		return string(runes)
	}
	return string(runes[:min(len(runes), limit-1)]) + "…"
}
