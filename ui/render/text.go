package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"bcode/messages"
)

// Columns pads cells so that they line up.
func Columns(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-width(cell)+2))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

func width(cell string) int {
	if utf8.RuneCountInString(cell) == len(cell) {
		return len(cell)
	}
	return uniseg.StringWidth(cell)
}

// Span gives a length of time in its two largest units.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
	}
}

// Event gives one line of the timeline.
func Event(event messages.Event) string {
	text := strings.TrimSpace(event.Request + " " + event.Text)
	return messages.Clean(fmt.Sprintf("%s  %-17s  %-16s  %s", event.Time.Local().Format(time.DateTime), event.Kind, strings.TrimSuffix(event.Actor, "/"), text))
}

// Usage is empty if the CLI reported none.
func Usage(usage messages.Usage) string {
	if usage == (messages.Usage{}) {
		return ""
	}
	text := fmt.Sprintf("%d in, %d out", usage.InputTokens, usage.OutputTokens)
	if usage.CostUSD > 0 {
		text += fmt.Sprintf(", $%.4f", usage.CostUSD)
	}
	return text
}

// Stream cleans output that comes in pieces. It holds back the end of a piece
// where that may be half of a character, a colour code or a CRLF.
type Stream struct{ held string }

// longestCode has room for two 24-bit colours and some styles.
const longestCode = 64

func (s *Stream) Clean(piece []byte) string {
	text := s.held + string(piece)
	cut := len(text)
	for i := len(text) - 1; i >= max(0, len(text)-longestCode); i-- {
		end := text[i:]
		halfCode := end[0] == 0x1b && strings.Trim(end[1:], "[0123456789;:") == ""
		if halfCode || end == "\r" || (utf8.RuneStart(end[0]) && !utf8.FullRuneInString(end)) {
			cut = i
		}
	}
	s.held = text[cut:]
	return messages.Clean(text[:cut])
}

// Table lays out one row for each record, with any lines that belong under it.
func Table[T any](header string, records []T, row func(T) (cells, under []string)) string {
	if len(records) == 0 {
		return ""
	}
	rows, unders := [][]string{strings.Split(header, ",")}, [][]string{nil}
	for _, record := range records {
		cells, under := row(record)
		for i, cell := range cells {
			cells[i] = cmp.Or(messages.Brief(cell, widestCell), "-")
		}
		rows, unders = append(rows, cells), append(unders, under)
	}
	var text strings.Builder
	for i, line := range Columns(rows) {
		text.WriteString(line + "\n")
		for _, under := range unders[i] {
			text.WriteString(indent(under))
		}
	}
	return text.String()
}

// widestCell has room for a path.
const widestCell = 300

func indent(text string) string {
	if text == "" {
		return ""
	}
	return "  " + strings.ReplaceAll(strings.TrimRight(messages.Clean(text), "\n"), "\n", "\n  ") + "\n"
}

// List joins names, and counts those beyond the first few.
func List(names []string) string {
	const shown = 6
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func YesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
