// Package workspace holds the rules for choosing and changing workspaces. It does no I/O.
package workspace

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bcode/messages"
)

// Set is every workspace. Names are compared without regard to case.
type Set struct{ *messages.Workspaces }

func (s Set) named(name string) *messages.Workspace {
	if i := slices.IndexFunc(s.All, func(w messages.Workspace) bool { return strings.EqualFold(w.Name, name) }); i >= 0 {
		return &s.All[i]
	}
	return nil
}

// Choose finds the workspace named, or else one that holds the repository here, or else
// the current or only one. An unknown repository gets a new workspace.
func (s Set) Choose(name, here string) (*messages.Workspace, error) {
	current := s.named(s.Current)
	switch {
	case name != "":
		if w := s.named(name); w != nil {
			return w, nil
		}
		return nil, messages.Errorf(messages.NotFound, "there is no workspace %q: see `bcode workspace list`", messages.Brief(name, 40))
	case here != "":
		return s.holding(here), nil
	case current != nil:
		return current, nil
	case len(s.All) == 1:
		return &s.All[0], nil
	}
	return nil, messages.Errorf(messages.NotFound, "cannot choose a workspace: go into a git repository, name one with -w, or run `bcode workspace use NAME`")
}

func (s Set) holding(path string) *messages.Workspace {
	var best *messages.Workspace
	bestRank := 0
	for i := range s.All {
		w, rank := &s.All[i], 1
		at := indexOf(w, path)
		switch {
		case at < 0:
			continue
		case w.Name == s.Current:
			return w
		case w.Repos[at].Enabled:
			rank++
		}
		if rank > bestRank {
			best, bestRank = w, rank
		}
	}
	if best != nil {
		return best
	}
	name := unused(path, func(name string) bool { return s.named(name) != nil })
	s.All = append(s.All, messages.Workspace{Name: name, Repos: []messages.Repository{{Name: unused(path, func(string) bool { return false }), Path: path, Enabled: true}}})
	return &s.All[len(s.All)-1]
}

// unused makes a name from a folder's.
func unused(path string, taken func(string) bool) string {
	base := cmp.Or(strings.Trim(strings.Map(func(r rune) rune {
		if isNamePart(r) {
			return r
		}
		return '-'
	}, messages.Brief(filepath.Base(path), maxNameLength-8)), "-."), "repo")
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

// Create makes an empty workspace the current one.
func (s Set) Create(name string) (*messages.Workspace, error) {
	if err := checkName("workspace", name); err != nil {
		return nil, err
	} else if s.named(name) != nil {
		return nil, fmt.Errorf("cannot create the workspace %s: it exists", name)
	}
	s.All, s.Current = append(s.All, messages.Workspace{Name: name, Repos: []messages.Repository{}}), name
	return s.named(name), nil
}

// indexOf finds a repository by its name or its path.
func indexOf(w *messages.Workspace, repo string) int {
	return slices.IndexFunc(w.Repos, func(r messages.Repository) bool { return r.Path == repo || strings.EqualFold(r.Name, repo) })
}

// Find is indexOf, with an error that lists the choices.
func Find(w *messages.Workspace, repo string) (int, error) {
	if i := indexOf(w, repo); i >= 0 {
		return i, nil
	}
	var names []string
	for _, r := range w.Repos {
		names = append(names, r.Name)
	}
	return 0, messages.Errorf(messages.NotFound, "the workspace %s has no repository %q; it has: %s", w.Name, messages.Brief(repo, 80), cmp.Or(strings.Join(names, ", "), "none"))
}

// Add names the repository for its folder, if name is empty. To add it again changes nothing.
func Add(w *messages.Workspace, name, path string) error {
	if i := indexOf(w, path); i >= 0 {
		if name == "" || name == w.Repos[i].Name {
			return nil
		}
		return fmt.Errorf("cannot add %s: the workspace %s has it already, as %s", path, w.Name, w.Repos[i].Name)
	}
	taken := func(name string) bool { return indexOf(w, name) >= 0 }
	name = cmp.Or(name, unused(path, taken))
	if err := checkName("repository", name); err != nil {
		return err
	} else if taken(name) {
		return fmt.Errorf("cannot add %s: the workspace %s has another repository named %s", path, w.Name, name)
	} else if len(w.Repos) >= messages.MaxWorkspaceRepos {
		return fmt.Errorf("cannot add %s: a workspace holds at most %d repositories", path, messages.MaxWorkspaceRepos)
	}
	w.Repos = append(w.Repos, messages.Repository{Name: name, Path: path, Enabled: true})
	return nil
}

// Narrow keeps the repositories named, or else all that are enabled, in the workspace's order.
func Narrow(w messages.Workspace, repos []string) (messages.Workspace, error) {
	var paths []string
	for _, repo := range repos {
		i, err := Find(&w, repo)
		if err != nil {
			return w, err
		} else if !w.Repos[i].Enabled {
			return w, fmt.Errorf("the repository %s is disabled: run `bcode workspace enable -w %s %[1]s`", w.Repos[i].Name, w.Name)
		}
		paths = append(paths, w.Repos[i].Path)
	}
	w.Repos = slices.DeleteFunc(slices.Clone(w.Repos), func(r messages.Repository) bool {
		return !r.Enabled || (len(paths) > 0 && !slices.Contains(paths, r.Path))
	})
	if len(w.Repos) == 0 {
		return w, fmt.Errorf("the workspace %s has no enabled repository: run `bcode workspace add PATH` or `bcode workspace enable REPO`", w.Name)
	}
	return w, nil
}
