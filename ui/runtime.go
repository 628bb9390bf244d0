package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bcode/messages"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// localModel is a row of `model list`.
type localModel struct {
	messages.Fit
	Model struct {
		Bytes   uint64 `json:"bytes"`
		Licence string `json:"licence"`
		Notice  string `json:"notice"`
	} `json:"model"`
	Status      string `json:"status"`
	Downloaded  bool   `json:"downloaded"`
	InUse       bool   `json:"in_use"`
	Recommended bool   `json:"recommended"`
}

func (m localModel) note() string {
	switch {
	case m.InUse:
		return "in use"
	case m.Downloaded:
		return "here"
	case m.Recommended:
		return "suggested"
	}
	return ""
}

func (m localModel) getting() string {
	if m.Downloaded {
		return "which is here already"
	}
	return "to be downloaded"
}

func (m localModel) terms() string {
	return render.Model(m.Model.Bytes, m.Model.Licence, m.Model.Notice, m.Status)
}

func fitWords(level messages.FitLevel) string {
	return cmp.Or(map[messages.FitLevel]string{
		messages.FitGPU: "on the GPU", messages.FitOffload: "GPU and RAM", messages.FitSplit: "partly CPU", messages.FitCPU: "CPU only", messages.FitTooLarge: "too large",
	}[level], string(level))
}

// runtimeView is the local model's server, and the models that it could serve.
type runtimeView struct {
	app     *app
	runtime *source[messages.Runtime]
	machine *source[messages.Machine]
	models  *source[[]localModel]
	table   widget.Table[localModel]
	log     logTail
}

func newRuntime(a *app) *runtimeView {
	inference := func(e messages.Event) bool { return e.Actor == messages.Inference }
	v := &runtimeView{
		app: a, runtime: newSource(a, 2*time.Second, inference, calling(a, messages.ShowRuntime, struct{}{})),
		machine: newSource(a, 0, nil, reading[messages.Machine](a, "hw")), models: newSource(a, time.Minute, inference, reading[[]localModel](a, "model", "list")),
	}
	v.table = widget.Table[localModel]{
		Columns: []widget.Column{{Title: "MODEL", Least: 14}, {Title: "FIT"}, {Title: "SHARE OF MEMORY"}, {Title: "SIZE", Spare: 3}, {Title: "STATUS", Spare: 4}, {Title: "LICENCE", Spare: 5}, {Title: "NOTE", Spare: 1}},
		Cells:   v.cells, Key: func(m localModel) string { return m.Name },
	}
	return v
}

// memory is the RAM, and what the GPUs have of their own.
func (v *runtimeView) memory() uint64 {
	total := v.machine.value.RAMTotal
	for _, gpu := range v.machine.value.GPUs {
		if !gpu.Unified {
			total += gpu.Total
		}
	}
	return total
}

func (v *runtimeView) cells(m localModel) []widget.Span {
	tone, need, share := widget.Warn, m.RAMBytes+m.VRAMBytes, ""
	switch m.Level {
	case messages.FitGPU, messages.FitOffload:
		tone = widget.Good
	case messages.FitTooLarge:
		tone = widget.Bad
	}
	if total := v.memory(); total > 0 && need > 0 {
		share = fmt.Sprintf("%s %3d%%", widget.Meter(float64(need), float64(total), 10), 100*need/total)
	}
	return append([]widget.Span{widget.Plain.Of(m.Name), tone.Of(fitWords(m.Level)), tone.Of(share)}, plain(render.Bytes(m.Model.Bytes), m.Status, m.Model.Licence, m.note())...)
}

func (v *runtimeView) keys() []binding {
	a := v.app
	model := func(do func(localModel)) func() { return withRow(a, &v.table, "a model", do) }
	return slices.Concat([]binding{
		{"s", "start", "Start the server with the selected model", model(func(m localModel) {
			if m.InUse {
				a.run("runtime", "start")
			} else {
				a.runThen(func() { a.run("runtime", "start") }, "model", "use", m.Name)
			}
		})},
		{"S", "stop", "Stop the server", func() {
			a.confirmRun("Stop the server", "The model is unloaded. Its next use loads it again.", "runtime", "stop")
		}},
		{"u", "use", "Use the selected model", model(func(m localModel) { a.run("model", "use", m.Name) })},
		{"d", "download", "Download the selected model", model(func(m localModel) { a.run("model", "fetch", m.Name) })},
		{"x", "delete", "Delete the selected model", model(func(m localModel) {
			a.confirmRun("Delete "+m.Name, "Its download is deleted. A file of your own stays.", "model", "remove", m.Name, "--yes")
		})},
		{"m enter", "inspect", "Show the selected model and its server arguments", model(func(m localModel) { a.runShown("model", "show", m.Name) })},
		{"p", "provider", "model and provider settings", a.openWizard},
		{"l", "log", "Show the server's log in full", func() { a.runShown("runtime", "logs", "-n", fmt.Sprint(logLines)) }},
	}, moves(&v.table))
}

func (v *runtimeView) draw(c widget.Canvas) {
	const leastLog = 3
	r := v.runtime.get()
	v.machine.get()
	first := v.table.Len() == 0
	if v.table.SetRows(v.models.get()); first && !v.table.Select(func(m localModel) bool { return m.InUse }) {
		v.table.Select(func(m localModel) bool { return m.Recommended })
	}
	v.log.follow(v.app, messages.Inference)

	mark, tone := stateMark(r.Actor.State)
	var about []string
	if r.Fit != nil {
		about = []string{r.Fit.Name, "context " + render.Tokens(r.Fit.Context)}
	}
	about = slices.DeleteFunc(append(about, render.Bytes(r.Actor.MemoryBytes), r.Mode, r.Endpoint), func(fact string) bool { return fact == "" })
	state := widget.Line{tone.Of(mark + " " + v.runtime.or(r.State) + "  "), widget.Plain.Of(strings.Join(about, " · "))}
	trouble := widget.WrapAll(widget.Warn.Lines(strings.Join(render.Trouble(r.Actor), "\n")), c.W-4)
	server := c.Top(min(len(trouble)+3, c.H*2/5)).Box("Server", false)
	server.Top(1).Print(0, state...)
	server.Text(trouble...)

	title := "Models"
	if total := v.memory(); total > 0 {
		title += " · this machine has " + render.Bytes(total)
	}
	v.table.Draw(v.app.panel(c.Top(min(max(v.table.Len(), 2)+3, c.H-max(leastLog, c.H/4))), title, true), v.app.focused(), v.models.or("No models. Add one with `bcode model add`."))
	v.log.DrawOr(c.Box("Server log", false), "Nothing yet. s starts the server.")
}
