package daemon

import (
	"cmp"
	"os"
	"reflect"
	"sync/atomic"

	"bcode/actors/bridge"
	"bcode/actors/kit/agents"
	"bcode/actors/service"
	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/policy"
)

// member is a bridge, a service or the local model, that the user has started at some time.
type member struct {
	setup atomic.Pointer[setup]
	// checkDue is set by a command that starts a bridge, and not by a restart.
	checkDue atomic.Bool
	// inbox is only for a bridge.
	inbox *mailbox.Mailbox[messages.BridgeInbox]
}

// setup is never changed, only replaced. An actor reads it when it starts a process.
type setup struct {
	messages.Enrolment
	env    messages.Env
	config *config.Config
}

func (m *member) current() setup { return *m.setup.Load() }

func (s setup) split() (group, name string) { return messages.SplitName(s.Name) }

func (s setup) service() config.Service {
	if group, name := s.split(); group == messages.Services {
		return s.config.Services[name]
	}
	return config.Service{}
}

// differs reports whether the actor must restart to take up newer settings.
func (s setup) differs(newer setup) bool {
	if s.Name == messages.Inference {
		return !reflect.DeepEqual(s.config.Inference, newer.config.Inference)
	}
	return !reflect.DeepEqual(s.service(), newer.service())
}

// rules take a limit from the command line first, then the entry, then the general settings.
func (s setup) rules() policy.Rules {
	rules := policy.Rules{Supervision: s.config.Supervision}
	entryLimit := s.service().MaxRestarts
	if group, name := s.split(); group == messages.Bridges {
		entryLimit = s.config.Agents[name].MaxRestarts
	}
	rules.MaxRestarts = *cmp.Or((*config.Count)(s.MaxRestarts), entryLimit, &rules.MaxRestarts)
	rules.CoolOff = cmp.Or(config.Duration(s.CoolOff), rules.CoolOff)
	return rules
}

func (d *daemon) agent(s setup) agents.Agent {
	_, name := s.split()
	return agents.Agent{
		Name: name, Config: s.config.Agents[name], Env: s.env, Dir: s.Dir,
		Grace: s.config.Supervision.StopTimeout.Std(), Runner: d.runner, Home: d.home, Models: models{d}, Sandbox: s.config.Sandbox,
	}
}

func (d *daemon) actor(m *member) supervisors.Actor {
	actor := supervisors.Actor{Name: m.current().Name, Rules: func() policy.Rules { return m.current().rules() }}
	if actor.Name == messages.Inference {
		actor.Run = d.inference.Run
		return actor
	}
	if m.inbox == nil {
		actor.Run = (&service.Service{Runner: d.runner, Setup: func() service.Setup {
			s := m.current()
			rules := s.rules()
			return service.Setup{Config: s.service(), Env: s.env, Dir: s.Dir, Grace: rules.StopTimeout.Std(), StableAfter: rules.CoolOff.Std()}
		}}).Run
		return actor
	}
	actor.Run = (&bridge.Bridge{Inbox: m.inbox, Board: d.boardInbox, Setup: func() bridge.Setup {
		s := m.current()
		setup := bridge.Setup{Agent: d.agent(s), Repo: s.Repo}
		if self, err := os.Executable(); d.hasAgentSocket && err == nil && exists(self) {
			setup.Team = []string{self, "mcp", "--socket", d.home.AgentSocket()}
		}
		if m.checkDue.Load() {
			setup.Checked = func() { m.checkDue.Store(false) }
		}
		return setup
	}}).Run
	return actor
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
