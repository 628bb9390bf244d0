package cli

import (
	"cmp"
	"time"

	"bcode/messages"
	"bcode/ui/render"
)

type requestsCmd struct {
	Agent string `placeholder:"NAME" help:"Only requests from or to this agent."`
	Limit count  `default:"20" help:"How many, newest last. 0 is all."`
	Full  bool   `help:"Print whole summaries and replies."`
}

func (c requestsCmd) Run(s *session) error {
	requests, err := ask(s, messages.ListRequests, messages.RequestQuery{Agent: c.Agent, Limit: int(c.Limit)})
	if err != nil {
		return err
	}
	return show(s, requests, func() string {
		if len(requests) == 0 {
			return "No requests yet. Send one with `bcode request --to-agent NAME --summary TEXT`.\n"
		}
		rows := [][]string{{"ID", "STATE", "FROM", "TO", "AGE", "TOKENS", "SUMMARY"}}
		for _, r := range requests {
			rows = append(rows, []string{
				r.ID, string(r.State), messages.Brief(r.From, 30), r.To, render.Span(time.Since(r.CreatedAt)),
				cmp.Or(render.Usage(r.Usage), "-"), messages.Brief(r.Summary, 60),
			})
		}
		table := render.Columns(rows)
		out := table[:1:1]
		for i, r := range requests {
			out = append(out, table[i+1])
			switch result := cmp.Or(r.Reply, r.Error); {
			case c.Full:
				out = append(out, "", r.Summary, "", result, "")
			case result != "":
				out = append(out, "  ↳ "+messages.Brief(result, 200))
			}
		}
		return lines(out)
	})
}
