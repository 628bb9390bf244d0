package ui

import (
	"slices"

	"bcode/ui/widget"
)

// dialogWidth suits a line of prose.
const dialogWidth = 72

func (a *app) open(dialog layer) { a.dialogs = append(a.dialogs, dialog) }

func (a *app) close(dialog layer) {
	a.dialogs = slices.DeleteFunc(a.dialogs, func(open layer) bool { return open == dialog })
}

// closing closes a dialog, and then acts.
func (a *app) closing(dialog layer, then func()) func() {
	return func() {
		if a.close(dialog); then != nil {
			then()
		}
	}
}

// answer is one button of a question.
type answer struct {
	key, label string
	do         func()
}

// question starts on its last answer, which is the safe one and also what esc gives.
type question struct {
	app     *app
	title   string
	text    widget.Pager
	answers []answer
	at      int
	// noLetters leaves only the arrows and enter.
	noLetters bool
}

func (a *app) ask(title, text string, answers ...answer) *question {
	q := &question{app: a, title: title, answers: answers, at: len(answers) - 1}
	q.text.Set(widget.Plain.Lines(text))
	a.open(q)
	return q
}

func (a *app) confirm(title, text string, yes func()) {
	a.ask(title, text, answer{"y", "Yes", yes}, answer{"n", "No", nil})
}

// confirmRun asks before a command, and shows its line.
func (a *app) confirmRun(title, text string, args ...string) {
	a.confirm(title, text+"\n\n$ "+commandLine(args), func() { a.run(args...) })
}

func (q *question) keys() (table []binding) {
	give := func(i int) func() { return q.app.closing(q, q.answers[i].do) }
	step := func(by int) func() { return func() { q.at = (q.at + by + len(q.answers)) % len(q.answers) } }
	for i, answer := range q.answers {
		if !q.noLetters {
			table = append(table, binding{answer.key, firstWord(answer.label), "", give(i)})
		}
	}
	return slices.Concat(table, []binding{
		{"tab →", "move", "", step(1)}, {"shift+tab ←", "", "", step(-1)},
		{"enter", "choose", "", give(q.at)}, {"esc", "", "", give(len(q.answers) - 1)},
	}, moves(&q.text))
}

func (q *question) draw(c widget.Canvas) {
	width := min(dialogWidth, c.W-4)
	c = c.Dialog(q.title, width, len(widget.WrapAll(q.text.Lines(), width))+2)
	buttons := c.Bottom(1)
	c.Bottom(1)
	q.text.Draw(c)
	for i, answer := range q.answers {
		tone := widget.Strong
		if i == q.at {
			tone = widget.Chosen
		}
		label := tone.Of("[ " + answer.label + " ]")
		button := buttons.Left(label.Width())
		button.Print(0, label)
		button.OnClick(func(int) { q.app.closing(q, answer.do)() })
		buttons.Left(2)
	}
}

// sheet shows text over the view.
type sheet struct {
	app   *app
	title func() string
	text  *widget.Pager
}

func (a *app) display(title string, lines []widget.Line) {
	s := &sheet{a, func() string { return title }, &widget.Pager{}}
	s.text.Set(lines)
	a.open(s)
}

// runShown shows a command's output as it comes. Closing the sheet leaves the command running.
func (a *app) runShown(args ...string) (*job, layer) {
	j := a.run(args...)
	j.out.Tail = false
	s := &sheet{a, func() string { return widget.Line{j.mark()}.String() + j.line }, &j.out}
	a.open(s)
	return j, s
}

func (s *sheet) keys() []binding {
	return append(moves(s.text), binding{"esc q enter ?", "close", "", s.app.closing(s, nil)})
}

func (s *sheet) draw(c widget.Canvas) {
	const widest = 110
	width, seen := dialogWidth, s.text.Lines()[:min(len(s.text.Lines()), c.H)]
	for _, line := range seen {
		width = max(width, line.Width())
	}
	width = min(width, widest, c.W-4)
	s.text.DrawOr(c.Dialog(s.title(), width, max(3, len(widget.WrapAll(seen, width)))), "No output yet.")
}
