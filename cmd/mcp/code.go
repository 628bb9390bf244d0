package mcp

import (
	"cmp"
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bcode/messages"
	"bcode/messages/client"
)

type nameInput struct {
	Name string `json:"name" jsonschema:"NAME, OWNER.NAME, FILE:NAME or FILE:LINE"`
}

type searchInput struct {
	Query string `json:"query" jsonschema:"parts of a name, in any case"`
}

type codeOutput struct {
	Text string `json:"text"`
}

// offerCode adds the queries about the agent's own checkout.
func (s Server) offerCode(server *sdk.Server) {
	query := func(ctx context.Context, kind, name string) (out codeOutput, err error) {
		out.Text, err = client.Do(ctx, s.Daemon, messages.AskCode, messages.CodeQuestion{Dir: cmp.Or(s.Place.Repo, s.Place.Dir), Kind: kind, Name: name})
		return out, err
	}
	named := func(kind, description string) {
		offer(server, "code_"+kind, description, true, func(ctx context.Context, in nameInput) (codeOutput, error) { return query(ctx, kind, in.Name) })
	}
	whole := func(kind, description string) {
		offer(server, "code_"+kind, description, true, func(ctx context.Context, _ struct{}) (codeOutput, error) { return query(ctx, kind, "") })
	}
	offer(server, "code_search", "Find definitions by parts of their names.", true, func(ctx context.Context, in searchInput) (codeOutput, error) {
		return query(ctx, "search", in.Query)
	})
	named("trace", "List a function's callers and callees, two calls deep.")
	named("snippet", "Read one definition.")
	named("symbol", "Find a definition's place and signature.")
	named("refs", "Find the uses of a definition.")
	named("impls", "Find what implements an interface or a method.")
	whole("impact", "List the definitions that differ from the default branch, and what calls them.")
	whole("architecture", "Outline the repository: its languages, its folders and what each imports.")
}
