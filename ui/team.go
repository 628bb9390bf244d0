package ui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
	"bcode/ui/widget"
)

// teamView is a flow of panes, of which as many are in sight as fit.
type teamView struct {
	app       *app
	team      *source[team]
	panes     []*teamPane
	at, first int
}

type team struct {
	messages.Overview
	recent []messages.Message
}

type teamPane struct {
	title, empty string
	rows         func(team) []teamRow
	table        widget.Table[teamRow]
}

// teamRow leads to a request's trace, if it has one.
type teamRow struct {
	cells   []string
	request string
	// alarm marks the second cell.
	alarm bool
}

func rowsOf[T any](records []T, row func(T) teamRow) (rows []teamRow) {
	for _, record := range records {
		rows = append(rows, row(record))
	}
	return rows
}

func newestFirst[T any](records []T) []T {
	records = slices.Clone(records)
	slices.Reverse(records)
	return records
}

func messageRows(all []messages.Message) []teamRow {
	return rowsOf(newestFirst(all), func(m messages.Message) teamRow {
		row := teamRow{cells: []string{m.From + " → " + cmp.Or(m.To, "anyone"), string(m.Role), ago(m.Time), m.Summary}, request: m.RequestID}
		if m.Role.Asks() {
			row.request = m.ID
		}
		return row
	})
}

func claimRows(claims []messages.Claim) []teamRow {
	return rowsOf(claims, func(c messages.Claim) teamRow {
		return teamRow{cells: []string{c.Agent, c.Scope, string(c.State), render.List(c.Files)}}
	})
}

