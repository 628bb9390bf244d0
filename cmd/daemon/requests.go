package daemon

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bcode/actors/kit/git"
	"bcode/messages"
)

func (d *daemon) sendRequest(ctx context.Context, submission messages.Submission) (messages.Receipt, error) {
	job := submission.Job
	job.From = strings.ToLower(strings.TrimSpace(job.From))
	bridge, err := d.team.resolve(messages.Bridges, job.To)
	if err = cmp.Or(err, job.Validate()); err != nil {
		return messages.Receipt{}, err
	}
	_, job.To = messages.SplitName(bridge)
	if job.Repo, err = d.repoFor(bridge, job.Repo, submission.Dir); err != nil {
		return messages.Receipt{}, err
	}
	request, err := askBoard(d, messages.BoardInbox.Submit)(ctx, job)
	return messages.Receipt{Request: request, Bridge: d.tree.Status(bridge)}, err
}

// repoFor takes the repository named, else the one around dir, else the one that
// was named when the bridge was started.
func (d *daemon) repoFor(bridge, named, dir string) (string, error) {
	repo, err := git.Root(cmp.Or(named, dir))
	if m := d.team.member(bridge); err != nil && named == "" && m != nil && m.current().RepoNamed {
		return git.Root(m.current().Repo)
	}
	return repo, err
}

// awaitRequest looks again only after an event about the request or its bridge.
func (d *daemon) awaitRequest(ctx context.Context, wait messages.Await) (messages.Receipt, error) {
	for seen := d.events.Last(); ; {
		request, err := d.store.Request(wait.ID)
		if err != nil || !request.State.Open() {
			return messages.Receipt{Request: request}, err
		}
		bridge := d.tree.Status(messages.ActorName(messages.Bridges, request.To))
		if heldUp := bridge.State != messages.Running && bridge.State != messages.Starting; heldUp && bridge.State != wait.Known {
			// The run that held the bridge up has been settled by now.
			request, err := d.store.Request(wait.ID)
			return messages.Receipt{Request: request, Bridge: bridge}, err
		}
		for news := false; !news; {
			batch, missed, err := d.events.After(ctx, seen)
			if err != nil {
				return messages.Receipt{}, err
			}
			seen = batch[len(batch)-1].ID
			news = missed || slices.ContainsFunc(batch, func(e messages.Event) bool {
				return e.Request == wait.ID || (e.Actor == bridge.Name && e.Request == "")
			})
		}
	}
}

func (d *daemon) checkAgent(ctx context.Context, check messages.AgentCheck) ([]messages.Finding, error) {
	if err := d.team.reload(); err != nil {
		return nil, err
	}
	bridge, err := d.team.resolve(messages.Bridges, check.Agent)
	if err != nil {
		return nil, err
	}
	repo, err := d.repoFor(bridge, check.Repo, check.Dir)
	if err != nil {
		return nil, err
	}
	as, whose := setup{messages.Enrolment{Name: bridge, Dir: check.Dir}, check.Env, d.team.config()}, "this shell's, since the bridge is not up"
	if m := d.team.member(bridge); m != nil && m.current().Wanted {
		as, whose = m.current(), "the bridge's, as it was last started"
	}
	environment := messages.Finding{Check: "environment", Verdict: messages.Pass, Detail: whose}
	return append([]messages.Finding{environment}, d.agent(as).Trial(ctx, repo)...), nil
}
