package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/apply"
	"bcode/actors/kit/gate"
	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/ui/render"
)

type applyFlags struct {
	Commit bool `help:"Commit it. Without this it is staged."`
	Force  bool `help:"Apply it although it has not passed the gate."`
}

// ownGit runs in this process, so that nothing that happens to the daemon can leave a checkout half changed.
func ownGit() (git.Git, error) {
	runner, err := ownRunner()
	return git.Git{Runner: runner, Env: os.Environ()}, err
}

func (f applyFlags) apply(s *session, g git.Git, works []apply.Work, request, origin string) ([]apply.Result, error) {
	ctx, stop := s.interruptible()
	defer stop()
	if f.Commit {
		return apply.All(ctx, g, works, apply.Message(request, origin))
	}
	return apply.All(ctx, g, works, "")
}

func (s *session) showApplied(results []apply.Result, verification messages.Verification) error {
	return showList(s, results, func(results []apply.Result) string {
		var text strings.Builder
		for _, r := range results {
			how := "staged; review it with `git diff --cached`, then commit"
			if r.Commit != "" {
				how = fmt.Sprintf("committed as %.12s", r.Commit)
			}
			fmt.Fprintf(&text, "%s: %s, %s.\n", r.Path, render.Plural(len(r.Files), "file"), cmp.Or(r.Note, how))
		}
		return text.String() + "The change is " + render.Verdict(verification) + ".\n"
	}, "")
}

type taskApplyCmd struct {
	taskID
	applyFlags
}

func (c taskApplyCmd) Run(s *session) error {
	g, gitErr := ownGit()
	task, err := ask(s, messages.SaveTask, c.shell())
	switch {
	case cmp.Or(err, gitErr) != nil:
		return cmp.Or(err, gitErr)
	case c.Force:
	case task.Status != messages.TaskCompleted:
		return fmt.Errorf("%s is %s, not completed: to take its work as it is, add --force", task.ID, task.Status)
	case !task.Verification.Green():
		return fmt.Errorf("the work of %s has changed since it passed, and is %s: run `bcode verify %[1]s --full`, or add --force", task.ID, render.Verdict(task.Verification))
	}
	works := make([]apply.Work, len(task.Repos))
	for i, repo := range task.Repos {
		works[i] = apply.Work{Name: repo.Name, Checkout: repo.Path, Base: repo.Base, Head: cmp.Or(repo.Head, repo.Start)}
	}
	// The work of the tasks that it builds on comes along, so it is as verified as the least of them.
	verification := task.Verification
	for later := task; later.From != ""; {
		earlier, err := ask(s, messages.ShowTask, later.From)
		if messages.KindOf(err) == messages.NotFound {
			return fmt.Errorf("cannot tell which work is new, since %s builds on %s, which has been pruned: take it with `git merge --squash %s`", task.ID, later.From, task.Branch)
		} else if err != nil {
			return err
		}
		for i, repo := range later.Repos {
			if works[i].Base = earlier.Repos[i].Base; !earlier.AppliedAt.IsZero() {
				works[i].Applied = append(works[i].Applied, repo.Start)
			}
			if repo.Base != earlier.Repos[i].Base && earlier.AppliedAt.IsZero() && verification == messages.TaskVerified {
				verification = earlier.Verification
			}
		}
		later = earlier
	}
	works = slices.DeleteFunc(works, func(w apply.Work) bool { return g.IsAncestor(s.ctx, w.Checkout, w.Head, "HEAD") })
	results, err := c.apply(s, g, works, task.Request, "From the bcode task "+task.ID+".")
	if err != nil {
		return err
	}
	_, err = ask(s, messages.RecordApplied, task.ID)
	return cmp.Or(s.showApplied(results, verification), err)
}

type sessionApplyCmd struct {
	actingAgent
	Scope string `required:"" placeholder:"NAME" help:"The session."`
	applyFlags
	unsafeFlag
}

func (c sessionApplyCmd) Run(s *session) error {
	g, gitErr := ownGit()
	session, err := ask(s, messages.FindSession, messages.SessionEnd{Agent: c.Agent, Scope: c.Scope, Shell: shell(c.Repo)})
	if err = cmp.Or(err, gitErr); err != nil {
		return err
	}
	// The gate can take minutes, so what would be refused anyway is refused first.
	if err := cmp.Or(git.CheckWorktree(session.Path, session.Repo), apply.CheckClean(s.ctx, g, session.Repo)); err != nil {
		return fmt.Errorf("cannot apply it to %s: %w", session.Repo, err)
	}
	head, err := commitOf(s, g, session)
	if err != nil {
		return err
	}
	report := gate.NewReport(messages.NotVerified, "")
	if !c.Force {
		if report, err = s.judge(c.unsafeFlag, gate.Change{Repo: session.Repo, Base: "HEAD", Head: head, Full: true}); err != nil {
			return err
		} else if !report.Verification.Green() {
			s.notef("Nothing is applied: the session's work has not passed the gate.")
			return s.showReport(report)
		}
	}
	base, err := g.Line(s.ctx, session.Repo, "merge-base", "HEAD", head)
	if err != nil {
		return fmt.Errorf("cannot apply it: what is checked out in %s shares no history with it", session.Repo)
	}
	results, err := c.apply(s, g, []apply.Work{{Name: filepath.Base(session.Repo), Checkout: session.Repo, Base: base, Head: head}},
		cmp.Or(session.Note, session.Scope), fmt.Sprintf("From %s's session on %s.", session.Agent, session.Branch))
	if err != nil {
		return err
	}
	return s.showApplied(results, report.Verification)
}

// commitOf returns a commit of a session's files as they are now, and changes neither its branch nor its index.
func commitOf(s *session, g git.Git, session messages.Session) (string, error) {
	scratch, err := os.MkdirTemp("", "bcode-session")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	g.Index = filepath.Join(scratch, "index")
	copyErr := git.CopyIndex(session.Path, g.Index)
	tree, err := g.Snapshot(s.ctx, session.Path, nil, gate.NeverPart()...)
	if err = cmp.Or(copyErr, err); err != nil {
		return "", err
	}
	return g.CommitTree(s.ctx, session.Path, tree, session.Scope, g.Commit(s.ctx, session.Path, "HEAD"))
}