func teamPanes() []*teamPane {
	pane := func(title, header, empty string, rows func(team) []teamRow) *teamPane {
		p := &teamPane{title: title, empty: empty, rows: rows}
		for name := range strings.SplitSeq(header, ",") {
			p.table.Columns = append(p.table.Columns, widget.Column{Title: name, Least: 12})
		}
		return p
	}
	const messageHeader, claimHeader = "BETWEEN,ROLE,AGE,SUMMARY", "AGENT,SCOPE,STATE,FILES"
	return []*teamPane{
		pane("Agents", "AGENT,AVAILABLE,OVERRIDE,WHY", "None. Install an agent CLI, then run `bcode up`.", func(t team) []teamRow {
			// Those with a bridge come first.
			agents := slices.Clone(t.Agents)
			slices.SortStableFunc(agents, func(a, b messages.Teammate) int { return min(len(b.Bridge), 1) - min(len(a.Bridge), 1) })
			return rowsOf(agents, func(m messages.Teammate) teamRow {
				return teamRow{cells: []string{m.Agent, render.YesOrNo(m.Available), string(m.State), strings.TrimSpace(m.Why + " " + m.Note)}, alarm: !m.Available}
			})
		}),
		pane("Requests", "BETWEEN,STATE,AGE,SUMMARY", "None. Send one with `bcode dispatch`.", func(t team) []teamRow {
			return rowsOf(newestFirst(t.Requests), func(r messages.Request) teamRow {
				alarm := r.State.NeedsDecision() || r.State == messages.RequestStale || r.State == messages.RequestFailed
				return teamRow{[]string{r.From + " → " + r.To, string(r.State), ago(r.CreatedAt), r.Summary}, r.ID, alarm}
			})
		}),
		pane("Open claims", claimHeader, "None. Files are taken with `bcode claim`.", func(t team) []teamRow { return claimRows(t.Claims) }),
		pane("Bridges", "BRIDGE,STATE,QUEUE,DOING", "None has been started. Run `bcode up`.", func(t team) []teamRow {
			return rowsOf(t.Bridges, func(b messages.Status) teamRow {
				queue := 0
				if i := slices.IndexFunc(t.Agents, func(m messages.Teammate) bool { return messages.Names([]string{m.Agent}, b.Name) }); i >= 0 {
					queue = t.Agents[i].Queue
				}
				return teamRow{cells: []string{b.Name, string(b.State), fmt.Sprint(queue), b.Activity}, alarm: b.State != messages.Running}
			})
		}),
		pane("Supervision", "BRIDGE,FAILURE,RESTARTS,NEXT", "No bridge is in trouble.", func(t team) []teamRow {
			return rowsOf(slices.DeleteFunc(slices.Clone(t.Bridges), func(b messages.Status) bool { return b.Failure == "" }), func(b messages.Status) teamRow {
				return teamRow{cells: []string{b.Name, string(b.Failure), fmt.Sprint(b.Restarts), b.Hint}, alarm: true}
			})
		}),
		pane("Latest handoffs", messageHeader, "No agent has had a message.", func(t team) []teamRow { return messageRows(t.Latest) }),
		pane("Workflow", messageHeader, "Nothing is done, blocked or up for review.", func(t team) []teamRow { return messageRows(t.Workflow) }),
		pane("Conflicts", "CLAIM,OVER,AND", "No two claims overlap.", func(t team) []teamRow {
			return rowsOf(t.Conflicts, func(c messages.Conflict) teamRow {
				return teamRow{cells: []string{c.First.Agent + ": " + c.First.Scope, c.Over, c.Second.Agent + ": " + c.Second.Scope}, alarm: true}
			})
		}),
		pane("Sessions", "AGENT,SCOPE,BRANCH,PATH", "None. Start one with `bcode session start`.", func(t team) []teamRow {
			return rowsOf(t.Sessions, func(d messages.Drift) teamRow { return teamRow{cells: []string{d.Agent, d.Scope, d.Branch, d.Path}} })
		}),
		pane("File awareness", "AGENT,STATUS,CHANGED,OUTSIDE CLAIM", "No session is active.", func(t team) []teamRow {
			return rowsOf(t.Sessions, func(d messages.Drift) teamRow {
				return teamRow{cells: []string{d.Agent, string(d.Status), render.List(d.Changed), render.List(d.Outside)}, alarm: len(d.Outside) > 0}
			})
		}),
		pane("Suggestions", "AGENT,WHAT TO DO", "No session has strayed from its claim.", func(t team) (rows []teamRow) {
			for _, d := range t.Sessions {
				rows = append(rows, rowsOf(d.Remedies, func(r messages.Remedy) teamRow { return teamRow{cells: []string{d.Agent, render.Remedy(r)}} })...)
				if d.Advice != "" {
					rows = append(rows, teamRow{cells: []string{d.Agent, d.Advice}})
				}
			}
			return rows
		}),
		pane("Recently resolved", claimHeader, "No claim has ended.", func(t team) []teamRow { return claimRows(newestFirst(t.Resolved)) }),
		pane("Recent messages", messageHeader, "None. Write one with `bcode send`.", func(t team) []teamRow { return messageRows(t.recent) }),
	}
}

func newTeam(a *app) *teamView {
	query := a.Team
	if query.Shell, query.MaxAge = a.Shell, lookAge; query.Requests+query.Workflow+query.Resolved+query.Sessions == 0 {
		query.Requests, query.Workflow, query.Resolved, query.Sessions = plenty, plenty, plenty, plenty
	}
	v := &teamView{app: a, panes: teamPanes()}
	v.team = newSource(a, teamAge, func(e messages.Event) bool { return !isTaskEvent(e) }, func(ctx context.Context, _ string) (t team, err error) {
		if t.Overview, err = client.Do(ctx, a.Daemon, messages.ShowOverview, query); err == nil {
			t.recent, err = client.Do(ctx, a.Daemon, messages.ListMessages, messages.Query{Limit: plenty})
		}
		return t, err
	})
	for i, p := range v.panes {
		p.table.Unmarked = true
		p.table.Key = func(row teamRow) string { return row.request + row.cells[0] }
		p.table.Cells = func(row teamRow) []widget.Span {
			cells := plain(row.cells...)
			if row.alarm {
				cells[1] = widget.Warn.Of(row.cells[1])
			}
			return cells
		}
		p.table.Clicked = func(again bool) {
			if again && v.at == i {
				v.openRow()
			}
			v.at = i
		}
	}
	return v
}

func (v *teamView) Page() int { return v.panes[v.at].table.Page() }

