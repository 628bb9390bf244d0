package soak

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/messages"
)

// promise is what a client was told.
type promise struct {
	id   string
	sent time.Time
	// reply is empty for a message that asks for none.
	reply   string
	details int
}

// load is 42 requests a second, with messages, claims and tasks.
func (o *observer) load(every func(time.Duration, func() error)) {
	for _, agent := range slices.Concat(plainAgents, plainAgents) {
		every(150*time.Millisecond, func() error { return o.askPlainly(agent) })
	}
	every(time.Second, func() error { return o.askPlainly(standInCLI) })
	every(time.Second, func() error { return o.askPlainly(messages.Local) })
	every(500*time.Millisecond, o.tell)
	for _, agent := range plainAgents {
		every(300*time.Millisecond, func() error { return o.claim(agent) })
	}
	every(4*time.Second, o.doTask)
}

func (o *observer) draft(to string, role messages.Role) messages.Draft {
	return messages.Draft{
		Message: messages.Message{ID: messages.NewID("soak"), From: "soak", To: to, Role: role, Summary: "Are you there?"},
		Place:   messages.Place{Dir: o.Repo},
	}
}

func (o *observer) askPlainly(agent string) error {
	order := ""
	if agent != messages.Local && rand.N(20) == 0 {
		order = "(setsid sleep 86400 >/dev/null 2>&1 &)"
	}
	return o.ask(agent, order, 1, nil)
}

