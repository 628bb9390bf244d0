package compat

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"bcode/actors/kit/contracts"
	"bcode/actors/kit/gate"
	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/git"
	"bcode/actors/kit/leaks"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
)

// inside is where a command sees the repositories side by side. It is fixed so that what go builds is reused.
const inside = "/bcode/repos"

// versions says which commit of each repository a trial sees.
type versions string

const (
	candidates      versions = "the change"
	providersAtBase versions = "the bases of the others"
	allAtBase       versions = "all bases"
)

// trial is a command in a copy of one repository, with copies of others beside it.
type trial struct {
	subject *repository
	// with starts with the subject.
	with         []*repository
	command      sandbox.Command
	versions     versions
	joinsModules bool
	// again is true of a second try.
	again bool
	// cut is one file of a provider with something taken out.
	cut struct {
		repo             *repository
		what, file, text string
	}
}

// outcome has only the end of the output, with no secret in it.
type outcome struct {
	Exit             sandbox.Exit
	Output, Coverage string
	Run              messages.CompatRun
}

// failed is true only if the way that the command ended says something about the code.
func (o *outcome) failed() bool {
	return !o.Exit.OK() && o.Exit.Status != sandbox.NotFound && o.Exit.Status != sandbox.Killed
}

func (t trial) treeOf(r *repository) *contracts.Tree {
	if t.versions == allAtBase || (t.versions == providersAtBase && r != t.subject) {
		return r.base
	}
	return r.head
}

// key is the same for trials that would do the same, as two controls do where a side is unchanged.
func (t trial) key() string {
	var commits []string
	for _, r := range t.with {
		commits = append(commits, r.Name+"@"+t.treeOf(r).Commit)
	}
	return fmt.Sprintf("%q %q %q %t %t %q %q", commits, t.command.Argv, t.command.Dir, t.joinsModules, t.again, t.cut.file, t.cut.what)
}

func (c *check) trialOf(subject *repository, stage plan.Stage, aim plan.Aim) trial {
	argv, env := stage.Command(aim, c.Host.Env.Get("GOFLAGS"))
	return trial{subject: subject, versions: candidates, command: sandbox.Command{Argv: argv, Env: env, Dir: stage.Dir, Timeout: stage.Limit()}}
}

func namesIn(tree *contracts.Tree) (names []string) {
	for _, f := range tree.Files {
		names = append(names, f.Name)
	}
	return names
}

// settingsOf reads the base's.
func settingsOf(ctx context.Context, r *repository) (*config.Verification, error) {
	saved, _ := r.base.Read(ctx, config.VerificationFile) // a missing one gives the defaults
	settings, err := config.ParseVerification(saved)
	if err != nil {
		return nil, untested("in %s: %v", r.Name, err)
	}
	return settings, nil
}

func (c *check) testStages(ctx context.Context, r *repository) ([]plan.Stage, error) {
	return memo(&c.stages, r, func() ([]plan.Stage, error) {
		settings, err := settingsOf(ctx, r)
		if err != nil {
			return nil, err
		}
		stages := plan.Configured(settings.Stages)
		// The head's presets count only where the base has no tests at all.
		for _, tree := range []*contracts.Tree{r.base, r.head} {
			if len(settings.Stages) == 0 && !slices.ContainsFunc(stages, plan.Stage.IsTest) {
				presets := plan.Tree{Files: namesIn(tree), Content: map[string]string{}}
				for _, name := range plan.Manifests(plan.Projects(presets.Files)) {
					presets.Content[name], _ = tree.Read(ctx, name) // most are missing
				}
				stages = plan.Presets(presets)
			}
		}
		return slices.DeleteFunc(stages, func(s plan.Stage) bool { return !s.IsTest() || s.Forbidden() != "" }), nil
	})
}

// run records the trial with the link. It runs only once, however many links need it.
func (in *inquiry) run(ctx context.Context, t trial) (*outcome, error) {
	o, err := memo(&in.runs, t.key(), func() (*outcome, error) {
		if o := in.saved(t.key()); o != nil {
			return o, nil
		}
		o, err := in.execute(ctx, t)
		if err == nil {
			in.save(t.key(), o)
		}
		return o, err
	})
	if err == nil && !slices.Contains(in.checked.Runs, o.Run) {
		in.checked.Runs = append(in.checked.Runs, o.Run)
	}
	return o, err
}

