package daemon

import (
	"cmp"
	"fmt"
	"slices"

	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/store"
)

// apply carries out a command, and returns the actors that it concerned.
func (t *team) apply(command messages.Control) ([]string, error) {
	t.changing.Lock()
	defer t.changing.Unlock()
	if t.closed {
		return nil, errStopping
	}
	if command.Action != messages.Stop {
		if err := cmp.Or(t.reload(), t.store.CheckSpace()); err != nil {
			return nil, err
		}
	}
	var preset messages.Preset
	if command.Preset != "" {
		var err error
		if preset, err = t.preset(messages.PresetChoice{Name: command.Preset, Agents: command.Names}); err != nil {
			return nil, err
		}
		command.Group, command.Names = messages.Bridges, nil
		for _, profile := range preset.Profiles {
			command.Names = append(command.Names, profile.Agent)
		}
	}
	actors, err := t.choose(command)
	if err != nil {
		return nil, err
	}
	defer t.remember()
	if command.Action == messages.Stop {
		return actors, t.stop(actors)
	}
	if command.Group == "" {
		if err := t.dropUndefined(); err != nil {
			return nil, err
		}
	}
	return t.start(command, preset, actors)
}

func (t *team) choose(command messages.Control) ([]string, error) {
	actors := []string{}
	for _, typed := range command.Names {
		actor, err := t.resolve(command.Group, typed)
		if err != nil {
			return nil, err
		}
		if command.Action != messages.Stop && !t.isDefined(actor) {
			return nil, fmt.Errorf("cannot start %s: it is no longer in %s", actor, t.home.Config)
		}
		actors = append(actors, actor)
	}
	for _, group := range []string{messages.Bridges, messages.Services} {
		if len(command.Names) > 0 || (command.Group != "" && command.Group != group) {
			continue
		}
		for _, name := range t.defined(group) {
			if actor := messages.ActorName(group, name); t.byDefault(command, actor) {
				actors = append(actors, actor)
			}
		}
	}
	if command.Group == messages.Inference || (command.Group == "" && t.byDefault(command, messages.Inference)) {
		actors = append(actors, messages.Inference)
	}
	slices.Sort(actors)
	return slices.Compact(actors), nil
}

// byDefault reports whether a command that names nothing applies to an actor.
func (t *team) byDefault(command messages.Control, actor string) bool {
	m := t.member(actor)
	group, name := messages.SplitName(actor)
	switch command.Action {
	case messages.Stop:
		return m != nil && m.current().Wanted
	case messages.Recover:
		profiles, _ := t.store.Profiles() // starting reads them again, and reports an error
		_, hasProfile := profileOf(profiles, name)
		state := t.tree.Status(actor).State
		return state != messages.Running && (state != messages.Stopped || hasProfile)
	}
	_, configured := t.Config().Agents[name]
	if group == messages.Services || (group == messages.Bridges && configured) || (m != nil && m.current().Wanted) {
		return true
	} else if actor == messages.Inference || name == messages.Local {
		return t.hasLocalModel()
	}
	return t.agent(setup{messages.Enrolment{Name: actor}, command.Env, t.Config()}).Installed()
}

func (t *team) stop(actors []string) error {
	var members []*member
	for _, actor := range actors {
		if m := t.member(actor); m != nil {
			s := m.current()
			s.Wanted = false
			t.store.SaveEnrolments(s.Enrolment)
			members = append(members, t.enrol(s))
		}
	}
	_ = t.store.Flush() // a full disk is no reason to keep something running
	return t.stopInOrder(members, t.tree.Stop)
}

// dropUndefined ends what has been taken out of the configuration.
func (t *team) dropUndefined() error {
	gone := slices.DeleteFunc(t.all(), func(m *member) bool { return t.isDefined(m.current().Name) })
	if err := t.stopInOrder(gone, t.tree.Stop); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range gone {
		name := m.current().Name
		delete(t.members, name)
		t.tree.Forget(name)
		t.store.ForgetActor(name)
	}
	return nil
}

