package ui

import (
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"bcode/ui/render"
	"bcode/ui/widget"
)

// consoleView runs any command, and lists the operations of every view.
type consoleView struct {
	app    *app
	input  *widget.Input
	typing bool
	jobs   widget.Table[*job]
	// newest is selected when it first shows.
	newest *job
	// offers are the completions of the text offered.
	offers  []Word
	offered string
}

func newConsole(a *app) *consoleView {
	v := &consoleView{app: a, input: widget.NewInput(false)}
	v.input.Placeholder = "a command, such as ps or task list"
	v.jobs = widget.Table[*job]{
		Columns: []widget.Column{{}, {Least: 20}, {Spare: 1}, {Least: 7}},
		Cells: func(j *job) []widget.Span {
			return []widget.Span{widget.Faint.Of(j.began.Format("15:04:05")), widget.Plain.Of(j.line), widget.Faint.Of(j.took()), j.result()}
		},
		Key:     func(j *job) string { return j.began.String() },
		Clicked: func(bool) { v.typing = false },
	}
	return v
}

func (v *consoleView) showJobs() {
	v.app.show(v)
	v.typing = false
}

func (v *consoleView) field() *widget.Input {
	if !v.typing {
		return nil
	}
	return v.input
}

func (v *consoleView) output() *widget.Pager {
	if j, ok := v.jobs.Selected(); ok {
		return &j.out
	}
	return &widget.Pager{}
}

func (v *consoleView) typingKeys() []binding {
	return []binding{
		{"enter", "run", "while typing: run the command", v.submit},
		{"tab", "complete", "while typing: complete the word", v.complete},
		{"esc", "operations", "while typing: go to the operations", func() { v.typing = false }},
		{"↑", "history", "while typing: an earlier command", func() { v.input.Recall(-1) }},
		{"↓", "", "while typing: a later command", func() { v.input.Recall(1) }},
	}
}

func (v *consoleView) listKeys() []binding {
	return slices.Concat([]binding{
		{"enter i /", "type a command", "Type a command", func() { v.typing = true }},
		{"x", "interrupt", "Interrupt the selected operation", withRow(v.app, &v.jobs, "an operation", (*job).interrupt)},
		{"o", "output", "Show the selected operation's output in full", withRow(v.app, &v.jobs, "an operation", func(j *job) { v.app.display("Output", j.transcript()) })},
		{"b", "bench", "Benchmark: tasks, infra or intel", v.begin("bench ")},
		{"s", "soak", "Soak a scratch tree under faults", v.begin("soak --duration 10m")},
		{"B", "backup", "Back up the store and the settings", v.begin("backup ")},
		{"R", "restore", "Restore a backup", v.begin("restore ")},
	}, pages(v.output()), moves(&v.jobs)[:4])
}

// begin types the start of a command, for the user to finish.
func (v *consoleView) begin(text string) func() {
	return func() {
		v.typing = true
		v.input.SetText(text)
	}
}

func (v *consoleView) keys() []binding {
	if v.typing {
		return append(v.typingKeys(), pages(v.output())...)
	}
	return v.listKeys()
}

func (v *consoleView) allKeys() []binding { return append(v.listKeys(), v.typingKeys()...) }

func (v *consoleView) submit() {
	args, err := shellquote.Split(v.input.Text())
	if err != nil {
		v.app.say(widget.Bad, "Cannot read that command: "+strings.ToLower(err.Error())+".")
		return
	}
	if v.input.Take(); len(args) > 0 && args[0] == "bcode" {
		args = args[1:]
	}
	if len(args) > 0 {
		for i, arg := range args {
			args[i] = v.app.expand(arg)
		}
		v.app.run(args...)
	}
}

// completions returns what can finish the last word, and the text before that word.
func (v *consoleView) completions() (before string, offers []Word) {
	text := v.input.Text()
	before = text[:strings.LastIndexByte(text, ' ')+1]
	if v.offers == nil || before != v.offered {
		v.offered, v.offers = before, v.app.Complete(strings.Fields(strings.TrimPrefix(before, "bcode ")))
	}
	return before, startingWith(v.offers, text[len(before):])
}

func (v *consoleView) complete() {
	if before, offers := v.completions(); len(offers) > 0 {
		v.input.SetText(before + completion(offers))
	}
}

func startingWith(words []Word, start string) []Word {
	return slices.DeleteFunc(slices.Clone(words), func(w Word) bool { return !strings.HasPrefix(w.Text, start) })
}

// completion is what all of some words begin with, or the only one and a blank.
func completion(words []Word) string {
	common := words[0].Text + " "
	for _, word := range words[1:] {
		for !strings.HasPrefix(word.Text+" ", common) {
			common = common[:len(common)-1]
		}
	}
	return common
}

// drawOffers lists completions over the bottom of c.
func drawOffers(c widget.Canvas, offers []Word) {
	if len(offers) == 0 {
		return
	}
	box := c.Bottom(min(len(offers)+2, c.H, 18)).Cover().Box("tab completes", false)
	width := 0
	for _, offer := range offers {
		width = max(width, len(offer.Text))
	}
	for row, offer := range offers {
		if row == box.H-1 && len(offers) > box.H {
			box.Print(row, widget.Faint.Of(render.Plural(len(offers)-row, "other")+"…"))
			return
		}
		box.Print(row, widget.Strong.Of(offer.Text+strings.Repeat(" ", width+2-len(offer.Text))), widget.Faint.Of(offer.Help))
	}
}

func (v *consoleView) draw(c widget.Canvas) {
	a := v.app
	jobs := newestFirst(a.jobs)
	if v.jobs.SetRows(jobs); len(a.jobs) > 0 && v.newest != jobs[0] {
		v.newest = jobs[0]
		v.jobs.Scroll(-widget.Far)
	}
	line := c.Bottom(3)
	line.OnClick(func(int) { v.typing = true })
	prompt(a.panel(line, "", v.typing), v.input, v.typing && a.focused())
	above := c
	if j, ok := v.jobs.Selected(); ok {
		v.jobs.Draw(a.panel(c.Top(min(len(a.jobs)+2, max(3, c.H/3))), "Operations", !v.typing), !v.typing && a.focused(), "")
		j.out.DrawOr(c.Box(widget.Line{j.mark()}.String()+j.line, false), "No output.")
	} else {
		a.panel(c, "Operations", !v.typing).Notice("Nothing has run yet.\nPress enter and type any bcode command. What other views run is listed here too.")
	}
	if v.typing && v.input.Text() != "" {
		_, offers := v.completions()
		drawOffers(above, offers)
	}
}