func (c *check) execute(ctx context.Context, t trial) (*outcome, error) {
	o := &outcome{Run: messages.CompatRun{Repo: t.subject.Name, Command: strings.Join(t.command.Argv, " "), Against: string(t.versions), Result: messages.StagePassed}}
	if t.cut.repo != nil {
		o.Run.Against += " without " + t.cut.what
	}
	if c.Doing != nil {
		c.Doing(fmt.Sprintf("compatibility: %s against %s", t.subject.Name, o.Run.Against))
	}
	room, err := c.furnish(ctx, t)
	if err != nil {
		return o, err
	}
	if t.joinsModules {
		// With -mod=mod, go passes over a vendor folder and takes on what a provider now requires.
		flags := slices.DeleteFunc(strings.Fields(c.Host.Env.Get("GOFLAGS")), func(flag string) bool { return strings.HasPrefix(flag, "-mod=") })
		t.command.Env = t.command.Env.With("GOFLAGS", strings.Join(append(flags, "-mod=mod"), " ")).With("GOWORK", "off")
	}
	var output strings.Builder
	t.command.Stdout = &output
	began := time.Now()
	o.Exit, err = c.Sandbox.Run(ctx, room, t.command)
	o.Run.Seconds = time.Since(began).Seconds()
	o.Output, o.Coverage = gate.Tail(leaks.NewScanner(), output.String()), readCoverage(room.Dir)
	if !o.Exit.OK() {
		if o.Run.Result, o.Run.Output = messages.StageFailed, o.Output; !o.failed() {
			o.Run.Result = messages.StageError
		}
	}
	return o, err
}

// readCoverage trusts nothing in a tree that a command has written to.
func readCoverage(tree string) string {
	name := filepath.Join(tree, coverageFile)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	profile, _ := io.ReadAll(io.LimitReader(file, sandbox.MaxOutput)) // what is missing counts as not run
	return string(profile)
}

// furnish makes new copies each time, so that nothing that one command leaves can sway the next.
func (c *check) furnish(ctx context.Context, t trial) (room sandbox.Room, err error) {
	if c.scratch == "" {
		if err := c.makeScratch(t.subject); err != nil {
			return room, messages.Hiccup("cannot write to bcode's cache: %v", err)
		}
	}
	copies := filepath.Join(c.scratch, "copies")
	if err := sandbox.RemoveAll(copies); err != nil {
		return room, err
	}
	room = sandbox.Room{
		At: filepath.Join(inside, t.subject.folder), Checkout: t.subject.Repo, Projects: plan.Projects(namesIn(t.treeOf(t.subject))),
		Cache: sandbox.Cache{Dir: filepath.Join(c.scratch, "layer"), Over: c.warm},
	}
	var exports errgroup.Group
	for _, r := range t.with {
		dir := filepath.Join(copies, "trees", r.folder)
		if r == t.subject {
			room.Dir = dir
		} else {
			room.Mounts = append(room.Mounts, sandbox.Mount{From: dir, To: filepath.Join(inside, r.folder)})
		}
		exports.Go(func() error { return c.export(ctx, r, t.treeOf(r), dir, filepath.Join(copies, "git", r.folder)) })
	}
	if err = exports.Wait(); err == nil && t.joinsModules {
		err = c.joinModules(ctx, t, room.Dir)
	}
	if err == nil && t.cut.repo != nil {
		err = replace(filepath.Join(copies, "trees", t.cut.repo.folder), t.cut.file, t.cut.text)
	}
	// A profile that was committed would pass for one that the tests wrote.
	return room, cmp.Or(err, os.RemoveAll(filepath.Join(room.Dir, coverageFile)))
}

func (c *check) makeScratch(first *repository) (err error) {
	taken := map[string]bool{}
	for _, r := range c.repos {
		// Tests reach another repository by the name of its checkout.
		for r.folder = filepath.Base(r.Repo); taken[r.folder]; {
			r.folder += "_"
		}
		taken[r.folder] = true
	}
	c.warm = gate.WarmCache(c.Host, first.Repo)
	c.scratch, err = c.Host.TempDir("compat")
	return err
}

// export checks a commit out with a git folder of bcode's own, so that no filter runs and the repository does not change.
func (c *check) export(ctx context.Context, r *repository, tree *contracts.Tree, dir, own string) error {
	settings, err := settingsOf(ctx, r)
	if err != nil {
		return err
	}
	if _, err := sandbox.GitView(own, dir, r.Repo, tree.Commit, true); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	g := git.Git{Runner: c.git.Runner, Env: c.git.Env, Own: own, Objects: filepath.Join(git.CommonDir(r.Repo), "objects")}
	if _, err := g.Run(ctx, dir, "read-tree", "--reset", "-u", tree.Commit); err != nil {
		return err
	}
	return sandbox.Blank(dir, gate.Secrets(namesIn(tree), settings))
}

// replace does not write through a link that the tree has in the file's place.
func replace(tree, name, text string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	return cmp.Or(root.RemoveAll(name), root.WriteFile(name, []byte(text), 0o644))
}
