package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bcode/actors/indexer"
	"bcode/actors/kit/git"
	"bcode/actors/kit/graph/ask"
	"bcode/actors/langserver"
	"bcode/messages"
	"bcode/ui/render"
)

// codeQuery gives the handler for a kind of query.
func (d *daemon) codeQuery(kind string) func(context.Context, messages.CodeQuery) (messages.CodeAnswer, error) {
	return func(ctx context.Context, query messages.CodeQuery) (answer messages.CodeAnswer, err error) {
		if err := ask.Check(query, kind != "impact"); err != nil {
			return answer, err
		}
		checkouts, err := d.checkouts(ctx, query)
		if err != nil {
			return answer, err
		}
		switch kind {
		case "search":
			answer, err = ask.Search(checkouts, query)
		case "trace":
			answer, err = ask.Trace(checkouts, query)
		case "snippet":
			answer, err = ask.Snippet(checkouts, query)
		case "impact":
			answer, err = ask.Impact(ctx, d.ownGit(), checkouts, query)
		case "symbol":
			answer, err = d.askServers(ctx, checkouts, query, langserver.Hover)
		case "refs":
			answer, err = d.askServers(ctx, checkouts, query, langserver.References)
		case "impls":
			answer, err = d.askServers(ctx, checkouts, query, langserver.Implementations)
		default:
			err = messages.Errorf(messages.BadUsage, "there is no query %q", messages.Brief(kind, 40))
		}
		if why := d.leftOut(query); why != nil && err != nil {
			err = messages.Errorf(messages.KindOf(err), "%v\nNote that %v", err, why)
		} else if why != nil {
			answer.Notes = append(answer.Notes, "Note that "+why.Error())
		}
		return ask.Finish(answer, checkouts, query.Limit), err
	}
}

func (d *daemon) architecture(ctx context.Context, query messages.CodeQuery) ([]messages.Architecture, error) {
	checkouts, err := d.checkouts(ctx, query)
	all := []messages.Architecture{}
	for _, c := range checkouts {
		all = append(all, c.Architecture(c.Repo))
	}
	return all, err
}

// queryCode answers an agent's query about a worktree, or about repo if there is none, in a bounded text.
func (d *daemon) queryCode(ctx context.Context, repo, worktree, kind, name string) (text string, err error) {
	const mostSymbols, mostBytes = 50, 24 << 10
	query := messages.CodeQuery{Root: cmp.Or(worktree, repo), Name: name, Limit: mostSymbols}
	if kind == "architecture" {
		var all []messages.Architecture
		all, err = d.architecture(ctx, query)
		text = render.Architectures(all) + strings.Join(ask.GapsIn(all), "\n")
	} else {
		var answer messages.CodeAnswer
		answer, err = d.codeQuery(kind)(ctx, query)
		text = cmp.Or(render.Symbols(answer.Symbols), "Nothing found.\n") + strings.Join(answer.Notes, "\n")
	}
	if err != nil {
		return "", err
	} else if len(text) > mostBytes {
		text = strings.ToValidUTF8(text[:mostBytes], "") + "\n[cut at 24 KiB]\n"
	}
	return text, nil
}

func (d *daemon) askCode(ctx context.Context, question messages.CodeQuestion) (string, error) {
	root, err := git.Root(question.Dir)
	if err != nil {
		return "", err
	}
	return d.queryCode(ctx, root, "", question.Kind, question.Name)
}

// askCodeInRun keeps a sandboxed agent from reading, through the daemon, a repository in which no request is open.
func (d *daemon) askCodeInRun(ctx context.Context, question messages.CodeQuestion) (string, error) {
	if root, err := git.Root(question.Dir); err != nil || d.requestIn(root) == "" {
		return "", fmt.Errorf("cannot query %s: no request is running there", question.Dir)
	}
	return d.askCode(ctx, question)
}

// claimWarnings name the other agents' files that call into a claim's. They are advice, and so wait for no long index.
func (d *daemon) claimWarnings(ctx context.Context, root string, claim messages.Claim) []string {
	const within = time.Second
	others := slices.DeleteFunc(slices.Clone(d.board.Claims(messages.Query{})), func(other messages.Claim) bool {
		return other.Agent == claim.Agent || !other.In(claim.Repo) || len(other.Files) == 0
	})
	if len(others) == 0 || len(claim.Files) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	result := d.intel.indexer.Graph(ctx, indexer.Wish{Root: root})
	if result.Err != nil {
		return nil
	}
	return ask.CallsInto(ctx, result.Graph.Query(), claim, others)
}
