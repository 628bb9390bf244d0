// Package screen is tcell's simulation screen, for tests that type and read as a user does.
package screen

import (
	"fmt"
	"html"
	"strings"
	"sync"
	"time"

	"github.com/gdamore/tcell/v2"
)

// Screen is safe to read while an application draws on it.
type Screen struct {
	tcell.SimulationScreen
	width, height int

	mu       sync.Mutex // guards the two below
	shown    [][]Cell
	restored bool
}

// Cell is empty to the right of a wide character.
type Cell struct {
	Text  string
	Style tcell.Style
}

func New(width, height int) *Screen {
	return &Screen{SimulationScreen: tcell.NewSimulationScreen("UTF-8"), width: width, height: height}
}

func (s *Screen) Init() error {
	err := s.SimulationScreen.Init()
	s.SetSize(s.width, s.height)
	return err
}

func (s *Screen) Fini() {
	s.SimulationScreen.Fini()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restored = true
}

// Restored reports whether the application has given the terminal back.
func (s *Screen) Restored() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.restored
}

func (s *Screen) Show() {
	width, height := s.Size()
	rows := make([][]Cell, height)
	for y := range rows {
		rows[y] = make([]Cell, width)
		for x := 0; x < width; {
			text, style, cells := s.Get(x, y)
			rows[y][x], x = Cell{text, style}, x+max(cells, 1)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = rows
}

// Cells returns the last frame.
func (s *Screen) Cells() [][]Cell {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown
}

func (s *Screen) String() string {
	var text strings.Builder
	for _, row := range s.Cells() {
		for _, cell := range row {
			text.WriteString(cell.Text)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (s *Screen) SetWindow(width, height int) {
	s.SetSize(width, height)
	s.post(tcell.NewEventResize(width, height))
}

// post waits for room in the screen's short queue.
func (s *Screen) post(event tcell.Event) {
	for s.PostEvent(event) != nil && !s.Restored() {
		time.Sleep(time.Millisecond)
	}
}

// Press takes tcell's names of keys, such as Enter, Ctrl-K and Alt+Enter. Anything else is typed.
func (s *Screen) Press(keys ...string) {
next:
	for _, name := range keys {
		modifiers := tcell.ModNone
		if rest, ok := strings.CutPrefix(name, "Alt+"); ok {
			name, modifiers = rest, tcell.ModAlt
		}
		for key, known := range tcell.KeyNames {
			if known == name {
				s.post(tcell.NewEventKey(key, 0, modifiers))
				continue next
			}
		}
		for _, r := range name {
			s.post(tcell.NewEventKey(tcell.KeyRune, r, modifiers))
		}
	}
}

func (s *Screen) Paste(text string) {
	s.post(tcell.NewEventPaste(true))
	s.Press(text)
	s.post(tcell.NewEventPaste(false))
}

// Mouse uses a button or the wheel on the first place that shows some text.
func (s *Screen) Mouse(button tcell.ButtonMask, on string) error {
	for y, row := range s.Cells() {
		for x := range row {
			var rest strings.Builder
			for _, cell := range row[x:] {
				rest.WriteString(cell.Text)
			}
			if strings.HasPrefix(rest.String(), on) {
				s.post(tcell.NewEventMouse(x, y, button, tcell.ModNone))
				s.post(tcell.NewEventMouse(x, y, tcell.ButtonNone, tcell.ModNone))
				return nil
			}
		}
	}
	return fmt.Errorf("cannot find %q on the screen", on)
}

// SVG draws the last frame as a dark terminal would.
func (s *Screen) SVG() string {
	const cellWidth, cellHeight, margin, ink, paper = 9, 18, 9, "#d8dee9", "#171b22"
	palette := map[tcell.Color]string{tcell.ColorDefault: ink, tcell.ColorMaroon: "#f07178", tcell.ColorGreen: "#8fce6f", tcell.ColorOlive: "#e5c07b", tcell.ColorTeal: "#56c2d6"}
	rows := s.Cells()
	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="15">`+"\n"+
		`<rect width="100%%" height="100%%" rx="6" fill="%s"/>`+"\n", len(rows[0])*cellWidth+2*margin, len(rows)*cellHeight+2*margin, paper)
	for y, row := range rows {
		for x := 0; x < len(row); {
			// A run is a word in one style, or one character repeated, so that any font keeps to the grid.
			end, text := x+1, row[x].Text
			for ; end < len(row) && row[end].Style == row[x].Style && (row[end].Text == row[x].Text || inWord(row[end]) && inWord(row[x])); end++ {
				text += row[end].Text
			}
			colour, _, attributes := row[x].Style.Decompose()
			left, top, width, fill, extra := margin+x*cellWidth, margin+y*cellHeight, (end-x)*cellWidth, palette[colour], ""
			if attributes&tcell.AttrReverse != 0 {
				fmt.Fprintf(&out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" shape-rendering="crispEdges"/>`, left, top, width, cellHeight, fill)
				fill = paper
			}
			if attributes&tcell.AttrBold != 0 {
				extra = ` font-weight="bold"`
			} else if attributes&tcell.AttrDim != 0 {
				extra = ` opacity=".55"`
			}
			if x = end; strings.TrimSpace(text) != "" {
				fmt.Fprintf(&out, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`, left, top+14, width, fill, extra, html.EscapeString(text))
			}
		}
		out.WriteString("\n")
	}
	return out.String() + "</svg>\n"
}

func inWord(cell Cell) bool { return len(cell.Text) == 1 && cell.Text != " " }
