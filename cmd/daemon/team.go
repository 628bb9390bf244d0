package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/keeper"
	"bcode/supervisors/mailbox"
)

// team is the bridges and services: which there are, how each was started, and
// which the user wants running.
type team struct {
	*daemon
	keeper io.Writer
	// giveUp ends the daemon, for an actor that will not stop.
	giveUp context.CancelCauseFunc
	loaded atomic.Pointer[loadedConfig]

	// changing is held across a start or a stop, which can take seconds. Reads do not take it.
	changing sync.Mutex
	closed   bool
	// applied is the configuration's text at the last start.
	applied string
	// inherited holds the last daemon's environments until they are restored.
	inherited []sharedEnv
	restored  bool

	mu      sync.Mutex
	members map[string]*member
}

type loadedConfig struct {
	text string
	*config.Config
}

func newTeam(d *daemon, keeper io.Writer, giveUp context.CancelCauseFunc) (*team, error) {
	var inherited memo
	if err := json.Unmarshal(d.link.Memo, &inherited); err != nil {
		return nil, err
	}
	t := &team{daemon: d, keeper: keeper, giveUp: giveUp, inherited: inherited.Envs, applied: inherited.Config, members: map[string]*member{}}
	if t.load(inherited.Config) != nil {
		return t, t.reload() // another build wrote the memo, and took keys that this one does not
	}
	return t, nil
}

// Config is the configuration as it was last read and found good.
func (t *team) Config() *config.Config { return t.loaded.Load().Config }

func (t *team) load(text string) error {
	if last := t.loaded.Load(); last != nil && last.text == text {
		return nil
	}
	parsed, err := config.Parse(t.home.Config, text)
	if err == nil {
		t.loaded.Store(&loadedConfig{text, parsed})
	}
	return err
}

// reload reads the configuration file again. A bad one changes nothing.
func (t *team) reload() error {
	text, err := config.Read(t.home.Config)
	if err != nil {
		return err
	}
	return t.load(text)
}

// defined lists the names that the configuration allows in a group.
func (t *team) defined(group string) []string {
	if group == messages.Bridges {
		return t.Config().AgentNames()
	}
	return t.Config().ServiceNames()
}

func (t *team) isDefined(actor string) bool {
	group, name := messages.SplitName(actor)
	if group == messages.Bridges {
		return t.Config().HasAgent(name)
	}
	_, ok := t.Config().Services[name]
	return ok || actor == messages.Inference
}

// resolve turns a name that the user typed into an actor's, or says which names there are.
func (t *team) resolve(group, typed string) (string, error) {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), group+"/")
	actor := messages.ActorName(group, name)
	if t.isDefined(actor) || t.member(actor) != nil {
		return actor, nil
	}
	// It may have been added to the file since the last `up`.
	if err := t.reload(); err != nil || t.isDefined(actor) {
		return actor, err
	}
	noun, valid := "agent", strings.Join(t.defined(group), ", ")
	if group == messages.Services {
		noun = "service"
	}
	if valid == "" {
		return "", messages.Errorf(messages.NotFound, "there is no service %q: add it under `services:` in %s", messages.Brief(typed, 80), t.home.Config)
	}
	return "", messages.Errorf(messages.NotFound, "there is no %s %q: the %[1]ss are %[3]s", noun, messages.Brief(typed, 80), valid)
}

// member returns nil for an actor that was never started.
func (t *team) member(actor string) *member {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.members[actor]
}

func (t *team) all() []*member {
	t.mu.Lock()
	defer t.mu.Unlock()
	members := make([]*member, 0, len(t.members))
	for _, name := range slices.Sorted(maps.Keys(t.members)) {
		members = append(members, t.members[name])
	}
	return members
}

func (t *team) enrol(s setup) *member {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.members[s.Name]
	if m == nil {
		m = &member{}
		if group, _ := s.split(); group == messages.Bridges {
			m.inbox = mailbox.New[messages.BridgeInbox](s.Name)
		}
		t.members[s.Name] = m
	}
	m.setup.Store(&s)
	return m
}

