package board

import (
	"cmp"
	"fmt"
	"time"

	"bcode/actors/kit/git"
	"bcode/actors/kit/pathset"
	"bcode/messages"
)

// Take gives the same request again until it is settled, so a bridge that died
// with it loses nothing.
func (b *Board) Take(agent string) (*messages.Job, error) {
	b.placeFloating()
	if len(b.queues[agent]) == 0 || b.overrides[agent].State.Bars() {
		return nil, nil
	}
	request := b.open[b.queues[agent][0]]
	job, err := b.job(request)
	if err == nil && request.ReplyTo != "" {
		var earlier messages.Request
		if earlier, err = b.Store.Request(request.ReplyTo); err == nil {
			job.Earlier, err = b.job(earlier)
		} else if messages.KindOf(err) == messages.NotFound {
			err = nil // it was pruned before this one was retried
		}
	}
	if err != nil {
		return nil, err
	}
	job.State, job.Floating, job.Reported = messages.RequestRunning, false, ""
	b.Store.NoteRequest(job.Request)
	b.track(job.Request)
	b.publishRequest(job.Request)
	return job, nil
}

func (b *Board) job(request messages.Request) (*messages.Job, error) {
	asked, err := b.Store.Message(request.ID)
	return &messages.Job{Request: request, Details: asked.Details}, err
}

func (b *Board) Settle(report messages.Settlement) (messages.Request, error) {
	b.heard[report.To] = time.Now()
	before, err := b.Store.BareRequest(report.ID)
	if err != nil || !accepts(before, report) {
		return before, err
	}
	c := b.begin()
	after := settle(before, report.Outcome, int(b.Team.Config().Supervision.MaxAttempts))
	switch {
	case report.Reply != "":
		after.ReplyID = c.send(messages.Message{
			From: after.To, To: after.From, Role: messages.RoleHandoff, Task: after.Task, RequestID: after.ID,
			Summary: "Re: " + messages.Brief(after.Summary, 200), Details: report.Reply,
		}).ID
		b.claimOnFiles(c, after)
	case after.State == messages.RequestFailed:
		c.notify(after.From, after.ID, "Your request to %s failed: %s. `bcode request retry %s` sends it again.", after.To, after.Error, after.ID)
	}
	return c.put(before, after), c.commit()
}

// claimOnFiles leaves out files that are not the agent's to claim.
func (b *Board) claimOnFiles(c *change, request messages.Request) {
	_, settings := b.Team.Bridge(request.To)
	if !*settings.ClaimOnFiles || len(request.Files) == 0 {
		return
	}
	claim := b.newClaim(messages.Claim{
		ID: messages.NewID("claim"), Agent: request.To, Scope: settings.ClaimPrefix + request.ID,
		Summary: messages.Brief(request.Summary, 200), Repo: git.Main(request.Repo), ByBridge: true,
	})
	files, _ := pathset.Normalize(request.Files, request.Repo, request.Repo)
	for _, file := range files {
		single := claim
		if single.Files = []string{file}; len(b.rivals(single)) == 0 {
			claim.Files = append(claim.Files, file)
		}
	}
	if len(claim.Files) > 0 {
		c.putClaim(claim)
	}
}

func (b *Board) Cancel(id string) (messages.Request, error) {
	before, err := b.Store.BareRequest(id)
	if err != nil || before.State == messages.RequestCancelled {
		return before, err
	}
	if !before.State.Open() {
		return before, fmt.Errorf("cannot cancel %s: it is already %s", id, before.State)
	}
	c, after := b.begin(), before
	after.State = messages.RequestCancelled
	after = c.put(before, after)
	if err := c.commit(); err != nil {
		return before, err
	}
	if before.State == messages.RequestRunning {
		b.abandon(before)
	}
	return after, nil
}

func (b *Board) Retry(retry messages.Retry) (messages.Request, error) {
	before, err := b.Store.BareRequest(retry.ID)
	if _, seenErr := b.Store.Headline(retry.Token); err != nil || seenErr == nil {
		return before, err
	}
	switch {
	case before.Replied:
		return before, fmt.Errorf("cannot retry %s: it has been answered; to go on from there, use `bcode request --reply-to %[1]s`", before.ID)
	case before.State == messages.RequestRunning:
		return before, fmt.Errorf("cannot retry %s: it is running", before.ID)
	}
	c, after := b.begin(), before
	after.State, after.To, after.Repo = messages.RequestPending, cmp.Or(retry.To, before.To), retry.Place.Repo
	after.Attempts, after.Error, after.ReplyID, after.Since = 0, "", "", time.Now()
	after.Imported, after.Reminded, after.Rerouted, after.Floating = false, false, false, after.To == ""
	c.send(messages.Message{
		ID: retry.Token, From: messages.System, To: after.To, Role: messages.RoleNotice, RequestID: after.ID,
		Summary: "Retried: " + messages.Brief(after.Summary, 200),
	})
	return c.put(before, after), c.commit()
}
