package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

const logLines = 500

// RunCommand runs a bcode command line in this process.
type RunCommand func(ctx context.Context, args ...string) error

// binding is one key. The table drives both the keys and their hints.
type binding struct {
	key  rune
	hint string
	do   func(*Ops)
}

func bindings() []binding {
	return []binding{
		{'r', "recover", func(o *Ops) { o.act(messages.Recover) }},
		{'R', "restart", func(o *Ops) { o.act(messages.Restart) }},
		{'x', "stop", func(o *Ops) { o.act(messages.Stop) }},
		{'q', "quit", func(o *Ops) { o.app.Stop() }},
	}
}

// Ops is the live tree, with the selected actor's trouble and log. Its fields are
// used only on the application's event loop.
type Ops struct {
	ctx     context.Context
	command RunCommand
	feed    *feed

	app                         *tview.Application
	layout                      *tview.Flex
	table                       *tview.Table
	title, trouble, log, footer *tview.TextView

	tree     []messages.Status
	selected string
}

// RunOps shows the ops view until the user quits or ctx ends.
func RunOps(ctx context.Context, daemon *client.Client, command RunCommand) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	o := &Ops{ctx: ctx, command: command, feed: newFeed(daemon), app: newApplication()}
	o.build()
	return runView(ctx, o.app, func(ctx context.Context) {
		o.feed.run(ctx, func(s snapshot) { o.app.QueueUpdateDraw(func() { o.show(s) }) })
	})
}

func (o *Ops) build() {
	o.title, o.trouble, o.log, o.footer = tview.NewTextView(), tview.NewTextView(), tview.NewTextView(), tview.NewTextView()
	o.title.SetTextStyle(tcell.StyleDefault.Bold(true))
	o.log.SetMaxLines(logLines).ScrollToEnd().SetBorder(true).SetTitleAlign(tview.AlignLeft)
	o.table = tview.NewTable().SetFixed(1, 1).SetSelectable(true, false).SetSelectedStyle(tcell.StyleDefault.Reverse(true))
	o.table.SetSelectionChangedFunc(func(row, _ int) { o.choose(row - 1) })

	hints := []string{"↑↓ select", "tab log"}
	for _, b := range bindings() {
		hints = append(hints, string(b.key)+" "+b.hint)
	}
	o.layout = tview.NewFlex().SetDirection(tview.FlexRow).
		AddItem(o.title, 1, 0, false).AddItem(o.table, 0, 1, true).AddItem(o.trouble, 0, 0, false).AddItem(o.log, 0, 1, false).
		AddItem(o.footer, 1, 0, false).AddItem(tview.NewTextView().SetText(strings.Join(hints, "  ")), 1, 0, false)
	o.app.SetRoot(o.layout, true).SetInputCapture(o.onKey).SetBeforeDrawFunc(o.fit)
}

// fit gives the tree the rows that it needs, up to half the screen, and the trouble its lines.
func (o *Ops) fit(screen tcell.Screen) bool {
	width, height := screen.Size()
	o.layout.ResizeItem(o.table, min(len(o.tree)+1, max(height/2, 3)), 0)
	lines := 0
	for line := range strings.Lines(o.trouble.GetText(false)) {
		lines += len(tview.WordWrap(tview.Escape(strings.TrimSpace(line)), width))
	}
	o.layout.ResizeItem(o.trouble, min(lines, height/4), 0)
	return false
}

func (o *Ops) onKey(key *tcell.EventKey) *tcell.EventKey {
	if key.Key() == tcell.KeyTab {
		if o.table.HasFocus() {
			o.app.SetFocus(o.log)
		} else {
			o.app.SetFocus(o.table)
		}
		return nil
	}
	for _, b := range bindings() {
		if key.Key() == tcell.KeyRune && key.Rune() == b.key {
			b.do(o)
			return nil
		}
	}
	return key
}

func (o *Ops) show(s snapshot) {
	if s.logOf == o.selected {
		_, _ = o.log.Write([]byte(s.log))
	}
	if s.err != nil {
		o.title.SetText("bcode ops · " + messages.Clean(s.err.Error()))
		o.tree = nil
		o.table.Clear()
	}
	if s.tree == nil {
		return
	}
	o.tree = s.tree
	o.title.SetText("bcode ops · " + summary(s.tree))
	o.table.Clear()
	for column, name := range render.StatusHeader() {
		o.table.SetCell(0, column, tview.NewTableCell(name+" ").SetAttributes(tcell.AttrBold).SetSelectable(false))
	}
	now := time.Now()
	for i, row := range o.tree {
		for column, text := range render.StatusCells(o.tree, i, now) {
			o.table.SetCell(i+1, column, tview.NewTableCell(literal(text)+" ").SetTextColor(colour(row.State)))
		}
	}
	o.table.Select(o.rowToSelect()+1, 0)
}

// rowToSelect keeps the user's choice. At first it takes the first actor in
// trouble, else the first bridge or service.
func (o *Ops) rowToSelect() int {
	for _, matches := range []func(messages.Status) bool{
		func(row messages.Status) bool { return row.Name == o.selected },
		func(row messages.Status) bool { return row.State == messages.Paused },
		func(row messages.Status) bool { return controllable(row.Name) },
	} {
		if i := slices.IndexFunc(o.tree, matches); i >= 0 {
			return i
		}
	}
	return 1
}

func (o *Ops) choose(i int) {
	if i < 0 || i >= len(o.tree) {
		return
	}
	row := o.tree[i]
	o.trouble.SetText(strings.Join(render.Trouble(row), "\n"))
	if row.Name != o.selected {
		o.selected = row.Name
		o.log.Clear().ScrollToEnd().SetTitle(" " + row.Name + " log ")
		o.feed.followLog(o.ctx, row.Name)
	}
}

// act runs the command that the user could have typed, and shows it.
func (o *Ops) act(action messages.Action) {
	if !controllable(o.selected) {
		o.footer.SetText("Select a bridge, a service or inference first.")
		return
	}
	group, name := messages.SplitName(o.selected)
	args := []string{strings.TrimSuffix(group, "s"), string(action), name}
	if o.selected == messages.Inference {
		args = []string{"runtime", strings.Replace(string(action), string(messages.Recover), string(messages.Start), 1)}
	}
	line := "bcode " + strings.Join(args, " ")
	o.footer.SetText(line + " …")
	go func() {
		result := "done"
		if err := o.command(o.ctx, args...); err != nil {
			result = messages.Brief(err.Error(), 200)
		}
		o.app.QueueUpdateDraw(func() { o.footer.SetText(line + ": " + result) })
	}()
}

func controllable(actor string) bool {
	group, _ := messages.SplitName(actor)
	return group == messages.Bridges || group == messages.Services || actor == messages.Inference
}

func summary(tree []messages.Status) string {
	counts := map[messages.State]int{}
	for _, row := range tree {
		counts[row.State]++
	}
	var parts []string
	for _, state := range []messages.State{messages.Running, messages.Sleeping, messages.Starting, messages.Backoff, messages.Waiting, messages.Paused, messages.Stopped} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, ", ")
}

func colour(state messages.State) tcell.Color {
	switch state {
	case messages.Paused:
		return tcell.ColorRed
	case messages.Backoff, messages.Waiting, messages.Starting:
		return tcell.ColorOlive
	case messages.Stopped:
		return tcell.ColorGray
	default:
		return tcell.ColorDefault
	}
}

// literal keeps a table cell from reading tags, link tags too, which tview.Escape misses.
func literal(text string) string { return strings.ReplaceAll(text, "[", "[\u200b") }