// start covers Start, Restart and Recover. Services bring their dependencies along.
func (t *team) start(command messages.Control, preset messages.Preset, chosen []string) ([]string, error) {
	// A run that calls bcode must not pass its own identity on.
	command.Env = command.Env.Without(messages.AgentVariable, messages.RequestVariable)
	actors := t.withDependencies(chosen)
	wishes, err := t.wishes(command, preset, actors)
	if err != nil {
		return nil, err
	}
	var members, stale []*member
	var fresh []string
	for i, actor := range actors {
		var before setup
		if m := t.member(actor); m != nil {
			before = m.current()
		}
		if isDependency := i >= len(chosen); isDependency {
			wishes[i].Action = messages.Start
		}
		action := wishes[i].Action
		after := setup{reenrol(before.Enrolment, actor, wishes[i]), command.Env, t.Config()}
		m := t.enrol(after)
		t.store.SaveEnrolments(after.Enrolment)
		members = append(members, m)

		redefined := before.config != nil && before.differs(after)
		if action == messages.Restart || redefined {
			stale = append(stale, m)
		}
		if action != messages.Start || redefined {
			fresh = append(fresh, actor)
		}
		if action == messages.Restart || t.tree.Status(actor).State != messages.Running {
			m.checkDue.Store(true)
		}
	}
	t.applied = t.loaded.Load().text
	markErr := cmp.Or(t.markUp(), t.saveProfiles(members))
	t.remember()
	if err := t.stopInOrder(stale, t.tree.Halt); err != nil {
		return nil, err
	}
	for _, actor := range fresh {
		t.tree.Forgive(actor)
	}
	for _, actor := range actors {
		t.tree.Unpause(actor)
	}
	t.startWanted(members)
	if slices.Contains(chosen, messages.Inference) {
		t.resumeLocalAgents()
	}
	return actors, markErr
}

// wish is what one command asks of one actor.
type wish struct {
	messages.Control
	// here is the repository that the command was run in, if any.
	here string
	// given comes from the command and its preset, and profile from the last start.
	given, profile messages.Settings
}

// reenrol returns an actor's enrolment after a command. One that is already wanted
// keeps its folders, unless the command names a repository or its own is gone.
func reenrol(e messages.Enrolment, actor string, w wish) messages.Enrolment {
	if afresh := e.Name == "" || (!e.Wanted && w.Action == messages.Start && w.Group == ""); afresh {
		e = messages.Enrolment{Dir: w.Dir}
	}
	if group, _ := messages.SplitName(actor); group == messages.Bridges {
		if !e.Wanted {
			e.Settings, e.RepoNamed = w.profile.Over(messages.Settings{Repo: e.Repo}), w.profile.Repo != ""
		}
		e.Settings, e.RepoNamed = w.given.Over(e.Settings), e.RepoNamed || w.given.Repo != ""
		if e.Repo == "" || (w.Action != messages.Recover && !git.Exists(e.Repo)) {
			e.Repo, e.RepoNamed = w.here, false
		}
	}
	e.Name, e.Wanted, e.Path = actor, true, w.Env.Get("PATH")
	return e
}

// wishes works out each actor's settings, and refuses a repository that is none.
func (t *team) wishes(command messages.Control, preset messages.Preset, actors []string) ([]wish, error) {
	profiles, err := t.store.Profiles()
	if err == nil && command.Settings.Repo != "" {
		command.Settings.Repo, err = git.Root(command.Settings.Repo)
	}
	here, _ := git.Root(command.Dir)
	if main := git.Main(here); here != "" && git.Exists(main) {
		here = main // a worktree may go at any time
	}
	wishes := make([]wish, len(actors))
	for i, actor := range actors {
		_, name := messages.SplitName(actor)
		last, _ := profileOf(profiles, name)
		chosen, _ := profileOf(preset.Profiles, name)
		wishes[i] = wish{command, here, command.Settings.Over(chosen.Settings), last.Settings}
		if given := &wishes[i].given; err == nil && given.Repo != command.Settings.Repo {
			given.Repo, err = git.Root(given.Repo)
		}
	}
	return wishes, err
}

// saveProfiles keeps the bridges' settings, with their repository only if it was named.
func (t *team) saveProfiles(members []*member) error {
	batch := store.Batch{}
	for _, m := range members {
		s := m.current()
		if group, name := s.split(); group == messages.Bridges {
			if !s.RepoNamed {
				s.Repo = ""
			}
			batch.PutProfile(messages.Profile{Agent: name, Settings: s.Settings})
		}
	}
	return t.store.Commit(batch)
}

func (t *team) withDependencies(chosen []string) []string {
	actors, seen := slices.Clone(chosen), map[string]bool{}
	for _, actor := range chosen {
		seen[actor] = true
	}
	for i := 0; i < len(actors); i++ {
		for _, dependency := range t.dependencies(actors[i]) {
			if !seen[dependency] {
				seen[dependency], actors = true, append(actors, dependency)
			}
		}
	}
	return actors
}

func (t *team) dependencies(actor string) (actors []string) {
	if group, name := messages.SplitName(actor); group == messages.Services {
		for _, dependency := range t.Config().Services[name].DependsOn {
			actors = append(actors, messages.ActorName(group, dependency))
		}
	} else if group == messages.Bridges && t.agent(setup{Enrolment: messages.Enrolment{Name: actor}, config: t.Config()}).UsesLocalModel() {
		actors = append(actors, messages.Inference)
	}
	return actors
}