// Bridge is for the board.
func (t *team) Bridge(agent string) (messages.Status, messages.Settings) {
	name := messages.ActorName(messages.Bridges, agent)
	if m := t.member(name); m != nil {
		status, s := t.tree.Status(name), m.current()
		if s.Wanted && status.State == messages.Stopped {
			status.State = messages.Starting // it is about to be
		}
		return status, s.WithDefaults()
	}
	return messages.Status{Name: name}, messages.Settings{}.WithDefaults()
}

// Tell drops the letter if the mailbox is full, which it is only while the bridge
// is not running. A bridge asks the board for work when it starts.
func (t *team) Tell(agent string, letter func(messages.BridgeInbox)) {
	if m := t.member(messages.ActorName(messages.Bridges, agent)); m != nil {
		_ = m.inbox.Tell(letter)
	}
}

// restore brings back what was up. After a reboot the keeper has no environments,
// so an actor gets the daemon's own, with its stored PATH.
func (t *team) restore(enrolments []messages.Enrolment) {
	t.changing.Lock()
	defer t.changing.Unlock()
	envs := map[string]messages.Env{}
	for _, shared := range t.inherited {
		for _, actor := range shared.Actors {
			envs[actor] = shared.Env
		}
	}
	envOf := func(actor, path string) messages.Env {
		if env, ok := envs[actor]; ok {
			return env
		}
		return ownEnv().With("PATH", path)
	}
	wasUp := keeper.WasUp(t.home)
	for _, enrolment := range enrolments {
		if enrolment.Wanted && !wasUp {
			enrolment.Wanted = false
			t.store.SaveEnrolments(enrolment)
		}
		if !t.isDefined(enrolment.Name) {
			continue
		}
		t.enrol(setup{enrolment, envOf(enrolment.Name, enrolment.Path), t.Config()})
		t.tree.Declare(enrolment.Name)
	}
	if err := t.tasks.Restore(wasUp, envOf); err != nil {
		fmt.Fprintln(os.Stderr, "cannot go on with the tasks that were running; `bcode task run` does:", err)
	}
	t.inherited, t.restored = nil, true
	t.startWanted(t.all())
}

// ownEnv is that of whichever command started the daemon, less what belongs to a
// git hook or an agent's run, should it have been one.
func ownEnv() messages.Env {
	env := messages.Env(os.Environ()).Without(messages.AgentVariable, messages.RequestVariable)
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
}

func (t *team) startWanted(members []*member) {
	for _, m := range members {
		if m.current().Wanted {
			t.tree.Start(t.actor(m))
		}
	}
}

// markUp lets what is wanted come back after a crash or a reboot.
func (t *team) markUp() error {
	if err := t.store.Flush(); err != nil || keeper.WasUp(t.home) {
		return err
	}
	return os.WriteFile(t.home.UpMark(), nil, 0o600)
}

// stopInOrder stops each member once those among them that depend on it have stopped.
func (t *team) stopInOrder(members []*member, stop func(actor string) error) error {
	dependents := map[string]*sync.WaitGroup{}
	for _, m := range members {
		dependents[m.current().Name] = new(sync.WaitGroup)
	}
	// Today's configuration has no cycles, which a mix of older ones might.
	services := t.Config().Services
	needs := func(m *member) (groups []*sync.WaitGroup) {
		if group, name := m.current().split(); group == messages.Services {
			for _, dependency := range services[name].DependsOn {
				if waiting := dependents[messages.ActorName(group, dependency)]; waiting != nil {
					groups = append(groups, waiting)
				}
			}
		}
		return groups
	}
	for _, m := range members {
		for _, waiting := range needs(m) {
			waiting.Add(1)
		}
	}
	var all sync.WaitGroup
	errs := make([]error, len(members))
	for i, m := range members {
		all.Go(func() {
			name := m.current().Name
			dependents[name].Wait()
			errs[i] = stop(name)
			for _, waiting := range needs(m) {
				waiting.Done()
			}
		})
	}
	all.Wait()
	err := errors.Join(errs...)
	if err != nil {
		t.giveUp(err)
	}
	return err
}

// close stops every member for the daemon's exit. What is wanted stays wanted.
func (t *team) close() error {
	t.changing.Lock()
	defer t.changing.Unlock()
	t.closed = true
	return t.stopInOrder(t.all(), t.tree.Halt)
}
