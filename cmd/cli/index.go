package cli

import (
	"fmt"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

type indexCmd struct {
	Repos []string `arg:"" optional:"" name:"repo" help:"The repositories. The default is all that are enabled."`
	Mode  string   `default:"full" enum:"full,moderate,fast,cross-repo-intelligence" help:"fast trusts the times of folders. full, or moderate, asks git for the files again. cross-repo-intelligence also finds the endpoints and their links."`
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
	if err == nil && c.Mode == "cross-repo-intelligence" {
		err = c.countLinks(s, reports)
	}
	if err != nil {
		return err
	}
	return show(s, reports, func() string { return render.IndexReports(reports) })
}

// countLinks scans for endpoints, and notes in each report what its repository has.
func (c indexCmd) countLinks(s *session, reports []messages.IndexReport) error {
	endpoints, err := client.Do(s.ctx, s.daemon(), messages.ListEndpoints, c.scope(c.Repos...))
	if err != nil {
		return err
	}
	links, err := client.Do(s.ctx, s.daemon(), messages.ListLinks, messages.LinkQuery{Scope: c.scope(c.Repos...)})
	held, linked := map[string]int{}, map[string]int{}
	for _, endpoint := range endpoints {
		held[endpoint.Repo]++
	}
	for _, link := range links {
		linked[link.Dependent.Repo]++
		linked[link.Provider.Repo]++
	}
	for i, r := range reports {
		reports[i].Notes = append(reports[i].Notes, fmt.Sprintf("endpoints: %d; links with other repositories: %d", held[r.Repo], linked[r.Repo]))
	}
	return err
}
