package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
)

// send completes a draft with what the board cannot look up without waiting, then posts it.
func (d *daemon) send(ctx context.Context, draft messages.Draft) (receipt messages.Receipt, err error) {
	draft.From, draft.To, draft.Role = messages.Fold(draft.From), messages.Fold(draft.To), messages.Role(messages.Fold(string(draft.Role)))
	var about messages.Request
	if draft.RequestID != "" {
		if about, err = d.requestOf(draft.RequestID); err != nil {
			return receipt, err
		}
		draft.RequestID = about.ID
	}
	if draft.Role.Asks() {
		err = d.completeRequest(&draft, about)
	} else {
		err = d.completeUpdate(&draft, about)
	}
	if err = cmp.Or(err, draft.Validate()); err != nil {
		return receipt, err
	}
	if receipt, err = askBoard(d, messages.BoardInbox.Post)(ctx, draft); err == nil && draft.Role.Asks() && receipt.Request != nil {
		receipt.HoldUp = d.holdUp(*receipt.Request)
	}
	receipt.Message.Details = "" // the sender has them
	return receipt, err
}

// requestOf also takes the id of a reply or a follow-up.
func (d *daemon) requestOf(id string) (messages.Request, error) {
	if m, err := d.store.Headline(id); err == nil && m.RequestID != "" {
		id = m.RequestID
	}
	request, err := d.store.BareRequest(id)
	if messages.KindOf(err) == messages.NotFound {
		err = messages.Errorf(messages.NotFound, "%v: `bcode requests` lists them", err)
	}
	return request, err
}

// agentNamed gives an agent's stored name, or says which agents there are.
func (d *daemon) agentNamed(typed string) (string, error) {
	bridge, err := d.team.resolve(messages.Bridges, typed)
	_, name := messages.SplitName(bridge)
	return name, err
}

func (d *daemon) completeRequest(draft *messages.Draft, earlier messages.Request) (err error) {
	draft.To = cmp.Or(draft.To, earlier.To)
	if draft.To == messages.Operator {
		draft.Place.Repo, _ = d.repoFor("", draft.Place)
		return nil
	}
	if !draft.Route {
		if draft.To, err = d.agentNamed(draft.To); err != nil {
			return err
		}
	}
	if draft.Place.Repo == "" && draft.Session == "" && git.Exists(earlier.Repo) {
		if draft.Place.Repo = earlier.Repo; draft.To == earlier.To {
			draft.Session = earlier.Session
		}
	}
	if draft.Session == "" {
		draft.Place.Repo, err = d.repoFor(draft.To, draft.Place)
		return err
	}
	session, err := d.sessionFor(draft.To, draft.Session, draft.Place)
	draft.Place.Repo, draft.Session = session.Path, session.Scope
	return err
}

// completeUpdate fills in a message about a request: by default it goes from the
// assignee to the requester. Anyone who has sent a message can be written to.
func (d *daemon) completeUpdate(draft *messages.Draft, about messages.Request) (err error) {
	if about.ID != "" {
		draft.From = cmp.Or(draft.From, about.To, messages.Operator)
		if draft.To == "" {
			if draft.To = about.From; draft.From == about.From {
				draft.To = cmp.Or(about.To, about.From)
			}
		}
		if role := string(draft.Role); draft.Summary == "" && draft.Role.IsOutcome() {
			draft.Summary, draft.Files = strings.ToUpper(role[:1])+role[1:]+": "+messages.Brief(about.Summary, 200), about.Files
		}
	}
	if seen, _ := d.store.Headlines(messages.Query{Agent: draft.To, Limit: 1}); draft.To == messages.Operator || (draft.To != "" && len(seen) > 0) {
		return nil
	}
	draft.To, err = d.agentNamed(draft.To)
	return err
}

// repoFor takes the repository named, else the one around the caller, else the one
// that was named when the agent's bridge, or all of the team's, was started.
func (d *daemon) repoFor(agent string, place messages.Place) (string, error) {
	repo, err := git.Root(cmp.Or(place.Repo, place.Dir))
	if err == nil || place.Repo != "" {
		return repo, err
	}
	var named []string
	for _, m := range d.team.all() {
		if s := m.current(); s.RepoNamed && s.Name == messages.ActorName(messages.Bridges, agent) {
			return git.Root(s.Repo)
		} else if s.RepoNamed && !slices.Contains(named, s.Repo) {
			named = append(named, s.Repo)
		}
	}
	if len(named) == 1 {
		return git.Root(named[0])
	}
	return "", err
}

// narrowTo returns the repository that a command is limited to, or "" outside any.
func narrowTo(place messages.Place) (string, error) {
	root, err := git.Root(cmp.Or(place.Repo, place.Dir))
	switch {
	case err == nil:
		return git.Main(root), nil
	case place.Repo != "":
		return "", err
	}
	return "", nil
}

func (d *daemon) retry(ctx context.Context, retry messages.Retry) (messages.Request, error) {
	request, err := d.requestOf(retry.ID)
	if retry.ID = request.ID; err == nil && (retry.To != "" || request.To != "") {
		retry.To, err = d.agentNamed(cmp.Or(retry.To, request.To))
	}
	if err != nil {
		return request, err
	}
	if request.Session != "" && (retry.To != request.To || retry.Place.Repo != "") {
		return request, fmt.Errorf("cannot move %s: it belongs to %s's session %q", request.ID, request.To, request.Session)
	}
	if request.Session != "" {
		var session messages.Session
		session, err = d.sessionFor(request.To, request.Session, messages.Place{Dir: request.Repo})
		retry.Place.Repo = session.Path
	} else {
		retry.Place.Repo, err = d.repoFor(retry.To, messages.Place{Dir: retry.Place.Dir, Repo: cmp.Or(retry.Place.Repo, request.Repo)})
	}
	if err != nil {
		return request, err
	}
	return askBoard(d, messages.BoardInbox.Retry)(ctx, retry)
}
