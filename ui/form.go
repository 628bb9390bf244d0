package ui

import (
	"slices"
	"strings"

	"bcode/ui/widget"
)

// formField is text to type, or else a choice among options.
type formField struct {
	label string
	*widget.Input
	needed  bool
	options []string
	at      int
}

const (
	required = true
	optional = false
)

func textField(label, placeholder string, needed bool) *formField {
	f := &formField{label: label, Input: widget.NewInput(false), needed: needed}
	f.Placeholder = placeholder
	return f
}

func longField(label, placeholder string, needed bool) *formField {
	f := &formField{label: label, Input: widget.NewInput(true), needed: needed}
	f.Placeholder = placeholder
	return f
}

func choiceField(label string, options ...string) *formField {
	return &formField{label: label, options: options}
}

func switchField(label string) *formField { return choiceField(label, "no", "yes") }

func (f *formField) preset(text string) *formField {
	if f.Input != nil {
		f.SetText(text)
	}
	f.at = max(0, slices.Index(f.options, text))
	return f
}

func (f *formField) value() string {
	if f.Input == nil {
		return f.options[f.at]
	}
	return strings.TrimSpace(f.Text())
}

func (f *formField) on() bool { return f.value() == "yes" }

// flag gives a flag with its value, or nothing without one.
func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}

func flagIf(on bool, name string) []string {
	if !on {
		return nil
	}
	return []string{name}
}

type form struct {
	app               *app
	title             string
	fields            []*formField
	at                int
	submit, cancelled func()
	// note is said below the fields, unless the form was refused and the current field is why.
	note    string
	refused bool
}

func (a *app) fill(title string, submit func(), fields ...*formField) *form {
	f := &form{app: a, title: title, fields: fields, submit: submit}
	a.open(f)
	return f
}

func (f *form) field() *widget.Input { return f.fields[f.at].Input }

func (f *form) send() {
	if i := slices.IndexFunc(f.fields, func(field *formField) bool { return field.needed && field.value() == "" }); i >= 0 {
		f.at, f.refused = i, true
		return
	}
	f.app.closing(f, f.submit)()
}

func (f *form) keys() []binding {
	current := f.fields[f.at]
	step := func(by int) func() { return func() { f.at = (f.at + by + len(f.fields)) % len(f.fields) } }
	table := []binding{
		{"ctrl+s", "submit", "", f.send}, {"esc", "cancel", "", f.app.closing(f, f.cancelled)},
		{"tab", "next", "", step(1)}, {"shift+tab", "", "", step(-1)},
	}
	if current.Input == nil {
		turn := func(by int) func() {
			return func() { current.at = (current.at + by + len(current.options)) % len(current.options) }
		}
		table = append(table, binding{"→ space", "change", "", turn(1)}, binding{"←", "", "", turn(-1)})
	} else if current.Multiline() {
		return table
	}
	enter := step(1)
	if !slices.ContainsFunc(f.fields[f.at+1:], func(later *formField) bool { return later.Input != nil }) {
		enter = f.send
	}
	return append(table, binding{"enter", "", "", enter}, binding{"↓", "", "", step(1)}, binding{"↑", "", "", step(-1)})
}

func (f *form) draw(c widget.Canvas) {
	const longRows = 4
	labels, long := 0, 0
	for _, field := range f.fields {
		if labels = max(labels, len(field.label)+4); field.Input != nil && field.Multiline() {
			long++
		}
	}
	// Long fields share the rows that the others leave.
	extra := min(longRows-1, max(0, c.H-3-len(f.fields))/max(1, long))
	c = c.Dialog(f.title, dialogWidth, len(f.fields)+long*extra+1)
	note := f.note
	if current := f.fields[f.at]; f.refused && current.needed && current.value() == "" {
		note = current.label + " is needed."
	}
	c.Bottom(1).Print(0, widget.Bad.Of(note))
	for i, field := range f.fields {
		rows, label := 1, widget.Faint.Of("  "+field.label)
		if field.Input != nil && field.Multiline() {
			rows += extra
		}
		if i == f.at {
			label = widget.Title.Of("› " + field.label)
		}
		row := c.Top(rows)
		row.OnClick(func(int) { f.at = i })
		row.Left(labels).Print(0, label)
		if field.Input != nil {
			field.Draw(row, i == f.at)
		} else {
			row.Print(0, widget.Faint.Of("‹ "), widget.Plain.Of(field.value()), widget.Faint.Of(" ›"))
		}
	}
}

// expand does for a typed path what a shell would.
func (a *app) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return a.Shell.Env.Get("HOME") + "/" + rest
	}
	return path
}
