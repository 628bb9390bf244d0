package ui

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"bcode/messages"
	"bcode/ui/widget"
)

const (
	// frameGap merges a burst of changes into one redraw.
	frameGap = 10 * time.Millisecond
	// tick keeps ages and countdowns moving.
	tick = time.Second
)

// layer is a view or a dialog.
type layer interface {
	draw(widget.Canvas)
	keys() []binding
}

// typist is a layer with a text field. field is nil while the keys go elsewhere.
type typist interface{ field() *widget.Input }

// page is a view with its place in the sidebar.
type page struct {
	key, name string
	layer
}

// app is the whole interface. Only post and spawn may be called from outside its event loop.
type app struct {
	Host
	ctx      context.Context
	terminal *tview.Application
	frame    widget.Frame

	pages     []page
	current   int
	inSidebar bool
	dialogs   []layer
	status    statusLine

	chat    *chatView
	tasks   *tasksView
	console *consoleView

	daemonState
	settings *source[Settings]
	sources  []staleable
	jobs     []*job

	mu      sync.Mutex // guards the two below
	posted  []func()
	crash   error
	waiting chan struct{}
}

// Run shows the interface until the user quits or ctx ends.
func Run(ctx context.Context, host Host) error {
	if err := host.Screen.Init(); err != nil {
		return fmt.Errorf("cannot use this terminal: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &app{Host: host, ctx: ctx, terminal: tview.NewApplication(), waiting: make(chan struct{}, 1)}
	a.settings = newSource(a, 0, nil, func(context.Context, string) (Settings, error) { return a.Settings() })
	a.watchDaemon()
	a.chat, a.tasks, a.console = newChat(a), newTasks(a), newConsole(a)
	a.pages = []page{
		{"1", "Chat", a.chat}, {"2", "Tasks", a.tasks}, {"3", "Workspaces", newWorkspaces(a)}, {"4", "Intel", newIntel(a)},
		{"5", "Runtime", newRuntime(a)}, {"6", "Frontier", newFrontier(a)}, {"7", "Stats", newStats(a)}, {"8", "System", newSystem(a)},
		{"9", "Console", a.console}, {"0", "Ops", newOps(a)}, {"T", "Team", newTeam(a)},
	}
	a.current = max(0, slices.IndexFunc(a.pages, func(p page) bool { return strings.EqualFold(p.name, host.View) }))
	if host.Task != "" {
		a.tasks.open(host.Task)
	}

	a.terminal.SetScreen(&mendedScreen{Screen: host.Screen}).EnableMouse(true).EnablePaste(true).
		SetRoot(root{tview.NewBox(), a}, true).SetInputCapture(a.onKey).SetMouseCapture(a.onMouse)
	a.spawn(a.pump)
	defer context.AfterFunc(ctx, a.stop)()
	err := a.terminal.Run()
	a.endJobs()
	a.mu.Lock()
	defer a.mu.Unlock()
	return cmp.Or(a.crash, err)
}

// stop goes through the loop, so that it also works before the loop has begun.
func (a *app) stop() { a.terminal.QueueUpdate(a.terminal.Stop) }

// spawn turns a panic into Run's error, so that the terminal is restored first.
func (a *app) spawn(work func()) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				a.mu.Lock()
				a.crash = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
				a.mu.Unlock()
				a.stop()
			}
		}()
		work()
	}()
}

// post has the loop make a change and redraw. It never waits.
func (a *app) post(change func()) {
	a.mu.Lock()
	a.posted = append(a.posted, change)
	a.mu.Unlock()
	nudge(a.waiting)
}

func (a *app) pump() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-a.waiting:
		case <-ticker.C:
		case <-a.ctx.Done():
			return
		}
		a.terminal.QueueUpdateDraw(func() {
			a.mu.Lock()
			changes := a.posted
			a.posted = nil
			a.mu.Unlock()
			for _, change := range changes {
				change()
			}
		})
		time.Sleep(frameGap)
	}
}

func nudge(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// show switches to a view.
func (a *app) show(view layer) {
	a.current, a.inSidebar = slices.IndexFunc(a.pages, func(p page) bool { return p.layer == view }), false
}

// focused reports whether the keys go to the current view.
func (a *app) focused() bool { return !a.inSidebar && len(a.dialogs) == 0 }

func (a *app) onMouse(event *tcell.EventMouse, action tview.MouseAction) (*tcell.EventMouse, tview.MouseAction) {
	const wheelRows = 3
	// One event can be several actions, and is nil after the first that was taken.
	if event == nil {
		return nil, action
	}
	x, y := event.Position()
	switch action {
	case tview.MouseLeftDown:
		a.inSidebar = false
		a.frame.Click(x, y)
	case tview.MouseScrollUp:
		a.frame.Wheel(x, y, -wheelRows)
	case tview.MouseScrollDown:
		a.frame.Wheel(x, y, wheelRows)
	default:
		return event, action
	}
	return nil, action
}

// root is all that tview sees: each frame is drawn from the state, so nothing on screen can be out of date.
type root struct {
	*tview.Box
	app *app
}

func (r root) Draw(screen tcell.Screen) { r.app.draw(r.app.frame.Begin(screen)) }

func (r root) PasteHandler() func(string, func(tview.Primitive)) {
	return func(text string, _ func(tview.Primitive)) {
		if r.app.top() == r.app.chat {
			r.app.chat.typing = true
		}
		if field := r.app.field(); field != nil {
			field.Insert(text)
		}
	}
}

// mendedScreen works round two habits of tview's.
type mendedScreen struct {
	tcell.Screen
	pasting, afterReturn bool
}

// Init has been done, because tview would drop its error.
func (*mendedScreen) Init() error { return nil }

// PollEvent keeps the line feeds of a paste, of which tview keeps only carriage returns.
func (s *mendedScreen) PollEvent() tcell.Event {
	event := s.Screen.PollEvent()
	switch e := event.(type) {
	case *tcell.EventPaste:
		s.pasting = e.Start()
	case *tcell.EventKey:
		if s.pasting && !s.afterReturn && (e.Key() == tcell.KeyLF || e.Key() == tcell.KeyCtrlJ) {
			event = tcell.NewEventKey(tcell.KeyEnter, 0, tcell.ModNone)
		}
		s.afterReturn = e.Key() == tcell.KeyEnter
	}
	return event
}

func isTaskEvent(event messages.Event) bool { return strings.HasPrefix(string(event.Kind), "task-") }
