package widget

import (
	"slices"
	"strings"

	"github.com/gdamore/tcell/v2"
)

// Frame is one drawing of the screen. It remembers what the mouse can reach.
type Frame struct {
	screen tcell.Screen
	zones  []zone
}

type zone struct {
	Canvas
	click func(row int)
	wheel func(rows int)
}

// Canvas is a rectangle of a frame. Nothing is drawn outside it.
type Canvas struct {
	frame *Frame
	x, y  int
	W, H  int
}

// Begin starts the frame afresh, and returns the whole screen.
func (f *Frame) Begin(screen tcell.Screen) Canvas {
	f.screen, f.zones = screen, f.zones[:0]
	width, height := screen.Size()
	screen.HideCursor()
	return Canvas{f, 0, 0, width, height}
}

// Click and Wheel go to what was drawn last at that place.
func (f *Frame) Click(x, y int) {
	for _, z := range slices.Backward(f.zones) {
		if z.click != nil && z.holds(x, y) {
			z.click(y - z.y)
			return
		}
	}
}

func (f *Frame) Wheel(x, y, rows int) {
	for _, z := range slices.Backward(f.zones) {
		if z.wheel != nil && z.holds(x, y) {
			z.wheel(rows)
			return
		}
	}
}

func (c Canvas) holds(x, y int) bool { return c.x <= x && x < c.x+c.W && c.y <= y && y < c.y+c.H }

func (c Canvas) OnClick(do func(row int)) {
	c.frame.zones = append(c.frame.zones, zone{Canvas: c, click: do})
}

func (c Canvas) OnWheel(do func(rows int)) {
	c.frame.zones = append(c.frame.zones, zone{Canvas: c, wheel: do})
}

// Part is cut to what lies within c.
func (c Canvas) Part(x, y, w, h int) Canvas {
	x, y = clamp(x, 0, c.W), clamp(y, 0, c.H)
	return Canvas{c.frame, c.x + x, c.y + y, clamp(w, 0, c.W-x), clamp(h, 0, c.H-y)}
}

func clamp(n, low, high int) int { return max(low, min(n, high)) }

// Top, Bottom and Left take a strip off c, and return it.
func (c *Canvas) Top(rows int) Canvas {
	strip := c.Part(0, 0, c.W, rows)
	*c = c.Part(0, strip.H, c.W, c.H)
	return strip
}

func (c *Canvas) Bottom(rows int) Canvas {
	strip := c.Part(0, c.H-rows, c.W, rows)
	c.H -= strip.H
	return strip
}

func (c *Canvas) Left(columns int) Canvas {
	strip := c.Part(0, 0, columns, c.H)
	*c = c.Part(strip.W, 0, c.W, c.H)
	return strip
}

// Inset leaves a column free on each side.
func (c Canvas) Inset() Canvas { return c.Part(1, 0, c.W-2, c.H) }

// Print draws spans on a row, with an ellipsis if they do not fit.
func (c Canvas) Print(row int, line ...Span) {
	if row < 0 || row >= c.H || c.W == 0 {
		return
	}
	x, last := 0, 0
	for _, span := range line {
		style := span.tone.style()
		for text := span.text; text != ""; {
			cell, width := firstCell(text)
			if text = text[len(cell):]; x+width > c.W {
				if x == c.W {
					x = last
				}
				c.frame.screen.Put(c.x+x, c.y+row, "…", style)
				return
			} else if width > 0 {
				c.frame.screen.Put(c.x+x, c.y+row, cell, style)
				last, x = x, x+width
			}
		}
	}
}

// PrintRight takes from c the columns that it uses.
func (c *Canvas) PrintRight(line ...Span) {
	right := c.Part(c.W-Line(line).Width(), 0, c.W, 1)
	right.Print(0, line...)
	c.W -= right.W
}

// Text draws as many wrapped lines as fit.
func (c Canvas) Text(lines ...Line) {
	for row, line := range WrapAll(lines, c.W) {
		c.Print(row, line...)
	}
}

// Notice centres a few words on what to do next.
func (c Canvas) Notice(text string) {
	rows := WrapAll(Faint.Lines(text), min(c.W, 64))
	for i, row := range rows {
		c.Part((c.W-row.Width())/2, (c.H-len(rows))/2, c.W, c.H).Print(i, row...)
	}
}

// Box draws a titled border, and returns what is inside. The focused one has a heavy line, so that it shows without colour.
func (c Canvas) Box(title string, focused bool) Canvas {
	if c.W < 6 || c.H < 2 {
		return c.Part(0, 0, 0, 0)
	}
	edge, name, parts := Faint, Strong, [...]string{"╭", "╮", "╰", "╯", "─", "│"}
	if focused {
		edge, name, parts = Accent, Title, [...]string{"┏", "┓", "┗", "┛", "━", "┃"}
	}
	style, put := edge.style(), c.frame.screen.Put
	for x := c.x + 1; x < c.x+c.W-1; x++ {
		put(x, c.y, parts[4], style)
		put(x, c.y+c.H-1, parts[4], style)
	}
	for y := range c.H {
		left, right := parts[5], parts[5]
		switch y {
		case 0:
			left, right = parts[0], parts[1]
		case c.H - 1:
			left, right = parts[2], parts[3]
		}
		put(c.x, c.y+y, left, style)
		put(c.x+c.W-1, c.y+y, right, style)
	}
	if title != "" {
		c.Part(1, 0, c.W-3, 1).Print(0, name.Of(" "+title+" "))
	}
	return c.Part(2, 1, c.W-4, c.H-2)
}

// Cover blanks c, to be drawn over what is there.
func (c Canvas) Cover() Canvas {
	for y := range c.H {
		// Half of a wide character would hide the first column.
		if _, _, width := c.frame.screen.Get(c.x-1, c.y+y); width > 1 {
			c.frame.screen.Put(c.x-1, c.y+y, " ", tcell.StyleDefault)
		}
		c.Print(y, Span{text: strings.Repeat(" ", c.W)})
	}
	return c
}

// Dialog opens a box in the middle with room for w by h, and takes the mouse from all else.
func (c Canvas) Dialog(title string, w, h int) Canvas {
	c.frame.zones = c.frame.zones[:0]
	c.frame.screen.HideCursor()
	w, h = min(w+4, c.W), min(h+2, c.H)
	if c.W-w < 8 {
		w = c.W // slivers of what is behind would look like its own border
	}
	return c.Part((c.W-w)/2, (c.H-h)/2, w, h).Cover().Box(title, true)
}

// thumb marks, in the margin to the right of c, which part of a longer whole is in sight.
func (c Canvas) thumb(first, shown, total int) {
	if shown >= total || c.H < 2 {
		return
	}
	size := max(1, c.H*shown/total)
	top := (c.H - size) * first / (total - shown)
	for y := range size {
		c.frame.screen.Put(c.x+c.W, c.y+min(top+y, c.H-1), "▐", Faint.style())
	}
}
