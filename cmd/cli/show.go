package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"bcode/messages"
	"bcode/ui/render"
)

// show prints value as JSON if that was asked for, else the text for people.
func show[T any](s *session, value T, text func() string) error {
	if !s.json {
		_, err := io.WriteString(s.stdout, messages.Clean(text()))
		return err
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(s.stdout, escapeUnsafe(encoded.String()))
	return err
}

// escapeUnsafe covers what encoding/json leaves bare and a terminal would obey.
func escapeUnsafe(encoded string) string {
	var out strings.Builder
	for {
		before, r := encoded, rune(0)
		i := strings.IndexFunc(encoded, func(found rune) bool { r = found; return messages.Unsafe(found) })
		if i < 0 {
			return out.String() + before
		}
		fmt.Fprintf(&out, `%s\u%04x`, before[:i], r)
		encoded = before[i+len(string(r)):]
	}
}

// notef tells the user something beside the command's result.
func (s *session) notef(format string, args ...any) {
	_, _ = io.WriteString(s.stderr, messages.Clean(fmt.Sprintf(format, args...))+"\n")
}

// cleaned is for a program's output on its way to the user's terminal.
func cleaned(w io.Writer) io.Writer { return &cleanWriter{Writer: w} }

type cleanWriter struct {
	io.Writer
	stream render.Stream
}

func (w *cleanWriter) Write(data []byte) (int, error) {
	_, err := io.WriteString(w.Writer, w.stream.Clean(data))
	return len(data), err
}

// list asks for records and shows them, or ifNone.
func list[In, Record any](s *session, call messages.Call[In, []Record], in In, text func([]Record) string, ifNone string) error {
	records, err := ask(s, call, in)
	if err != nil {
		return err
	}
	return showList(s, records, text, ifNone)
}

func showList[Record any](s *session, records []Record, text func([]Record) string, ifNone string) error {
	return show(s, records, func() string {
		if len(records) == 0 {
			return ifNone + "\n"
		}
		return text(records)
	})
}

// one shows a single record as a list shows it.
func one[T any](text func([]T) string) func(T) string {
	return func(record T) string { return text([]T{record}) }
}
