package cli

import (
	"errors"
	"fmt"
	"strings"

	asking "bcode/actors/kit/graph/ask"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

type intelCmd struct {
	Search       intelSearchCmd       `cmd:"" help:"Find definitions by parts of their names."`
	Trace        intelTraceCmd        `cmd:"" help:"Show a function's callers and callees."`
	Snippet      intelSnippetCmd      `cmd:"" help:"Print a definition."`
	Impact       intelImpactCmd       `cmd:"" help:"Show what differs from the default branch, and what calls it."`
	Architecture intelArchitectureCmd `cmd:"" help:"Show the languages, the folders and what each imports."`
	Symbol       intelSymbolCmd       `cmd:"" help:"Show a definition's place and signature."`
	Refs         intelPlacesCmd       `cmd:"" help:"Find the uses of a definition."`
	Impls        intelPlacesCmd       `cmd:"" help:"Find what implements an interface or a method."`
	Pack         intelPackCmd         `cmd:"" help:"Print the code that an agent would be given for a request."`
	contractCmds
}

type repoScope struct {
	workspaceFlag
	Repo []string `short:"r" placeholder:"NAME" help:"Only these of the workspace's repositories."`
}

// queryScope is where a query looks.
type queryScope struct {
	repoScope
	Root string `placeholder:"DIR" help:"Only this worktree or checkout."`
}

func (f queryScope) Validate() error {
	if f.Root != "" && (f.Workspace != "" || len(f.Repo) > 0) {
		return errors.New("--root names the one checkout to read: leave out -w and -r")
	}
	return nil
}

func (f queryScope) query(name string) messages.CodeQuery {
	return messages.CodeQuery{Scope: f.scope(f.Repo...), Root: absolute(f.Root), Name: name}
}

// symbols has no deadline, since the query may be waiting for a first index.
func symbols(s *session, route messages.Call[messages.CodeQuery, messages.CodeAnswer], query messages.CodeQuery) error {
	answer, err := client.Do(s.ctx, s.daemon(), route, query)
	if err != nil {
		return err
	}
	err = showList(s, answer.Symbols, render.Symbols, "Nothing found.")
	for _, note := range answer.Notes {
		s.notef("%s", note)
	}
	return err
}

type intelSearchCmd struct {
	Words []string `arg:"" name:"query" help:"Parts of a name, in any case."`
	Limit count    `default:"20" placeholder:"N" help:"Show at most this many; 0 is all."`
	queryScope
}

func (c intelSearchCmd) Run(s *session) error {
	query := c.query(strings.Join(c.Words, " "))
	query.Limit = int(c.Limit)
	return symbols(s, messages.SearchCode, query)
}

type namedSymbol struct {
	Name string `arg:"" help:"NAME, OWNER.NAME, FILE:NAME or FILE:LINE."`
	queryScope
}

type depth int

func (d depth) Validate() error {
	if d < 1 || d > asking.MaxDepth {
		return fmt.Errorf("give 1 to %d, not %d", asking.MaxDepth, d)
	}
	return nil
}

type reachFlags struct {
	Depth depth `default:"2" placeholder:"N" help:"Follow this many calls."`
	Limit count `default:"200" placeholder:"N" help:"Show at most this many; 0 is all."`
}

func (f reachFlags) of(query messages.CodeQuery) messages.CodeQuery {
	query.Depth, query.Limit = int(f.Depth), int(f.Limit)
	return query
}

type intelTraceCmd struct {
	namedSymbol
	reachFlags
}

func (c intelTraceCmd) Run(s *session) error {
	return symbols(s, messages.TraceCode, c.of(c.query(c.Name)))
}

type intelSnippetCmd struct{ namedSymbol }

func (c intelSnippetCmd) Run(s *session) error {
	return symbols(s, messages.ShowSnippet, c.query(c.Name))
}

type intelImpactCmd struct {
	Base string `placeholder:"REF" help:"Compare with this, and not with the default branch."`
	queryScope
	reachFlags
}

func (c intelImpactCmd) Run(s *session) error {
	query := c.of(c.query(""))
	query.Base = c.Base
	return symbols(s, messages.ShowImpact, query)
}

type intelArchitectureCmd struct{ queryScope }

func (c intelArchitectureCmd) Run(s *session) error {
	all, err := client.Do(s.ctx, s.daemon(), messages.ShowArchitecture, c.query(""))
	if err != nil {
		return err
	}
	for _, note := range asking.GapsIn(all) {
		s.notef("%s", note)
	}
	return show(s, all, func() string { return render.Architectures(all) })
}

type intelSymbolCmd struct {
	namedSymbol
	Body bool `help:"Print its text too."`
}

func (c intelSymbolCmd) Run(s *session) error {
	query := c.query(c.Name)
	query.Body = c.Body
	return symbols(s, messages.FindSymbol, query)
}

type intelPlacesCmd struct {
	namedSymbol
	Limit count `default:"200" placeholder:"N" help:"Show at most this many; 0 is all."`
}

func (c intelPlacesCmd) Run(s *session) error {
	query, route := c.query(c.Name), messages.FindRefs
	if query.Limit = int(c.Limit); s.verb == "impls" {
		route = messages.FindImpls
	}
	return symbols(s, route, query)
}

type intelPackCmd struct {
	Request []string `arg:"" help:"What the agent would be asked."`
	Tokens  int      `default:"4000" placeholder:"N" help:"The budget."`
}

func (c intelPackCmd) Run(s *session) error {
	wish := messages.PackWish{Dir: workDir(), Request: strings.Join(c.Request, " "), Tokens: c.Tokens}
	return call(s, messages.PackCode, wish, func(p messages.Pack) string {
		if p.Text == "" {
			return "Nothing found.\n"
		}
		return p.Text
	})
}
