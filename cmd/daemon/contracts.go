package daemon

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/contracts"
	"bcode/actors/kit/git"
	"bcode/messages"
)

// scan reads the whole workspace even for some of its repositories, since their links lead to the rest.
func (d *daemon) scan(ctx context.Context, scope messages.Scope) (_ []contracts.Found, chosen func(repo string) bool, err error) {
	narrow, err := d.reposIn(scope)
	if err != nil {
		return nil, nil, err
	}
	whole, err := d.checkoutsIn(messages.Scope{Workspace: narrow.Name, Shell: scope.Shell})
	if err != nil {
		return nil, nil, err
	}
	found := make([][]contracts.Found, len(whole.Repos))
	var scans errgroup.Group
	scans.SetLimit(2)
	for i, repo := range whole.Repos {
		scans.Go(func() error {
			tree, err := contracts.Checkout(ctx, git.Git{Runner: d.runner, Env: scope.Shell.Env}, repo.Name, repo.Path)
			if err == nil {
				found[i], err = d.scanner.Scan(ctx, tree, nil)
			}
			return err
		})
	}
	err = scans.Wait()
	return slices.Concat(found...), func(repo string) bool {
		return slices.ContainsFunc(narrow.Repos, func(r messages.Repository) bool { return r.Name == repo })
	}, err
}

func (d *daemon) endpoints(ctx context.Context, scope messages.Scope) ([]messages.ServiceEndpoint, error) {
	found, chosen, err := d.scan(ctx, scope)
	if err != nil {
		return nil, err
	}
	endpoints := []messages.ServiceEndpoint{}
	for _, f := range contracts.Confirmed(found) {
		if chosen(f.Repo) {
			endpoints = append(endpoints, f.ServiceEndpoint)
		}
	}
	return endpoints, nil
}

func (d *daemon) links(ctx context.Context, query messages.LinkQuery) ([]messages.Link, error) {
	kinds := messages.LinkKinds()
	if query.Kind != "" && !slices.Contains(kinds, query.Kind) {
		return nil, messages.Errorf(messages.BadUsage, "there is no kind of link %q: choose one of %s", messages.Brief(string(query.Kind), 80), kinds)
	} else if query.Kind != "" {
		kinds = []messages.LinkKind{query.Kind}
	}
	found, chosen, err := d.scan(ctx, query.Scope)
	if err != nil {
		return nil, err
	}
	links := []messages.Link{}
	for _, pair := range contracts.Links(found, kinds...) {
		if chosen(pair.From.Repo) || chosen(pair.To.Repo) {
			links = append(links, pair.Link)
		}
	}
	return links, nil
}
