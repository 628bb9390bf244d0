package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"

	"bcode/ui/widget"
)

// option is one row of a picker. Its first cell names it.
type option struct {
	cells  []string
	choose func()
}

// picker is a list that typing narrows.
type picker struct {
	app     *app
	title   string
	intro   []widget.Line
	options []option
	search  *widget.Input
	query   string
	table   widget.Table[option]
}

func (a *app) pick(title string, columns []widget.Column, options []option) *picker {
	p := &picker{app: a, title: title, options: options, search: widget.NewInput(false)}
	p.search.Placeholder = "type to search"
	p.table = widget.Table[option]{Columns: columns, Cells: func(o option) []widget.Span { return plain(o.cells...) }, Clicked: func(bool) { p.choose() }}
	p.table.SetRows(options)
	a.open(p)
	return p
}

func (p *picker) preselect(name string) {
	p.table.Select(func(o option) bool { return o.cells[0] == name })
}

func (p *picker) field() *widget.Input { return p.search }

func (p *picker) choose() {
	if o, ok := p.table.Selected(); ok {
		p.app.closing(p, o.choose)()
	}
}

func (p *picker) keys() []binding {
	return append(moves(&p.table), binding{"enter", "choose", "", p.choose}, binding{"esc", "close", "", p.app.closing(p, nil)})
}

// narrow puts options that hold the query as it is typed before those that only hold its letters.
func (p *picker) narrow() {
	query := strings.ToLower(strings.TrimSpace(p.search.Text()))
	if query == p.query {
		return
	}
	var texts []string
	var exact, loose []option
	for _, o := range p.options {
		texts = append(texts, strings.ToLower(strings.Join(o.cells, " ")))
		if strings.Contains(texts[len(texts)-1], query) {
			exact = append(exact, o)
		}
	}
	for _, match := range fuzzy.Find(query, texts) {
		if !strings.Contains(match.Str, query) {
			loose = append(loose, p.options[match.Index])
		}
	}
	p.query = query
	p.table.SetRows(append(exact, loose...))
	p.table.Scroll(-widget.Far)
}

func (p *picker) draw(c widget.Canvas) {
	const mostRows, leastRows = 18, 5
	p.narrow()
	width := min(dialogWidth+8, c.W-4)
	intro := widget.WrapAll(p.intro, width)
	rows := min(len(p.options)+1, mostRows) + 1
	c = c.Dialog(p.title, width, len(intro)+rows)
	c.Top(min(len(intro), c.H-min(rows, leastRows))).Text(intro...)
	prompt(c.Top(1), p.search, true)
	p.table.Draw(c, true, "Nothing matches.")
}

// prompt draws a field after a mark.
func prompt(c widget.Canvas, field *widget.Input, focused bool) {
	c.Left(2).Print(0, widget.Title.Of("❯"))
	field.Draw(c, focused)
}

// openPalette offers the actions of the current view first, then the global ones, then every other view's.
func (a *app) openPalette() {
	var options []option
	add := func(p page, table []binding) {
		for _, b := range table {
			if b.isAction() {
				options = append(options, option{[]string{b.about, p.name, b.key()}, func() {
					if p.layer != nil {
						a.show(p.layer)
					}
					b.do()
				}})
			}
		}
	}
	add(a.pages[a.current], allKeys(a.pages[a.current].layer))
	add(page{}, a.globalKeys())
	for i, p := range a.pages {
		if i != a.current {
			add(p, allKeys(p.layer))
		}
	}
	a.pick("Commands", []widget.Column{{Least: 20}, {}, {}}, options)
}

// modal is a view with keys that work only at times, such as while typing.
type modal interface{ allKeys() []binding }

func allKeys(view layer) []binding {
	if m, ok := view.(modal); ok {
		return m.allKeys()
	}
	return view.keys()
}

func (a *app) openHelp() {
	current := a.pages[a.current]
	a.display("Keys", slices.Concat(section(current.name, helpLines(allKeys(current.layer))), section("Everywhere", helpLines(a.globalKeys())))[1:])
}

func helpLines(table []binding) (lines []widget.Line) {
	for _, b := range table {
		if b.keys != "" && b.about != "" {
			lines = append(lines, widget.Line{widget.Strong.Of(fmt.Sprintf("%-17s ", b.keys)), widget.Plain.Of(strings.ToUpper(b.about[:1]) + b.about[1:])})
		}
	}
	return lines
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return strings.ToLower(word)
}
