package daemon

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"bcode/actors/kit/git"
	"bcode/messages"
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
	return t.start(command, actors)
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
	slices.Sort(actors)
	return slices.Compact(actors), nil
}

// byDefault reports whether a command that names nothing applies to an actor.
func (t *team) byDefault(command messages.Control, actor string) bool {
	m := t.member(actor)
	switch command.Action {
	case messages.Stop:
		return m != nil && m.current().Wanted
	case messages.Recover:
		return m != nil && t.tree.Status(actor).State != messages.Running
	}
	group, name := messages.SplitName(actor)
	_, configured := t.config().Agents[name]
	return group == messages.Services || configured || (m != nil && m.current().Wanted) ||
		t.agent(setup{messages.Enrolment{Name: actor}, command.Env, t.config()}).Installed()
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
func (t *team) start(command messages.Control, chosen []string) ([]string, error) {
	repo, err := git.Root(cmp.Or(command.Settings.Repo, command.Dir))
	if err != nil && command.Settings.Repo != "" {
		return nil, err
	}
	actors := t.withDependencies(chosen)
	var members, stale []*member
	var fresh []string
	for _, actor := range actors {
		var before setup
		if m := t.member(actor); m != nil {
			before = m.current()
		}
		action := command.Action
		if _, named := slices.BinarySearch(chosen, actor); !named {
			action = messages.Start
		}
		after := setup{reenrol(before.Enrolment, actor, action, command, repo), command.Env, t.config()}
		m := t.enrol(after)
		t.store.SaveEnrolments(after.Enrolment)
		members = append(members, m)

		redefined := before.config != nil && !reflect.DeepEqual(before.service(), after.service())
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
	markErr := t.markUp()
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
	return actors, markErr
}

// reenrol returns an actor's enrolment after a command. repo is the one that the
// command named or was run in, if any. A bridge or service that is already wanted
// keeps its folders, unless the command names a repository or its own is gone.
func reenrol(e messages.Enrolment, actor string, action messages.Action, command messages.Control, repo string) messages.Enrolment {
	named := command.Settings.Repo != ""
	afresh := e.Name == "" || (!e.Wanted && action == messages.Start && command.Group == "")
	if afresh {
		e = messages.Enrolment{Dir: command.Dir}
	}
	e.Name, e.Wanted, e.Path = actor, true, command.Env.Get("PATH")
	if group, _ := messages.SplitName(actor); group == messages.Bridges {
		if named || e.Repo == "" || (action != messages.Recover && !git.Exists(e.Repo)) {
			e.Repo, e.RepoNamed = repo, named
		}
		e.MaxRestarts = cmp.Or(command.Settings.MaxRestarts, e.MaxRestarts)
		e.CoolOff = cmp.Or(command.Settings.CoolOff, e.CoolOff)
	}
	return e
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
		for _, dependency := range t.config().Services[name].DependsOn {
			actors = append(actors, messages.ActorName(group, dependency))
		}
	}
	return actors
}
