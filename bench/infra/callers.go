package infra

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bcode/actors/kit/git"
	"bcode/actors/kit/graph/files"
	"bcode/bench/rig"
	"bcode/messages"
)

// sample is a real package, and the server that judges its callers.
type sample struct {
	name, language, ending string
	server                 []string
	// dir is where it is, if it is no Go module.
	dir string
}

// agreement counts callers: ours, those of ours that are right, the server's, and those of its that we have.
type agreement struct{ ours, right, theirs, found int }

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func measureCallers(r *rig.Rig, tools string) (goals []Goal, err error) {
	r.Env = []string{"GOMODCACHE=" + goEnv("GOMODCACHE"), "GOFLAGS=-buildvcs=false", "GOPROXY=off"}
	if err := cmp.Or(r.Lend("go"), r.Link(filepath.Join(tools, "bin/node"))); err != nil {
		return nil, err
	}
	for _, s := range []sample{
		{"github.com/dgraph-io/badger/v4@v4.9.6", "go", ".go", []string{"gopls"}, ""},
		{"github.com/jackc/pgx/v5@v5.7.4", "go", ".go", []string{"gopls"}, ""},
		{"rich", "python", ".py", []string{"pyright-langserver", "--stdio"}, filepath.Join(tools, "samples/python")},
		{"rxjs", "typescript", ".ts", []string{"typescript-language-server", "--stdio"}, filepath.Join(tools, "samples/ts/node_modules/rxjs/src")},
	} {
		a, err := s.compare(r, tools)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		precision, recall := percent(a.right, a.ours), percent(a.found, a.theirs)
		fmt.Printf("%s against %s: precision %.1f%% (%d of %d), recall %.1f%% (%d of %d)\n", s.name, s.server[0], precision, a.right, a.ours, recall, a.found, a.theirs)
		if s.language == "go" {
			goals = append(goals, Goal{"Callers that gopls lacks, percent, " + s.name, 100 - precision, 10}, Goal{"Callers of gopls that are missed, percent, " + s.name, 100 - recall, 10})
		}
	}
	return goals, nil
}

// checkOut makes the sample the rig's repository, and returns the files that its server reads.
func (s sample) checkOut(r *rig.Rig) (names []string, err error) {
	if module, version, ok := strings.Cut(s.name, "@"); ok {
		s.dir, err = download(module, version)
	}
	if err = cmp.Or(err, copyAsRepo(r, s.dir, strings.Split(filepath.Base(s.name), "@")[0])); err != nil {
		return nil, err
	}
	switch s.language {
	case "go":
		fetch := exec.Command("go", "list", "-test", "-deps", "-e", "./...")
		fetch.Dir = r.Repo
		err = rig.Run(fetch).Err()
	case "typescript":
		err = r.Edit(r.Repo, rig.Files{"tsconfig.json": `{"compilerOptions": {"strict": true, "target": "esnext", "moduleResolution": "node"}}`})
	}
	return slices.DeleteFunc(git.Names(r.Git(r.Repo, "ls-files", "-z").Stdout), func(name string) bool {
		if s.language != "go" || filepath.Ext(name) != s.ending {
			return filepath.Ext(name) != s.ending
		}
		// gopls sees one platform, and the graph all.
		built, _ := build.Default.MatchFile(filepath.Join(r.Repo, filepath.Dir(name)), filepath.Base(name))
		// The graph leaves out generated files by design.
		head, err := parser.ParseFile(token.NewFileSet(), filepath.Join(r.Repo, name), nil, parser.PackageClauseOnly|parser.ParseComments)
		return !built || err != nil || ast.IsGenerated(head)
	}), err
}

// compare draws functions from the server's own list, so that one which the graph lacks counts against it.
func (s sample) compare(r *rig.Rig, tools string) (a agreement, err error) {
	const drawn = 50
	names, err := s.checkOut(r)
	if err != nil {
		return a, err
	}
	o, err := startOracle(r.Program(filepath.Join(tools, "bin", s.server[0]), s.server[1:]...))
	if err != nil {
		return a, err
	}
	defer o.stop()
	var functions []lspSymbol
	for _, name := range names {
		if s.language != "go" {
			err = cmp.Or(err, o.open(name, s.language))
		}
	}
	for _, name := range slices.DeleteFunc(slices.Clone(names), files.IsTest) {
		found, listErr := o.functions(name)
		functions, err = append(functions, found...), cmp.Or(err, listErr)
	}
	if err != nil || len(functions) < drawn {
		return a, cmp.Or(err, fmt.Errorf("it has only %d functions", len(functions)))
	}
	seed, _ := strconv.ParseUint(os.Getenv("BCODE_BENCH_SEED"), 10, 64)
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(functions))[:drawn] {
		f := functions[i]
		theirs, err := o.callers(f)
		if err != nil {
			return a, err
		}
		// It fails for a function that the graph lacks, which leaves no callers.
		trace, _ := rig.JSON[[]messages.Symbol](r.Run("intel", "trace", "--json", "--depth", "1", "--limit", "0", fmt.Sprint(f.URI, ":", f.SelectionRange.Start.Line+1)))
		theirs = slices.DeleteFunc(theirs, func(c trueCaller) bool { return !slices.Contains(names, c.file) })
		before := a
		a.add(slices.DeleteFunc(trace, func(c messages.Symbol) bool { return c.Relation != messages.Caller || !slices.Contains(names, c.File) }), theirs)
		if wrong, missed := a.ours-a.right-before.ours+before.right, a.theirs-a.found-before.theirs+before.found; wrong+missed > 0 {
			fmt.Printf("  %s:%d %s: %d wrong, %d missed\n", f.URI, f.SelectionRange.Start.Line+1, f.Name, wrong, missed)
		}
	}
	return a, nil
}

// add takes one of our callers to be right if the server has a call on its line.
func (a *agreement) add(ours []messages.Symbol, theirs []trueCaller) {
	a.ours, a.theirs = a.ours+len(ours), a.theirs+len(theirs)
	ours = slices.DeleteFunc(ours, func(c messages.Symbol) bool {
		return !slices.ContainsFunc(theirs, func(t trueCaller) bool { return t.file == c.File && slices.Contains(t.lines, c.CallLine) })
	})
	a.right += len(ours)
	for _, t := range theirs {
		if slices.ContainsFunc(ours, func(c messages.Symbol) bool {
			// The servers count some function literals as callers of their own.
			return c.File == t.file && slices.ContainsFunc(t.lines, func(line int) bool {
				return line == c.CallLine || (c.Kind != "file" && c.Line <= line && line <= c.End)
			})
		}) {
			a.found++
		}
	}
}
