package daemon

import (
	"encoding/json"
	"slices"

	"bcode/messages"
	"bcode/store/config"
	"bcode/store/paths"
)

// memo is what the keeper holds for the next daemon. It may hold keys, so it is never stored.
type memo struct {
	// Config is the text of the file when something was last started, so that
	// an edit in progress cannot spoil a restart.
	Config string
	Envs   []sharedEnv
}

// sharedEnv is one caller's environment and the actors that it started.
type sharedEnv struct {
	Env    messages.Env
	Actors []string
}

// FirstMemo is for a new keeper. It refuses a bad configuration.
func FirstMemo(home paths.Paths) (json.RawMessage, error) {
	text, err := config.Read(home.Config)
	if err == nil {
		_, err = config.Parse(home.Config, text)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(memo{Config: text})
}

func (t *team) memo() json.RawMessage {
	m := memo{Config: t.applied}
	envs := t.tasks.Envs()
	for _, member := range t.all() {
		if setup := member.current(); setup.Wanted {
			envs[setup.Name] = setup.env
		}
	}
	for actor, env := range envs {
		i := slices.IndexFunc(m.Envs, func(shared sharedEnv) bool { return slices.Equal(shared.Env, env) })
		if i < 0 {
			i, m.Envs = len(m.Envs), append(m.Envs, sharedEnv{Env: env})
		}
		m.Envs[i].Actors = append(m.Envs[i].Actors, actor)
	}
	if !t.restored {
		m.Envs = t.inherited
	}
	encoded, _ := json.Marshal(m) // it holds only strings
	return encoded
}

// remember sends the keeper a new memo.
func (t *team) remember() {
	_, _ = t.keeper.Write(t.memo()) // if the keeper is dead, its successor gets the memo at the handover
}

// lastMemo is taken while the tasks still have their environments.
func (t *team) lastMemo() json.RawMessage {
	t.changing.Lock()
	defer t.changing.Unlock()
	return t.memo()
}
