package compat

import (
	"context"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/contracts"
	"bcode/messages"
)

// affected is a link that the change touches.
type affected struct {
	contracts.Pair
	// vanished is true of one that only the base has.
	vanished bool
	edit
}

// contract is what stays the same of a link when its code moves.
type contract struct {
	kind                      messages.LinkKind
	role                      messages.EndpointKind
	name, dependent, provider string
}

func contractOf(p contracts.Pair) contract {
	return contract{p.Kind, p.From.Kind, p.Contract, p.From.Repo, p.To.Repo}
}

func gated(all []contracts.Found) []contracts.Pair {
	return contracts.Links(all, messages.GRPCLink, messages.GRPCDefLink, messages.ProtoLink, messages.OpenAPILink, messages.OpenAPIImplLink)
}

func (c *check) findAffected(ctx context.Context, others []messages.Repository) ([]affected, error) {
	if matter, err := c.findChanges(ctx); !matter {
		return nil, err
	}
	if err := c.addOthers(ctx, others); err != nil {
		return nil, err
	}
	var opening errgroup.Group
	for _, r := range c.repos {
		opening.Go(func() error { return r.open(ctx, c.git) })
	}
	if err := opening.Wait(); err != nil {
		return nil, err
	}
	// Most changes touch no contract, which the definitions and the changed folders are enough to show.
	var scanner contracts.Scanner
	defer scanner.Forget()
	if err := c.scan(ctx, &scanner, true); err != nil || !c.mayAffect() {
		return nil, err
	}
	if err := c.scan(ctx, &scanner, false); err != nil {
		return nil, err
	}
	return c.compare(ctx, gated(c.before), gated(c.after)), nil
}

func (c *check) scan(ctx context.Context, scanner *contracts.Scanner, narrow bool) error {
	before, after := make([][]contracts.Found, len(c.repos)), make([][]contracts.Found, len(c.repos))
	var scans errgroup.Group
	for i, r := range c.repos {
		touched := map[string]bool{}
		for _, name := range r.changed {
			touched[path.Dir(name)] = true
		}
		only := func(name string) bool { return !narrow || contracts.MayDefine(name) || touched[path.Dir(name)] }
		scans.Go(func() (err error) {
			before[i], err = scanner.Scan(ctx, r.base, only)
			if after[i] = before[i]; err == nil && r.head != r.base {
				after[i], err = scanner.Scan(ctx, r.head, only)
			}
			return err
		})
	}
	err := scans.Wait()
	c.before, c.after = slices.Concat(before...), slices.Concat(after...)
	return err
}

// mayAffect errs toward true.
func (c *check) mayAffect() bool {
	all := slices.Concat(c.before, c.after)
	has := func(kind messages.EndpointKind) bool {
		return slices.ContainsFunc(all, func(f contracts.Found) bool { return f.Kind == kind })
	}
	hasSpec, hasProto := has(messages.OpenAPIOperation), has(messages.ProtoFile)
	return slices.ContainsFunc(all, func(f contracts.Found) bool {
		r := c.repo(f.Repo)
		switch f.Kind {
		case messages.OpenAPIOperation, messages.ProtoFile:
			return slices.ContainsFunc(r.changed, contracts.MayDefine)
		case messages.HTTPCall, messages.HTTPRoute:
			return hasSpec && r.changedIn(path.Dir(f.File))
		case messages.GRPCCall, messages.GRPCHandler:
			return r.changedIn(path.Dir(f.File))
		}
		return f.Kind == messages.ProtoImport && hasProto && r.changedIn(path.Dir(f.File))
	})
}

func (r *repository) changedIn(folder string) bool {
	return slices.ContainsFunc(r.changed, func(name string) bool { return path.Dir(name) == folder })
}

func (c *check) compare(ctx context.Context, before, after []contracts.Pair) (links []affected) {
	old, kept := map[contract][]contracts.Pair{}, map[contract]bool{}
	for _, p := range before {
		old[contractOf(p)] = append(old[contractOf(p)], p)
	}
	for _, p := range after {
		link, earlier := affected{Pair: p}, old[contractOf(p)]
		sameCode := slices.ContainsFunc(earlier, func(e contracts.Pair) bool {
			return e.From.Code == p.From.Code && (p.Kind != messages.GRPCLink || e.To.Code == p.To.Code)
		})
		if len(earlier) > 0 {
			// Of two documents with the same operation, each is compared with itself.
			same := max(slices.IndexFunc(earlier, func(e contracts.Pair) bool { return e.To.File == p.To.File }), 0)
			link.edit = c.editOf(ctx, c.definitionOf(earlier[same], c.before), c.definitionOf(p, c.after))
		}
		if kept[contractOf(p)] = true; !sameCode || link.changed {
			links = append(links, link)
		}
	}
	for _, p := range before {
		if !kept[contractOf(p)] {
			links = append(links, affected{Pair: p, vanished: true})
		}
	}
	return links
}

// definitionOf is the provider, or for a call of a handler the method in the .proto file, if there is one.
func (c *check) definitionOf(p contracts.Pair, all []contracts.Found) contracts.Found {
	if p.Kind != messages.GRPCLink {
		return p.To
	}
	return contracts.MethodOf(all, p.From)
}
