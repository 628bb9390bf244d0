package cli

import (
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

type indexCmd struct {
	Repos []string `arg:"" optional:"" name:"repo" help:"The repositories. The default is all that are enabled."`
	Mode  string   `default:"full" enum:"full,moderate,fast,cross-repo-intelligence" help:"fast trusts the times of folders; full, moderate and cross-repo-intelligence ask git for the files again. All build the same graph."`
	workspaceFlag
}

func (c indexCmd) Run(s *session) error {
	var told time.Time
	reports, err := client.Index(s.ctx, s.daemon(), messages.IndexWish{Scope: c.scope(c.Repos...), Fast: c.Mode == "fast"}, func(p messages.IndexProgress) {
		if time.Since(told) >= time.Second {
			told = time.Now()
			s.notef("%s: %d of %d files", p.Repo, p.Done, p.Total)
		}
	})
	if err != nil {
		return err
	}
	return show(s, reports, func() string { return render.IndexReports(reports) })
}
