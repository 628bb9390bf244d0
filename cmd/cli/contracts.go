package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"bcode/actors/kit/compat"
	"bcode/actors/kit/gate"
	"bcode/actors/kit/git"
	"bcode/actors/kit/sandbox"
	"bcode/actors/kit/workspace"
	"bcode/messages"
	"bcode/ui/render"
)

// contractCmds are the commands of `intel` that look across services.
type contractCmds struct {
	Endpoints endpointsCmd `cmd:"" help:"List routes, calls, gRPC methods, tables, topics and variables."`
	Links     linksCmd     `cmd:"" help:"Pair what one repository uses with the one that provides it."`
	Compat    compatCmd    `cmd:"" help:"Judge whether the commits since a base keep the contracts between repositories."`
}

type endpointsCmd struct{ repoScope }

func (c endpointsCmd) Run(s *session) error {
	return list(s, messages.ListEndpoints, c.scope(c.Repo...), render.Endpoints, "No endpoints.")
}

type linksCmd struct {
	Kind messages.LinkKind `placeholder:"KIND" help:"Only http, openapi, openapi_impl, grpc, grpc_def, proto, sql, topic, topic_infra or env."`
	repoScope
}

func (c linksCmd) Run(s *session) error {
	query := messages.LinkQuery{Scope: c.scope(c.Repo...), Kind: c.Kind}
	return list(s, messages.ListLinks, query, render.Links, "No links. A link joins two repositories of a workspace.")
}

type compatCmd struct {
	Base string `required:"" placeholder:"REF" help:"What each repository's HEAD is measured against, from where it left that."`
	repoScope
	unsafeFlag
}

func (c compatCmd) Run(s *session) error {
	host, err := c.host(s)
	if err != nil {
		return err
	}
	whole, err := ask(s, messages.ShowWorkspace, c.scope())
	if err != nil {
		return err
	}
	chosen, err := workspace.Narrow(whole, c.scope(c.Repo...).Repos)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(whole.Repos, func(r messages.Repository) bool { return slices.Contains(chosen.Repos, r) })
	ctx, stop := s.interruptible()
	defer stop()
	sides, err := c.sides(ctx, git.Git{Runner: host.Runner, Env: host.Env}, chosen.Repos)
	if err != nil {
		return err
	}
	status := s.statusLine()
	report, err := compat.Check(ctx, gate.Gate{Host: host, Sandbox: &lateSandbox{host: host}, Doing: status}, sides, others)
	status("")
	if _, isFailure := errors.AsType[*messages.Failure](err); isFailure {
		return messages.Errorf(messages.NeedsUser, "the checks could not run: %s", messages.Explain(err))
	} else if err != nil {
		return err
	}
	err = show(s, report, func() string { return render.Compatibility(report) })
	switch report.Result {
	case messages.Broken:
		return silentExit(exitFailed)
	case messages.Untested:
		return silentExit(exitNeedsUser)
	}
	return err
}

func (c compatCmd) sides(ctx context.Context, g git.Git, repos []messages.Repository) (sides []compat.Side, err error) {
	for _, repo := range repos {
		base, head := g.Commit(ctx, repo.Path, c.Base), g.Commit(ctx, repo.Path, "HEAD")
		if base == "" || head == "" {
			return nil, fmt.Errorf("cannot compare: %q is no commit in %s (%s); leave a repository out with -r", messages.Brief(c.Base, 80), repo.Name, repo.Path)
		}
		if base != head {
			fork, _ := g.Line(ctx, repo.Path, "merge-base", base, head) // histories that never met have none
			base = cmp.Or(fork, base)
		}
		sides = append(sides, compat.Side{Name: repo.Name, Repo: repo.Path, Base: base, Head: head})
	}
	return sides, nil
}

// lateSandbox is opened by its first command, since most changes need none.
type lateSandbox struct {
	host sandbox.Host
	box  *sandbox.Sandbox
}

func (l *lateSandbox) Run(ctx context.Context, room sandbox.Room, command sandbox.Command) (_ sandbox.Exit, err error) {
	if l.box == nil {
		if l.box, err = sandbox.Open(ctx, l.host); err != nil {
			return sandbox.Exit{}, err
		}
	}
	return l.box.Run(ctx, room, command)
}
