package daemon

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"bcode/actors/kit/git"
	"bcode/actors/kit/pathset"
	"bcode/messages"
)

func (d *daemon) claim(ctx context.Context, wish messages.NewClaim) (messages.Claim, error) {
	wish.Agent, wish.Scope, wish.Imported = messages.Fold(wish.Agent), strings.TrimSpace(wish.Scope), false
	root, err := d.repoFor(wish.Agent, wish.Place)
	if err = cmp.Or(messages.CheckLabel("agent", wish.Agent), messages.CheckLabel("scope", wish.Scope), messages.CheckLabel("id", wish.ID), err); err != nil {
		return wish.Claim, err
	}
	if len(wish.Summary) > messages.MaxSummaryBytes {
		return wish.Claim, fmt.Errorf("cannot use a summary over 128 KiB")
	}
	// As in git, paths start where the user stands, unless they named the repository.
	from := root
	if here, _ := git.Root(wish.Place.Dir); here == root && wish.Place.Repo == "" {
		from, _ = filepath.EvalSymlinks(wish.Place.Dir)
	}
	if wish.Files, err = pathset.Normalize(wish.Files, root, from); err != nil {
		return wish.Claim, err
	}
	wish.Repo, wish.Warnings = git.Main(root), nil
	claim, err := askBoard(d, messages.BoardInbox.Claim)(ctx, wish)
	if err == nil {
		claim.Warnings = d.claimWarnings(ctx, root, claim)
	}
	return claim, err
}

func (d *daemon) release(ctx context.Context, release messages.Release) (_ []messages.Claim, err error) {
	release.Agent, release.Scope = messages.Fold(release.Agent), strings.TrimSpace(release.Scope)
	if release.State == "" || release.State == messages.ClaimOpen {
		release.State = messages.ClaimReleased
	}
	if release.Place.Repo, err = narrowTo(release.Place); err != nil {
		return nil, err
	}
	return askBoard(d, messages.BoardInbox.Release)(ctx, release)
}

func (d *daemon) claims(query messages.Query) ([]messages.Claim, error) {
	if query.All {
		return d.store.Claims(query)
	}
	return d.board.Claims(query), nil
}

func (d *daemon) checkCommit(commit messages.Commit) ([]messages.Trespass, error) {
	root, rootErr := git.Root(commit.Dir)
	sessions, err := d.store.Sessions(messages.Query{})
	if err := cmp.Or(rootErr, err); err != nil {
		return nil, err
	}
	for _, session := range sessions {
		if session.Path == root {
			commit.Agent = cmp.Or(commit.Agent, session.Agent)
		}
	}
	committer, repo := cmp.Or(messages.Fold(commit.Agent), messages.Operator), git.Main(root)
	trespasses, claims := []messages.Trespass{}, d.board.Claims(messages.Query{})
	for _, claim := range claims {
		for _, file := range commit.Files {
			if claim.Agent != committer && claim.In(repo) && pathset.Covers(claim.Files, file) {
				trespasses = append(trespasses, messages.Trespass{File: file, Agent: claim.Agent, Scope: claim.Scope})
			}
		}
	}
	return trespasses, nil
}
