package ui

import (
	"context"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

// RunTeam shows the team's overview, live, until the user quits or ctx ends.
func RunTeam(ctx context.Context, daemon *client.Client, query messages.OverviewQuery) error {
	app, body := newApplication(), tview.NewTextView().SetWrap(false)
	layout := tview.NewFlex().SetDirection(tview.FlexRow).
		AddItem(body, 0, 1, true).AddItem(tview.NewTextView().SetText("↑↓←→ scroll  q quit"), 1, 0, false)
	app.SetRoot(layout, true).SetInputCapture(func(key *tcell.EventKey) *tcell.EventKey {
		if key.Rune() == 'q' {
			app.Stop()
		}
		return key
	})
	return runView(ctx, app, func(ctx context.Context) {
		// Each look runs git in the sessions, so it looks less often than the ops view.
		watch(ctx, daemon, 5*tick, nil, func(bool) {
			overview, err := client.Do(ctx, daemon, messages.ShowOverview, query)
			text := render.Overview(overview)
			if err != nil {
				text = messages.Clean(err.Error())
			}
			app.QueueUpdateDraw(func() { body.SetText(text) })
		})
	})
}
