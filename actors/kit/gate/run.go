package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"bcode/actors/kit/gate/plan"
	"bcode/actors/kit/gate/results"
	"bcode/actors/kit/sandbox"
)

// trial is a stage, aimed.
type trial struct {
	plan.Stage
	aim plan.Aim
	// limit, if set, is in place of the stage's own.
	limit time.Duration
	// seen is how it went on the change.
	seen outcome
}

// outcome is how a trial went on one tree. Its zero value is a stage that had nothing to do there.
type outcome struct {
	exit   sandbox.Exit
	output string
	results.Run
	took time.Duration
}

func (j *judgement) room(c *worktree) sandbox.Room {
	return sandbox.Room{
		Dir: c.tree(), At: j.Checkout, Checkout: j.Checkout, Projects: j.projects, Mounts: c.view, Lent: j.submodules,
		Cache: sandbox.Cache{Dir: c.layer(), Over: j.lasting()},
	}
}

// command runs a program in a copy. With lasting, it writes to the cache that is kept.
func (j *judgement) command(ctx context.Context, c *worktree, lasting bool, command sandbox.Command) (o outcome, err error) {
	room := j.room(c)
	if lasting {
		room.Cache = sandbox.Cache{Dir: j.lasting()}
	}
	// What something else killed, such as the kernel short of memory, gets one more try.
	for try := 0; try == 0 || (try == 1 && o.exit == sandbox.Exit{Status: sandbox.Killed}); try++ {
		var output strings.Builder
		command.Stdout = &output
		began := time.Now()
		o.exit, err = j.Sandbox.Run(ctx, room, command)
		o.output, o.took = output.String(), time.Since(began)
		j.report.Commands, j.report.CommandSeconds = j.report.Commands+1, j.report.CommandSeconds+o.took.Seconds()
	}
	return o, err
}

func (j *judgement) run(ctx context.Context, c *worktree, lasting bool, t trial) (outcome, error) {
	if info, err := os.Stat(filepath.Join(c.tree(), t.Dir)); err != nil || !info.IsDir() {
		return outcome{exit: sandbox.Exit{Status: 1}, output: "error: there is no folder " + t.Dir}, nil
	}
	argv, env := t.Command(t.aim, j.Host.Env.Get("GOFLAGS"))
	began := time.Now()
	o, err := j.command(ctx, c, lasting, sandbox.Command{Argv: argv, Env: env, Dir: t.Dir, Timeout: min(t.Limit(), cmp.Or(t.limit, t.Limit()))})
	if err != nil || !t.IsTest() {
		return o, err
	}
	if o.Run = results.Parse(o.output, t.Runner.Formats()...); strings.Contains(o.output, "panic: test timed out") {
		o.exit.Limit = "it ran past the timeout of go test"
	}
	if len(o.Tests) == 0 {
		addReports(&o.Run, c.tree(), t.Stage, began)
	}
	return o, nil
}

// addReports reads the JUnit files that a run has written.
func addReports(run *results.Run, tree string, stage plan.Stage, since time.Time) {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return
	}
	defer root.Close()
	// A file's time comes from a coarser clock.
	since = since.Add(-20 * time.Millisecond)
	within, _ := fs.Sub(root.FS(), stage.Dir) // Dir has been checked
	for _, pattern := range stage.Reports {
		names, _ := doublestar.Glob(within, pattern, doublestar.WithNoFollow())
		for _, name := range names {
			if info, err := fs.Lstat(within, name); err != nil || !info.Mode().IsRegular() || info.ModTime().Before(since) {
				continue
			}
			if file, err := within.Open(name); err == nil {
				run.AddJUnit(io.LimitReader(file, sandbox.MaxOutput))
				file.Close()
			}
		}
	}
}

// compare runs a trial in the base's copy as that is now, after any build that it needs.
func (j *judgement) compare(ctx context.Context, lasting bool, t trial) (o outcome, err error) {
	for _, earlier := range j.stages[:slices.IndexFunc(j.stages, func(s plan.Stage) bool { return s.Name == t.Name })] {
		if !t.IsTest() || !earlier.Prepares(t.Stage) {
			continue
		}
		if o, err = j.run(ctx, j.other, lasting, trial{Stage: earlier}); err != nil || !o.exit.OK() {
			o.Tests = map[results.Test]results.Outcome{{Group: earlier.Name, Name: results.Unloaded}: results.Failed}
			return o, err
		}
	}
	if o, err = j.run(ctx, j.other, lasting, t); err == nil && j.messy {
		_, err = j.other.tidy(ctx, false)
	}
	return o, err
}

// control runs a trial on the base, as far as the base has what it is aimed at.
func (j *judgement) control(ctx context.Context, t trial) (outcome, error) {
	t, exists := j.aimedAtBase(t)
	key := fmt.Sprint(t.Name, t.aim)
	if o, ok := j.onBase[key]; ok || !exists {
		return o, nil
	}
	if err := j.readyBase(ctx, true); err != nil {
		return outcome{}, err
	}
	j.Doing(t.Name + " on the base")
	o, err := j.compare(ctx, j.trusted, t)
	if j.onBase[key] = o; j.trusted && err == nil {
		err = j.cacheChanged()
	}
	return o, err
}

func (j *judgement) aimedAtBase(t trial) (_ trial, exists bool) {
	exists = !t.Added
	narrow := func(names []string, has func(string) bool) []string {
		kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !has(path.Join(t.Dir, name)) })
		exists = exists && (len(names) == 0 || len(kept) > 0)
		return kept
	}
	t.aim.Packages, t.aim.Files, t.aim.TestFiles = narrow(t.aim.Packages, j.base.goFilesIn), narrow(t.aim.Files, j.base.has), narrow(t.aim.TestFiles, j.base.has)
	return t, exists
}

// warm has the base fill the lasting cache for a stage, at most once a day.
// Only then do later runs find the dependencies built.
func (j *judgement) warm(ctx context.Context, t trial) error {
	if !j.trusted || !t.Compiles() {
		return nil
	}
	mark := filepath.Join(j.lasting(), fmt.Sprintf("warm-%.8x", sha256.Sum256(fmt.Append(nil, t.Name, t.Run))))
	last, _ := os.ReadFile(mark)
	info, err := os.Stat(mark)
	if err == nil && (string(last) == j.base.commit || time.Since(info.ModTime()) < 24*time.Hour) {
		return nil
	}
	t.aim = plan.Aim{BuildOnly: true}
	if _, err := j.control(ctx, t); err != nil || t.Added {
		return err
	}
	return os.WriteFile(mark, []byte(j.base.commit), 0o600)
}
