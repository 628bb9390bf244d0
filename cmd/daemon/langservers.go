package daemon

import (
	"context"
	"fmt"
	"time"

	"bcode/actors/kit/graph/ask"
	"bcode/actors/kit/leaks"
	"bcode/actors/kit/sandbox"
	"bcode/actors/langserver"
	"bcode/messages"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/policy"
	"bcode/supervisors/proc"
)

// askServers finds a name in the graph and asks its language's server about it. Where that fails, the graph answers.
func (d *daemon) askServers(ctx context.Context, checkouts []ask.Checkout, query messages.CodeQuery, method langserver.Method) (messages.CodeAnswer, error) {
	subjects, answer, err := ask.Subjects(checkouts, query.Name)
	failed := map[string]bool{}
	for _, s := range subjects {
		server, known := langserver.For(s.File().Language)
		var said langserver.Answer
		if known && !failed[server.Name] {
			if said = d.askServer(ctx, server, s, query.Scope.Shell.Env, method); said.Err != nil {
				failed[server.Name] = true
				answer.Notes = append(answer.Notes, fmt.Sprintf("The graph answered in place of %s: %s", server.Name, messages.Explain(said.Err)))
			}
		}
		served := known && !failed[server.Name]
		switch {
		case method == langserver.Hover:
			symbol, err := ask.Describe(s, query.Body)
			if err != nil {
				return answer, err
			} else if served && said.Signature != "" {
				symbol.Signature, symbol.Source = leaks.NewScanner().Redact(said.Signature), server.Name
			}
			answer.Symbols = append(answer.Symbols, symbol)
		case served:
			answer.Symbols = append(answer.Symbols, placesIn(s, said.Places, server.Name)...)
		case method == langserver.References:
			answer.Symbols = append(answer.Symbols, s.In.At(s.In.References(s.Node))...)
		default:
			answer.Symbols = append(answer.Symbols, s.In.At(s.In.Implementations(s.Node))...)
		}
	}
	answer.Symbols = ask.InOrder(answer.Symbols)
	return answer, err
}

// placesIn names each place for the definition around it. It drops those in files that the index leaves out.
func placesIn(s ask.Subject, places []langserver.Place, source string) (symbols []messages.Symbol) {
	for _, place := range places {
		n, listed := s.In.Query.At(place.File, place.Line)
		if listed && (n != s.Node || place.Line != s.Def().Line) {
			symbol := n.Symbol(s.In.Repo)
			symbol.Line, symbol.End, symbol.Source = place.Line, 0, source
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}

func (d *daemon) askServer(ctx context.Context, server langserver.Server, s ask.Subject, env messages.Env, method langserver.Method) langserver.Answer {
	if len(env) == 0 {
		env = d.ownGit().Env
	}
	if _, err := proc.Command(server.Argv, "/", env); err != nil {
		return langserver.Answer{Err: fmt.Errorf("%s is not on PATH", server.Argv[0])}
	}
	actor, err := d.languageServer(server)
	if err != nil {
		return langserver.Answer{Err: err}
	}
	host := sandbox.Host{Runner: d.runner, Env: env, Home: d.home, Settings: d.team.Config().Sandbox}
	return actor.Ask(ctx, langserver.Question{Host: host, Root: s.In.Root, Graph: s.In.Graph, File: s.File(), Def: s.Def(), Method: method})
}

// languageServer adds the actor to the tree at its first use. It never pauses, since only a question starts a process.
func (d *daemon) languageServer(server langserver.Server) (*langserver.Actor, error) {
	d.intel.mu.Lock()
	defer d.intel.mu.Unlock()
	name := messages.ActorName(messages.Intel, server.Name)
	if d.intel.closed {
		return nil, errStopping
	} else if d.intel.servers[name] == nil {
		idle := func() time.Duration { return d.team.Config().Intel.ServerIdle.Std() }
		d.intel.servers[name] = &langserver.Actor{Server: server, Inbox: mailbox.New[langserver.Inbox](name), Idle: idle}
		d.tree.Start(supervisors.Actor{Name: name, Rules: policy.ForCore, Run: d.intel.servers[name].Run})
	}
	return d.intel.servers[name], nil
}
