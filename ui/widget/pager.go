package widget

import (
	"slices"
	"strings"
)

// Scroller is what the keys that move act on.
type Scroller interface {
	Scroll(rows int)
	// Page is how many rows were in sight.
	Page() int
}

// Far scrolls to an end.
const Far = 1 << 30

// mostLines are kept of what is appended to a Pager.
const mostLines = 100_000

// Pager scrolls through wrapped text. A frame costs the same whatever its length.
type Pager struct {
	// Tail keeps the end in sight until the user scrolls away from it.
	Tail bool

	lines []Line
	// open is the last line of what was written, if it has had no line break.
	open          string
	top           place
	away          bool
	width, height int
}

// place is a line, and a row of it when wrapped.
type place struct{ line, row int }

func (p place) before(q place) bool { return p.line < q.line || (p.line == q.line && p.row < q.row) }

func (p *Pager) Lines() []Line { return p.lines }

// Set keeps the position.
func (p *Pager) Set(lines []Line) { p.lines, p.open = lines, "" }

func (p *Pager) Reset() { *p = Pager{Tail: p.Tail} }

func (p *Pager) Append(lines ...Line) {
	p.lines = append(p.lines, lines...)
	if extra := len(p.lines) - mostLines; extra > mostLines/10 {
		p.lines, p.top = slices.Clone(p.lines[extra:]), place{max(0, p.top.line-extra), 0}
	}
}

// Write appends text that may end in the middle of a line.
func (p *Pager) Write(text string) {
	if p.open != "" {
		p.lines, text = p.lines[:len(p.lines)-1], p.open+text
	}
	p.Append(Plain.Lines(text)...)
	if p.open = text[strings.LastIndexByte(text, '\n')+1:]; len(p.open) > longestSpan {
		p.open = ""
	}
}

func (p *Pager) rowsOf(line int) int { return len(p.lines[line].Wrap(p.width)) }

// back moves up from a place.
func (p *Pager) back(at place, rows int) place {
	for at.row -= rows; at.row < 0 && at.line > 0; {
		at.line--
		at.row += p.rowsOf(at.line)
	}
	return place{at.line, max(at.row, 0)}
}

// last is the top from which the end is just in sight.
func (p *Pager) last() place { return p.back(place{len(p.lines), 0}, p.height) }

func (p *Pager) Page() int { return p.height }

func (p *Pager) Scroll(rows int) {
	last := p.last()
	switch {
	case rows <= -Far:
		p.top = place{}
	case rows >= Far || last.before(p.top):
		p.top = last
	case rows < 0:
		p.top = p.back(p.top, -rows)
	default:
		for p.top.row += rows; p.top.line < last.line && p.top.row >= p.rowsOf(p.top.line); p.top.line++ {
			p.top.row -= p.rowsOf(p.top.line)
		}
	}
	p.away = p.top.before(last)
}

func (p *Pager) Draw(c Canvas) {
	p.width, p.height = c.W, c.H
	last := p.last()
	if (p.Tail && !p.away) || last.before(p.top) {
		p.top = last
	}
	for y, line := -p.top.row, p.top.line; y < c.H && line < len(p.lines); line++ {
		for _, row := range p.lines[line].Wrap(c.W) {
			c.Print(y, row...)
			y++
		}
	}
	if last != (place{}) {
		c.thumb(p.top.line+p.top.row, c.H, last.line+last.row+c.H)
	}
	c.OnWheel(p.Scroll)
}

// DrawOr says what to do when there is nothing to show.
func (p *Pager) DrawOr(c Canvas, empty string) {
	if len(p.lines) == 0 {
		c.Notice(empty)
		return
	}
	p.Draw(c)
}
