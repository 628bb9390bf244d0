// Package widget draws the parts that views are made of. Nothing here reads markup:
// text becomes a Span only through Tone.Of, which makes it harmless.
package widget

import (
	"strings"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"

	"bcode/messages"
)

// Tone is what a piece of text means. It uses the terminal's own palette, which suits light and dark alike.
type Tone uint8

const (
	Plain Tone = iota
	Faint
	Strong
	Accent
	Title
	Good
	Warn
	Bad
	Chosen
)

func (t Tone) style() tcell.Style {
	style := tcell.StyleDefault
	switch t {
	case Faint:
		return style.Dim(true)
	case Strong:
		return style.Bold(true)
	case Accent:
		return style.Foreground(tcell.ColorTeal)
	case Title:
		return style.Foreground(tcell.ColorTeal).Bold(true)
	case Good:
		return style.Foreground(tcell.ColorGreen)
	case Warn:
		return style.Foreground(tcell.ColorOlive)
	case Bad:
		return style.Foreground(tcell.ColorMaroon)
	case Chosen:
		return style.Reverse(true)
	}
	return style
}

// Span is text in one tone, with no control characters.
type Span struct {
	text string
	tone Tone
}

// Line is drawn on one row, or wrapped over several.
type Line []Span

// longestSpan bounds the work that one line can add to a frame.
const longestSpan = 4096

// Of puts text on one line.
func (t Tone) Of(text string) Span {
	if head := headOf(text); len(head) < len(text) {
		text = head + "…"
	}
	if !printableASCII(text) {
		text = strings.ReplaceAll(strings.ReplaceAll(messages.Clean(text), "\t", "    "), "\n", " ")
	}
	return Span{text, t}
}

// Lines keeps the text's line breaks, and all of a very long line.
func (t Tone) Lines(text string) (lines []Line) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		for first := true; first || line != ""; first = false {
			head := headOf(line)
			lines, line = append(lines, Line{t.Of(head)}), line[len(head):]
		}
	}
	return lines
}

// Under puts a mark before the first of some lines, and lines the rest up with it.
func Under(mark Span, lines []Line) []Line {
	for i, line := range lines {
		lines[i], mark = append(Line{mark}, line...), blanks(mark.Width())
	}
	return lines
}

func headOf(text string) string {
	if len(text) <= longestSpan {
		return text
	}
	end := longestSpan
	for end > longestSpan-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

func blanks(n int) Span { return Span{text: strings.Repeat(" ", max(n, 0))} }

func printableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// firstCell splits off what the terminal shows as one character.
func firstCell(text string) (cell string, width int) {
	if text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf) {
		return text[:1], 1
	}
	cell, _, width, _ = uniseg.FirstGraphemeClusterInString(text, -1)
	return cell, width
}

// fit returns the start of text that takes no more than room.
func fit(text string, room int) (head string, width int) {
	end := 0
	for end < len(text) {
		cell, w := firstCell(text[end:])
		if width+w > room {
			break
		}
		end, width = end+len(cell), width+w
	}
	return text[:end], width
}

func (s Span) Width() int {
	_, width := fit(s.text, 4*len(s.text))
	return width
}

func (l Line) Width() (width int) {
	for _, span := range l {
		width += span.Width()
	}
	return width
}

func (l Line) String() string {
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.text)
	}
	return text.String()
}

// hang is how far a wrapped line's later rows are set in: past its mark or label, or else its own indent.
func (l Line) hang() int {
	if len(l) > 1 && strings.HasSuffix(l[0].text, " ") {
		return l[0].Width()
	}
	return len(l[0].text) - len(strings.TrimLeft(l[0].text, " "))
}

// Wrap breaks between words where it can.
func (l Line) Wrap(width int) []Line {
	if width < 4 || l.Width() <= width {
		return []Line{l}
	}
	hang, used := min(l.hang(), width/2), 0
	rows := []Line{nil}
	for _, span := range l {
		for text := span.text; text != ""; {
			head, w := fit(text, width-used)
			rest := text[len(head):]
			if i := strings.LastIndexByte(head, ' '); rest != "" && rest[0] != ' ' && i > 0 && used+i > width/3 {
				head, rest = text[:i], text[i:]
			} else if head == "" && used <= hang {
				head, _ = firstCell(text)
				rest = text[len(head):]
			}
			rows[len(rows)-1], used = append(rows[len(rows)-1], Span{head, span.tone}), used+w
			if text = strings.TrimPrefix(rest, " "); text != "" {
				rows, used = append(rows, Line{blanks(hang)}), hang
			}
		}
	}
	return rows
}

// WrapAll is for a few lines. A Pager wraps only those in sight.
func WrapAll(lines []Line, width int) (rows []Line) {
	for _, line := range lines {
		rows = append(rows, line.Wrap(width)...)
	}
	return rows
}

// Indented sets a line in by two columns, its later rows too.
func (l Line) Indented() Line {
	if len(l) == 0 {
		return l
	}
	return append(Line{{"  " + l[0].text, l[0].tone}}, l[1:]...)
}
