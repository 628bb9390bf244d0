// Package compat judges whether a change keeps the contracts between repositories.
package compat

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/contracts"
	"bcode/actors/kit/gate"
	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
)

// Side is one repository of a task. Repo is its main checkout, and Base and Head are equal if it is unchanged.
type Side struct{ Name, Repo, Base, Head string }

// repository is a Side, or else one outside the task, with its HEAD for both commits.
type repository struct {
	Side
	inTask     bool
	base, head *contracts.Tree
	changed    []string
	// folder is the name of its copy, unique among the task's.
	folder string
}

// check is one run of Check.
type check struct {
	gate.Gate
	git   git.Git
	repos []*repository
	// before and after are the endpoints of all repositories.
	before, after []contracts.Found
	definitions   definitions

	// scratch is made when the first command runs, and warm is the cache under its own.
	scratch, warm string
	runs          map[string]*outcome
	stages        map[*repository][]plan.Stage
}

// Check changes no repository. Its error is ctx's end, a wrong Side, or a *messages.Failure of the sandbox.
func Check(ctx context.Context, g gate.Gate, sides []Side, others []messages.Repository) (messages.Compatibility, error) {
	report := messages.Compatibility{Result: messages.Compatible, Links: []messages.CheckedLink{}, Commits: []messages.CheckedCommit{}}
	c := &check{Gate: g, git: git.Git{Runner: g.Host.Runner, Env: g.Host.Env}}
	for _, side := range sides {
		c.repos = append(c.repos, &repository{Side: side, inTask: true})
	}
	var links []affected
	var err error
	if len(sides)+len(others) > 1 {
		links, err = c.findAffected(ctx, others)
	}
	for _, r := range c.repos {
		report.Commits = append(report.Commits, messages.CheckedCommit{Repo: r.Name, Base: r.Base, Head: r.Head})
	}
	defer func() {
		if c.scratch != "" {
			_ = sandbox.RemoveAll(c.scratch) // it is in the cache
		}
	}()
	for i := 0; i < len(links) && err == nil; i++ {
		var judged messages.CheckedLink
		judged, err = c.judge(ctx, links[i])
		report.Links = append(report.Links, judged)
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		report.Result, report.Links = messages.Untested, []messages.CheckedLink{}
		return report, err
	}
	c.dropSaved()
	worstFirst := []messages.CompatResult{messages.Broken, messages.Untested, messages.Compatible}
	slices.SortStableFunc(report.Links, func(a, b messages.CheckedLink) int {
		return slices.Index(worstFirst, a.Result) - slices.Index(worstFirst, b.Result)
	})
	if len(report.Links) > 0 {
		report.Result = report.Links[0].Result
	}
	return report, nil
}

func (c *check) repo(name string) *repository {
	return c.repos[slices.IndexFunc(c.repos, func(r *repository) bool { return r.Name == name })]
}

// open lists the repository's files at both commits.
func (r *repository) open(ctx context.Context, g git.Git) (err error) {
	if r.Base == r.Head {
		r.base, err = contracts.At(ctx, g, r.Name, r.Repo, r.Base)
		r.head = r.base
		return err
	}
	var both errgroup.Group
	both.Go(func() (err error) {
		r.base, err = contracts.At(ctx, g, r.Name, r.Repo, r.Base)
		return err
	})
	r.head, err = contracts.At(ctx, g, r.Name, r.Repo, r.Head)
	return cmp.Or(both.Wait(), err)
}

// findChanges is false if no file has changed that could hold an endpoint.
func (c *check) findChanges(ctx context.Context) (matter bool, err error) {
	for _, r := range c.repos {
		if r.Base == r.Head {
			continue
		}
		differences, err := c.git.Differences(ctx, r.Repo, r.Base, r.Head)
		if err != nil {
			return false, fmt.Errorf("cannot compare the commits of %s: %w", r.Name, err)
		}
		for _, d := range differences {
			r.changed, matter = append(r.changed, d.Path), matter || contracts.MayHold(d.Path)
		}
	}
	return matter, nil
}

// addOthers leaves out those that are disabled or have no commit yet.
func (c *check) addOthers(ctx context.Context, others []messages.Repository) error {
	for _, other := range others {
		if !other.Enabled {
			continue
		} else if !git.Exists(other.Path) {
			return fmt.Errorf("cannot check against %s: it is no longer at %s", other.Name, other.Path)
		}
		if head := c.git.Commit(ctx, other.Path, "HEAD"); head != "" {
			c.repos = append(c.repos, &repository{Side: Side{other.Name, other.Path, head, head}})
		}
	}
	return nil
}