// Scroll goes on into the next pane at the end of one.
func (v *teamView) Scroll(rows int) {
	if table := &v.panes[v.at].table; !table.AtEdge(rows) {
		table.Scroll(rows)
	} else if rows >= widget.Far || rows <= -widget.Far {
		v.at = max(0, min(rows, len(v.panes)-1))
	} else {
		v.at = max(0, min(v.at+cmp.Compare(rows, 0), len(v.panes)-1))
	}
}

func (v *teamView) openRow() {
	p := v.panes[v.at]
	withRow(v.app, &p.table, "a row", func(row teamRow) {
		if row.request != "" {
			v.app.runShown("request", "trace", row.request)
			return
		}
		var pairs []string
		for i, column := range p.table.Columns {
			pairs = append(pairs, strings.ToLower(column.Title), row.cells[i])
		}
		v.app.display(p.title, facts(pairs...))
	})()
}

func (v *teamView) keys() []binding {
	step := func(by int) func() { return func() { v.at = (v.at + by + len(v.panes)) % len(v.panes) } }
	return append([]binding{
		{"tab", "pane", "the next pane", step(1)},
		{"shift+tab", "", "the previous pane", step(-1)},
		{"enter", "trace", "show the request's trace, or the row in full", v.openRow},
	}, moves(v)...)
}

// paneFrame is the rows of a border and a heading.
const paneFrame = 3

// place fills columns with the panes from first on, for as long as they fit. None is over tallest rows.
func (v *teamView) place(c widget.Canvas, tallest int) (places []widget.Canvas) {
	const columnWidth, leastRows = 68, 4
	rest := v.panes[v.first:]
	for columns := max(1, c.W/columnWidth); columns > 0; columns-- {
		for column := c.Left(c.W / columns); len(rest) > 0; rest = rest[1:] {
			rows := min(rest[0].table.Len()+paneFrame, tallest)
			if column.H < min(rows, leastRows) {
				break
			}
			places = append(places, column.Top(rows))
		}
	}
	return places
}

func (v *teamView) draw(c widget.Canvas) {
	const leastTallest = 7
	t := v.team.get()
	if v.team.err != nil || !v.team.loaded {
		v.app.panel(c, "Team", true).Notice(v.team.or(""))
		return
	}
	longest := 0
	for _, p := range v.panes {
		p.table.SetRows(p.rows(t))
		longest = max(longest, p.table.Len())
	}
	more := c.Bottom(1).Inset()
	// A window that has grown shows all again.
	previous := min(v.first, v.at)
	if v.first = 0; len(v.place(c, leastTallest)) < len(v.panes) {
		v.first = previous
	}
	tallest := leastTallest
	for tallest < min(c.H, longest+paneFrame) && v.first == 0 && len(v.place(c, tallest+1)) == len(v.panes) {
		tallest++
	}
	// With room to spare, the columns end level.
	for v.first == 0 && len(v.place(c.Part(0, 0, c.W, c.H-1), tallest)) == len(v.panes) && c.H > tallest {
		c.H--
	}
	places := v.place(c, tallest)
	for ; v.first+len(places) <= v.at && v.first < v.at; places = v.place(c, tallest) {
		v.first++
	}
	c.OnWheel(v.Scroll)
	for i, place := range places {
		p, hasKeys := v.panes[v.first+i], v.first+i == v.at
		place.OnClick(func(int) { v.at = v.first + i })
		if p.table.Len() == 0 {
			v.app.panel(place, p.title, hasKeys).Print(0, widget.Faint.Of(p.empty))
		} else {
			p.table.Draw(v.app.panel(place, fmt.Sprintf("%s (%d)", p.title, p.table.Len()), hasKeys), hasKeys && v.app.focused(), "")
		}
	}
	var hidden []string
	for _, p := range slices.Concat(v.panes[v.first+len(places):], v.panes[:v.first]) {
		hidden = append(hidden, p.title)
	}
	if len(hidden) > 0 {
		more.Print(0, widget.Faint.Of(fmt.Sprintf("%d more: %s", len(hidden), strings.Join(hidden, " · "))))
	}
}
