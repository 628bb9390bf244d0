package widget

import (
	"slices"
	"strings"
)

// Column is as wide as its widest cell, if there is room.
type Column struct {
	Title string
	// Spare columns are left out of a narrow table, the highest first.
	Spare int
	// Least, if set, is the width to which the column can be cut.
	Least int
}

// Table is a list with a selected row. It looks only at the rows in sight.
type Table[T any] struct {
	Columns []Column
	Cells   func(T) []Span
	// Key keeps the selection on its record when the rows change.
	Key func(T) string
	// Clicked is told of a click, and whether the row was selected already.
	Clicked func(again bool)
	// Unmarked shows the selection only while the table has the keys.
	Unmarked bool

	rows            []T
	at, top, height int
	// widths only grow, so that columns keep still while the table scrolls.
	widths []int
}

const gap = 2

func (t *Table[T]) SetRows(rows []T) {
	chosen, ok := t.Selected()
	t.rows = rows
	if now, still := t.Selected(); ok && t.Key != nil && (!still || t.Key(now) != t.Key(chosen)) {
		key := t.Key(chosen)
		if i := slices.IndexFunc(rows, func(row T) bool { return t.Key(row) == key }); i >= 0 {
			t.at = i
		}
	}
	t.Scroll(0)
}

func (t *Table[T]) Len() int { return len(t.rows) }

func (t *Table[T]) Selected() (row T, ok bool) {
	if t.at >= len(t.rows) {
		return row, false
	}
	return t.rows[t.at], true
}

// Select reports whether a row matches, and brings the rows after it into sight.
func (t *Table[T]) Select(matches func(T) bool) bool {
	i := slices.IndexFunc(t.rows, matches)
	if i >= 0 {
		t.at, t.top = i, i-2
	}
	return i >= 0
}

// AtEdge reports whether the selection can go no further that way.
func (t *Table[T]) AtEdge(rows int) bool {
	return (rows < 0 && t.at == 0) || (rows > 0 && t.at >= len(t.rows)-1)
}

func (t *Table[T]) Page() int { return t.height }

func (t *Table[T]) Scroll(rows int) { t.at = clamp(t.at+rows, 0, len(t.rows)-1) }

// Draw shows empty in place of no rows.
func (t *Table[T]) Draw(c Canvas, focused bool, empty string) {
	if len(t.rows) == 0 {
		c.Notice(empty)
		return
	} else if c.H == 0 {
		return
	}
	header := c.Top(0)
	if t.Columns[0].Title != "" && c.H > 1 {
		header = c.Top(1)
	}
	t.height = c.H
	t.top = clamp(clamp(t.top, t.at-c.H+1, t.at), 0, len(t.rows)-c.H)
	var cells [][]Span
	for _, row := range t.rows[t.top:min(len(t.rows), t.top+c.H)] {
		cells = append(cells, t.Cells(row))
	}
	widths := t.layOut(cells, c.W)
	var titles []Span
	for _, column := range t.Columns {
		titles = append(titles, Faint.Of(column.Title))
	}
	drawCells(header, titles, widths)
	for y, row := range cells {
		line := c.Part(0, y, c.W, 1)
		if t.top+y == t.at && (focused || !t.Unmarked) {
			row = mark(line, row, focused)
		}
		drawCells(line, row, widths)
	}
	c.thumb(t.top, c.H, len(t.rows))
	c.OnWheel(t.Scroll)
	c.Part(0, 0, c.W, len(cells)).OnClick(func(y int) {
		again := t.at == t.top+y
		if t.at = t.top + y; t.Clicked != nil {
			t.Clicked(again)
		}
	})
}

// mark shows the selection: a bar where the keys go, and elsewhere a pointer in the margin.
func mark(line Canvas, row []Span, focused bool) []Span {
	if !focused {
		line.frame.screen.Put(line.x-1, line.y, "›", Faint.style())
		return row
	}
	line.Print(0, Span{strings.Repeat(" ", line.W), Chosen})
	row = slices.Clone(row)
	for i := range row {
		if !strings.ContainsAny(row[i].text, eighths) { // a reversed chart would read upside down
			row[i].tone = Chosen
		}
	}
	return row
}

func drawCells(line Canvas, cells []Span, widths []int) {
	for i, cell := range cells {
		if widths[i] > 0 {
			line.Left(widths[i]).Print(0, cell)
			line.Left(gap)
		}
	}
}

// layOut gives a column that is left out the width 0.
func (t *Table[T]) layOut(cells [][]Span, room int) []int {
	if t.widths == nil {
		t.widths = make([]int, len(t.Columns))
	}
	widths, need := make([]int, len(t.Columns)), -gap
	for i, column := range t.Columns {
		for _, row := range cells {
			t.widths[i] = max(t.widths[i], row[i].Width(), len(column.Title))
		}
		if widths[i] = t.widths[i]; column.Least > 0 {
			widths[i] = min(widths[i], column.Least)
		}
		need += widths[i] + gap
	}
	for need > room {
		spare := -1
		for i, column := range t.Columns {
			if widths[i] > 0 && column.Spare > 0 && (spare < 0 || column.Spare >= t.Columns[spare].Spare) {
				spare = i
			}
		}
		if spare < 0 {
			break
		}
		need, widths[spare] = need-widths[spare]-gap, 0
	}
	// Columns that were cut share what is left.
	for grew := true; grew; {
		grew = false
		for i := range widths {
			if need < room && 0 < widths[i] && widths[i] < t.widths[i] {
				widths[i], need, grew = widths[i]+1, need+1, true
			}
		}
	}
	return widths
}
