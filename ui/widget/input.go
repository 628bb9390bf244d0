package widget

import (
	"strings"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"bcode/messages"
)

// Input is a field to type in.
type Input struct {
	Placeholder string
	// Masked shows a dot for each character.
	Masked bool

	area      *tview.TextArea
	multiline bool
	// history is oldest first. back counts steps into it, and draft is what was there before the first.
	history []string
	back    int
	draft   string
}

func NewInput(multiline bool) *Input {
	area := tview.NewTextArea().SetWrap(multiline).SetTextStyle(tcell.StyleDefault).SetSelectedStyle(Chosen.style())
	area.SetBackgroundColor(tcell.ColorDefault)
	return &Input{area: area, multiline: multiline}
}

func (in *Input) Multiline() bool { return in.multiline }

func (in *Input) Text() string { return in.area.GetText() }

func (in *Input) SetText(text string) { in.area.SetText(messages.Clean(text), true) }

func (in *Input) Key(key *tcell.EventKey) {
	if key.Key() != tcell.KeyTab && (in.multiline || key.Key() != tcell.KeyEnter) {
		in.area.InputHandler()(key, func(tview.Primitive) {})
	}
}

// Insert puts text at the cursor.
func (in *Input) Insert(text string) {
	if !in.multiline {
		text = strings.ReplaceAll(strings.Trim(text, "\n"), "\n", " ")
	}
	in.area.PasteHandler()(messages.Clean(text), func(tview.Primitive) {})
}

// Take empties the field, and keeps its text for Recall.
func (in *Input) Take() string {
	const remembered = 200
	text := strings.TrimSpace(in.Text())
	if n := len(in.history); text != "" && (n == 0 || in.history[n-1] != text) {
		in.history = append(in.history[max(0, n-remembered):], text)
	}
	in.back = 0
	in.SetText("")
	return text
}

// Recall goes to an earlier text with -1, and a later one with 1. Within a text of several rows it moves the cursor.
func (in *Input) Recall(step int) {
	row, _, _, _ := in.area.GetCursor()
	key := tcell.KeyDown
	if step < 0 {
		key = tcell.KeyUp
	}
	if in.multiline && in.back == 0 {
		in.Key(tcell.NewEventKey(key, 0, tcell.ModNone))
		if now, _, _, _ := in.area.GetCursor(); now != row {
			return
		}
	}
	back := clamp(in.back-step, 0, len(in.history))
	if back == in.back {
		return
	} else if in.back == 0 {
		in.draft = in.Text()
	}
	if in.back = back; back == 0 {
		in.SetText(in.draft)
	} else {
		in.SetText(in.history[len(in.history)-back])
	}
}

// Rows is how many the text needs, up to most.
func (in *Input) Rows(width, most int) int {
	// The blank is the cursor's.
	return min(most, len(WrapAll(Plain.Lines(headOf(in.Text())+" "), width)))
}

func (in *Input) Draw(c Canvas, focused bool) {
	if c.W == 0 || c.H == 0 {
		return
	}
	if focused {
		in.area.Focus(nil)
	} else {
		in.area.Blur()
	}
	in.area.SetRect(c.x, c.y, c.W, c.H)
	if row, _, _, _ := in.area.GetCursor(); in.multiline && row < c.H {
		in.area.SetOffset(0, 0) // the field has grown to hold the rows above
	}
	in.area.Draw(c.frame.screen)
	if in.Masked {
		dots := min(utf8.RuneCountInString(in.Text()), c.W-1)
		c.Cover().Print(0, Plain.Of(strings.Repeat("•", dots)))
		if focused {
			c.frame.screen.ShowCursor(c.x+dots, c.y)
		}
	}
	if in.area.GetTextLength() == 0 {
		c.Print(0, Faint.Of(in.Placeholder))
	}
}

// SelectAll lets the next key replace the text.
func (in *Input) SelectAll() { in.area.Select(0, in.area.GetTextLength()) }