// ask has the stand-in obey order in its first run, calls meanwhile, and waits for the reply.
func (o *observer) ask(agent, order string, attempts int, meanwhile func(id string) error) (err error) {
	draft, sent := o.draft(agent, messages.RoleRequest), time.Now()
	if order != "" {
		err = o.Write("orders/"+draft.ID, order+"\n")
	}
	if err == nil {
		_, err = insist(o, messages.Send, draft)
	}
	if err == nil && meanwhile != nil {
		err = meanwhile(draft.ID)
	}
	request := messages.Request{State: messages.RequestPending}
	for wait := (messages.Await{ID: draft.ID}); err == nil && request.State.Open(); {
		var receipt messages.Receipt
		if receipt, err = insist(o, messages.AwaitRequest, wait); err == nil {
			request, wait.Known = *receipt.Request, cmp.Or(receipt.HoldUp, &messages.Status{}).State
		}
		if err == nil && request.State.Open() && time.Since(sent) > 2*patience {
			err = fmt.Errorf("it is still %s: %s", request.State, request.Error)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("the request %s to %s: %w", draft.ID, agent, err)
	case request.State != messages.RequestAnswered || (request.Reply != modelSays && !strings.HasPrefix(request.Reply, draft.ID+" by run ")):
		return fmt.Errorf("the request %s to %s is %s, with the reply %q: %s", draft.ID, agent, request.State, request.Reply, request.Error)
	case request.Attempts != attempts:
		return fmt.Errorf("the request %s to %s was charged %d attempts, not %d", draft.ID, agent, request.Attempts, attempts)
	}
	o.locked(func() {
		o.counts.Requests, o.unaudited = o.counts.Requests+1, append(o.unaudited, promise{draft.ID, sent, request.Reply, 0})
	})
	return nil
}

// tell sends a message, which is now and then so long that the store keeps it apart.
func (o *observer) tell() error {
	draft, sent := o.draft(messages.Operator, messages.RoleHandoff), time.Now()
	if draft.From = "teller"; rand.N(20) == 0 {
		draft.Details = strings.Repeat("0123456789", rand.N(20_000))
	}
	_, err := insist(o, messages.Send, draft)
	o.locked(func() {
		o.counts.Messages, o.unaudited = o.counts.Messages+1, append(o.unaudited, promise{draft.ID, sent, "", len(draft.Details)})
	})
	return err
}

// audit looks up each promise that has had time to be lost, and not yet to be pruned.
func (o *observer) audit(age time.Duration) error {
	var due []promise
	o.locked(func() {
		o.unaudited = slices.DeleteFunc(o.unaudited, func(p promise) bool {
			ripe := time.Since(p.sent) >= age
			if ripe {
				due = append(due, p)
			}
			return ripe
		})
	})
	told, toldErr := insist(o, messages.ListMessages, messages.Query{Agent: "teller", After: time.Now().Add(-o.keepFor()).UnixMicro()})
	for _, p := range due {
		err := toldErr
		if p.reply != "" {
			err = o.auditRequest(p)
		} else if err == nil && !slices.ContainsFunc(told, func(m messages.Message) bool { return m.ID == p.id && len(m.Details) == p.details }) {
			err = messages.Errorf(messages.NotFound, "it is not in the inbox")
		}
		if messages.KindOf(err) == messages.NotFound && time.Since(p.sent) >= o.keepFor() {
			o.locked(func() { o.counts.Unaudited++ })
		} else if err != nil {
			return fmt.Errorf("%s was acknowledged, but %w", p.id, err)
		}
	}
	return nil
}

func (o *observer) auditRequest(p promise) error {
	trace, err := insist(o, messages.TraceRequest, p.id)
	switch {
	case err != nil:
		return err
	case len(trace.Messages) != 2:
		return fmt.Errorf("it has %d replies", len(trace.Messages)-1)
	case trace.Request.Reply != p.reply || trace.Request.State != messages.RequestAnswered:
		return fmt.Errorf("it is now %s with the reply %q, and its sender was told %q", trace.Request.State, trace.Request.Reply, p.reply)
	}
	return nil
}

// claim races the other agents for one of two files.
func (o *observer) claim(agent string) error {
	file, id := fmt.Sprint("contested", rand.N(2)), messages.NewID("claim")
	place := messages.Place{Dir: o.Repo}
	_, err := insist(o, messages.MakeClaim, messages.NewClaim{Claim: messages.Claim{ID: id, Agent: agent, Scope: id, Files: []string{file}}, Place: place})
	if err != nil && strings.Contains(err.Error(), "holds "+file) {
		return nil
	} else if err != nil {
		return err
	}
	var rival string
	o.locked(func() { rival, o.holders[file], o.counts.Claims = o.holders[file], agent, o.counts.Claims+1 })
	if rival != "" {
		return fmt.Errorf("%s and %s were both told that they hold %s", rival, agent, file)
	}
	time.Sleep(rand.N(200 * time.Millisecond))
	if err := o.isHeld(agent, id); err != nil {
		return err
	}
	o.locked(func() { delete(o.holders, file) })
	_, err = insist(o, messages.ReleaseClaims, messages.Release{Agent: agent, Scope: id, Place: place})
	return err
}

func (o *observer) isHeld(agent, id string) error {
	held, err := insist(o, messages.ListClaims, messages.Query{Agent: agent})
	if err == nil && !slices.ContainsFunc(held, func(c messages.Claim) bool { return c.ID == id }) {
		return fmt.Errorf("%s was acknowledged, but it is not held", id)
	}
	return err
}

// openWork leaves a request and a claim open, which no pruning may take.
func (o *observer) openWork() (stillOpen func() error, err error) {
	draft := o.draft(messages.Operator, messages.RoleRequest)
	claim := messages.Claim{ID: messages.NewID("claim"), Agent: "soak", Scope: "all night", Files: []string{"README.md"}, ExpiresAt: time.Now().Add(o.Duration + time.Hour)}
	_, sendErr := insist(o, messages.Send, draft)
	_, claimErr := insist(o, messages.MakeClaim, messages.NewClaim{Claim: claim, Place: draft.Place})
	return func() error {
		trace, err := insist(o, messages.TraceRequest, draft.ID)
		if err == nil && !trace.Request.State.Open() {
			err = fmt.Errorf("%s was left open, and is %s", draft.ID, trace.Request.State)
		}
		return cmp.Or(err, o.isHeld(claim.Agent, claim.ID))
	}, cmp.Or(sendErr, claimErr)
}

// doTask takes a task from creation to clean-up. A command whose git is killed fails, and is given again as a user would.
func (o *observer) doTask() error {
	env, token := o.Command().Env, messages.NewID("task")
	var task messages.Task
	again := func(call func() (messages.Task, error)) error {
		return o.await("a command on the task "+task.ID, func() error {
			latest, err := call()
			if err == nil {
				task = latest
			}
			return err
		})
	}
	err := again(func() (messages.Task, error) {
		return insist(o, messages.CreateTask, messages.NewTask{
			Token: token, Request: "Mend the state", RunOptions: messages.RunOptions{Agents: []string{"fixer"}},
			Scope: messages.Scope{Shell: messages.Shell{Place: messages.Place{Dir: o.Repo}, Env: env}},
		})
	})
	if err == nil {
		_, err = insist(o, messages.RunTask, messages.TaskRun{Token: token, ID: task.ID, Env: env})
	}
	if err == nil {
		err = o.await("the task "+task.ID, func() (err error) {
			time.Sleep(100 * time.Millisecond)
			if task, err = insist(o, messages.ShowTask, task.ID); err == nil && task.Running {
				return fmt.Errorf("it is %s", task.Phase)
			}
			return err
		})
	}
	if err != nil {
		return err
	} else if task.Verification != messages.TaskVerified || task.Attempts != 1 {
		return fmt.Errorf("the task %s is %s and %s after the attempts %+v: %s %+v", task.ID, task.Status, task.Verification, task.History, task.Summary, task.Block)
	} else if state, _ := os.ReadFile(filepath.Join(o.Repo, "state")); string(state) != project["state"] {
		return fmt.Errorf("the task %s has changed the checkout", task.ID)
	}
	o.locked(func() { o.counts.Tasks++ })
	return again(func() (messages.Task, error) {
		return insist(o, messages.CleanUpTask, messages.TaskShell{ID: task.ID, Env: env, DeleteBranch: true})
	})
}
