package widget

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/screen"
	"bcode/messages"
)

// drawn returns the screen after one frame.
func drawn(t require.TestingT, width, height int, draw func(Canvas)) *screen.Screen {
	terminal := screen.New(width, height)
	require.NoError(t, terminal.Init())
	defer terminal.Fini()
	draw(new(Frame).Begin(terminal))
	terminal.Show()
	return terminal
}

var awkward = []string{
	`["a"]`, "[red]", "[:::http://x.test]", "\x1b[2J", "\x1b]8;;x\a", "漢字", "\xff", "\xe6", "👩‍👩‍👧", "e\u0301", "\u202e", "\t", "\r", "\n", " ", "word ",
}

func FuzzNoTextBreaksABorder(f *testing.F) {
	for i, text := range awkward {
		f.Add(strings.Repeat(text, 9), uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, spare uint8) {
		width := 8 + int(spare%32)
		var pager Pager
		pager.Write(text)
		table := Table[string]{Columns: []Column{{Least: 2}, {}}, Cells: func(cell string) []Span { return []Span{Plain.Of(cell), Plain.Of(cell)} }}
		table.SetRows([]string{text})
		input := NewInput(true)
		input.Insert(text)
		cells := drawn(t, width, 8, func(c Canvas) {
			c = c.Box(text, false)
			table.Draw(c.Top(1), true, "")
			input.Draw(c.Top(2), true)
			pager.Draw(c)
		}).Cells()
		assert.Equal(t, "╮", cells[0][width-1].Text)
		for _, row := range cells[1:7] {
			assert.Equal(t, "││", row[0].Text+row[width-1].Text)
			for _, cell := range row {
				assert.False(t, strings.ContainsFunc(cell.Text, messages.Unsafe), "%q", cell.Text)
			}
		}
	})
}

func FuzzWrappingLosesOnlyBlanks(f *testing.F) {
	for i, text := range awkward {
		f.Add(text, strings.Repeat(strings.Join(awkward, ""), 2), uint8(i))
	}
	f.Fuzz(func(t *testing.T, mark, text string, spare uint8) {
		line := Line{Faint.Of(mark), Plain.Of(text)}
		width, joined := 10+int(spare%32), ""
		for _, row := range line.Wrap(width) {
			assert.LessOrEqual(t, row.Width(), width)
			joined += row.String()
		}
		assert.Equal(t, strings.ReplaceAll(line.String(), " ", ""), strings.ReplaceAll(joined, " ", ""))
	})
}

func TestPagerScrollsByRowsAndFollowsItsEnd(t *testing.T) {
	pager := Pager{Tail: true}
	shows := func() string {
		return strings.Join(strings.Fields(strings.ReplaceAll(drawn(t, 6, 2, pager.Draw).String(), "▐", "")), " ")
	}
	pager.Write("one\ntwo three fo")
	pager.Write("ur\n")
	assert.Equal(t, "three four", shows())
	pager.Scroll(-1)
	pager.Write("five\n")
	assert.Equal(t, "two three", shows(), "new text does not move what the user has scrolled to")
	pager.Scroll(-Far)
	assert.Equal(t, "one two", shows())
	pager.Scroll(2)
	assert.Equal(t, "three four", shows())
	pager.Scroll(50)
	pager.Write("six\n")
	assert.Equal(t, "five six", shows())

	for i := range 3 * mostLines {
		pager.Write(fmt.Sprintln(i))
	}
	assert.Less(t, len(pager.Lines()), 2*mostLines)
	assert.Equal(t, "299998 299999", shows())
}

func TestTableKeepsItsSelectionAndDropsSpareColumns(t *testing.T) {
	table := Table[string]{
		Columns: []Column{{Title: "NAME"}, {Title: "SPARE", Spare: 1}, {Title: "NOTE", Least: 6}},
		Cells:   func(name string) []Span { return []Span{Plain.Of(name), Plain.Of("x"), Plain.Of("a long note")} },
		Key:     func(name string) string { return name },
	}
	table.SetRows([]string{"b", "c"})
	table.Scroll(1)
	table.SetRows([]string{"a", "b", "c"})
	selected, _ := table.Selected()
	assert.Equal(t, "c", selected)
	assert.Equal(t, "NAME  NOTE    \nc     a long …\n", drawn(t, 14, 2, func(c Canvas) { table.Draw(c, true, "") }).String())
}
