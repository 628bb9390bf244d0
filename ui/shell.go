package ui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"bcode/messages"
	"bcode/ui/widget"
)

const (
	leastWidth, leastHeight = 60, 16
	sidebarWidth            = 14
	// Below fullSidebarFrom columns, the sidebar has only its keys until the user moves into it.
	fullSidebarFrom = 90
	railWidth       = 3
)

func (a *app) draw(c widget.Canvas) {
	if c.W < leastWidth || c.H < leastHeight {
		c.Notice(fmt.Sprintf("bcode needs %d×%d cells, and this terminal has %d×%d. ctrl+c quits.", leastWidth, leastHeight, c.W, c.H))
		if q, ok := a.top().(*question); ok {
			q.draw(c) // quitting may ask one
		}
		return
	}
	a.settings.get()
	a.drawHeader(c.Top(1).Inset())
	a.drawHints(c.Bottom(1).Inset())
	status := a.status.rows(c.W - 2)
	c.Bottom(max(1, len(status))).Inset().Text(status...)

	body, width := c, railWidth
	if c.W >= fullSidebarFrom || a.inSidebar {
		width = sidebarWidth
	}
	a.drawSidebar(c.Left(width))
	a.pages[a.current].draw(c)
	if len(a.dialogs) > 0 {
		a.top().draw(body)
	}
}

func (a *app) drawHeader(c widget.Canvas) {
	var right widget.Line
	if n := len(a.runningJobs()); n > 0 {
		right = append(right, widget.Accent.Of(fmt.Sprintf("%s %d working  ", spinner(), n)))
	}
	counts := map[messages.State]int{}
	for _, row := range a.tree.get() {
		counts[row.State]++
	}
	for _, state := range []messages.State{messages.Paused, messages.Backoff, messages.Waiting, messages.Running} {
		if mark, tone := stateMark(state); counts[state] > 0 {
			right = append(right, tone.Of(fmt.Sprintf("%s %d %s", mark, counts[state], state)), widget.Plain.Of("  "))
		}
	}
	switch {
	case messages.KindOf(a.tree.err) == messages.NotRunning:
		right = widget.Line{widget.Bad.Of("✘ daemon not running; waiting for it")}
	case a.tree.err != nil:
		right = widget.Line{widget.Bad.Of("✘ daemon not answering; trying again")}
	case len(right) > 0:
		right = right[:len(right)-1]
	}
	name := widget.Line{widget.Title.Of("bcode"), widget.Strong.Of(" " + a.pages[a.current].name)}
	for right.Width() > c.W-name.Width()-1 {
		right = right[:len(right)-1]
	}
	c.PrintRight(right...)
	c.Part(0, 0, c.W-1, 1).Print(0, append(name, widget.Faint.Of("  "+filepath.Base(cmp.Or(a.settings.value.Repo, a.Shell.Dir))))...)
}

func (a *app) drawSidebar(c widget.Canvas) {
	c.Top(min(1, c.H-len(a.pages)))
	for i, p := range a.pages {
		mark, key, name := " ", widget.Faint, widget.Plain
		if i == a.current {
			mark, key, name = "▌", widget.Title, widget.Title
		}
		line := widget.Line{widget.Accent.Of(mark), key.Of(p.key), name.Of(" " + p.name)}
		if c.W == railWidth {
			line = line[:2]
		} else if i == a.current && a.inSidebar {
			line = widget.Line{widget.Chosen.Of(fmt.Sprintf(" %s %-*s", p.key, sidebarWidth-3, p.name))}
		}
		row := c.Top(1)
		row.Print(0, line...)
		row.OnClick(func(int) { a.show(p.layer) })
	}
}

// drawHints always has room for the global ones, which lead to all the rest.
func (a *app) drawHints(c widget.Canvas) {
	typing := a.field() != nil
	hints := func(table []binding, room int) (line widget.Line) {
		for _, b := range table {
			key := b.key()
			if strings.HasSuffix(b.keys, " :") && !typing {
				key = ":"
			}
			if b.hint == "" || (typing && len(key) == 1) {
				continue
			}
			longer := append(slices.Clone(line), widget.Strong.Of(key), widget.Faint.Of(" "+b.hint), widget.Plain.Of("  "))
			if longer.Width() > room {
				break
			}
			line = longer
		}
		return line[:max(0, len(line)-1)]
	}
	own, global := a.activeKeys()
	c.PrintRight(hints(global, c.W)...)
	c.Print(0, hints(own, c.W)...)
}

// statusLine shows the latest operation, or a word to the user.
type statusLine struct {
	job  *job
	note widget.Line
	// The next key ends a note, and sets seen. Until then a long failure takes several rows.
	seen bool
}

func (a *app) say(tone widget.Tone, text string) {
	a.status = statusLine{note: widget.Line{tone.Of(text)}}
}

func (s statusLine) rows(width int) []widget.Line {
	const mostRows = 3
	line := s.note
	if s.job != nil {
		line = widget.Line{s.job.mark(), widget.Plain.Of(messages.Brief(s.job.line, max(40, width-24)) + ": "), s.job.result()}
	}
	if len(line) == 0 {
		return nil
	}
	rows := line.Wrap(width)
	if s.seen || (s.job != nil && s.job.err == nil) {
		return rows[:1]
	}
	return rows[:min(len(rows), mostRows)]
}

// spinner moves on with each tick.
func spinner() string {
	const frames = "◐◓◑◒"
	size := utf8.RuneLen('◐')
	return frames[size*(time.Now().Second()%4):][:size]
}

// panel draws a box that is lit while it has the keys.
func (a *app) panel(c widget.Canvas, title string, hasKeys bool) widget.Canvas {
	return c.Box(title, hasKeys && a.focused())
}

// facts lines up names and values, leaving out those that have no value.
func facts(pairs ...string) (lines []widget.Line) {
	for pair := range slices.Chunk(pairs, 2) {
		lines = append(lines, widget.Under(widget.Faint.Of(fmt.Sprintf("%-12s ", pair[0])), widget.Plain.Lines(pair[1]))...)
	}
	return lines
}

// section is nothing without lines.
func section(title string, lines []widget.Line) []widget.Line {
	if len(lines) == 0 {
		return nil
	}
	return append([]widget.Line{nil, {widget.Title.Of(title)}}, lines...)
}

// ago has one unit, so that a list of ages is not forever moving.
func ago(t time.Time) string {
	switch d := time.Since(t); {
	case t.IsZero():
		return ""
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

// plain makes the cells of a row.
func plain(cells ...string) []widget.Span {
	spans := make([]widget.Span, len(cells))
	for i, cell := range cells {
		spans[i] = widget.Plain.Of(cell)
	}
	return spans
}
