package agents

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"bcode/actors/kit/lazy"
	"bcode/messages"
	"bcode/store/secrets"
	"bcode/supervisors/wake"
)

// folder is one in which a CLI keeps its login and settings. In a box it is a copy, so
// that a refreshed login is passed back and changed settings or hooks are not.
type folder struct {
	// variable moves it from standard, which starts at the home folder.
	variable, standard string
	logins, settings   []string
}

const (
	largestLogin = 1 << 20
	// Providers revoke a refresh token once it is used, so a new one must reach other runs soon.
	syncLoginEvery = 500 * time.Millisecond
)

var (
	networkVariables = strings.Fields("HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE")
	variableName     = lazy.Regexp(`\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b`)
)

// anyProvider gives the variables of a CLI that can use any model provider.
func anyProvider(own string) []string {
	return []string{own, "ANTHROPIC_*", "OPENAI_*", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENROUTER_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY", "DEEPSEEK_API_KEY"}
}

// login is one file, the user's own and the box's copy.
type login struct {
	own, copy string
	// last is what both held when they were last the same.
	last []byte
}

// furnish copies the CLI's login and settings into state, and returns its variables.
func (a Agent) furnish(state *os.Root, env messages.Env) (passed messages.Env, logins []*login, err error) {
	d, names := a.driver(), slices.Clone(networkVariables)
	for _, f := range d.folders {
		own := cmp.Or(env.Get(f.variable), filepath.Join(env.Get("HOME"), f.standard))
		passed = append(passed, f.variable+"="+filepath.Join(state.Name(), f.variable))
		err = cmp.Or(err, state.MkdirAll(f.variable, 0o700))
		for _, name := range slices.Concat(f.logins, f.settings) {
			content, readErr := os.ReadFile(filepath.Join(own, name))
			inside := filepath.Join(f.variable, name)
			if err = cmp.Or(err, state.RemoveAll(inside)); readErr != nil {
				continue
			}
			err = cmp.Or(err, state.MkdirAll(filepath.Dir(inside), 0o700), state.WriteFile(inside, content, 0o600))
			if slices.Contains(f.logins, name) {
				logins = append(logins, &login{filepath.Join(own, name), inside, content})
			} else {
				// Settings may name the variable that holds their provider's key.
				names = append(names, variableName().FindAllString(string(content), -1)...)
			}
		}
	}
	if d.keyIn != nil {
		env = append(d.keyIn(env), env...)
	}
	for _, entry := range slices.Backward(secrets.Withheld(env)) {
		name, _, _ := strings.Cut(entry, "=")
		_, configured := a.Config.Env[name]
		isOwn := slices.ContainsFunc(d.variables, func(pattern string) bool { matched, _ := filepath.Match(pattern, name); return matched })
		if (configured || isOwn || slices.Contains(names, name)) && passed.Get(name) == "" {
			passed = append(passed, entry)
		}
	}
	return passed, logins, err
}

// sync passes a changed login whichever way it has changed. The box's copy may be anything by now.
func (l *login) sync(state *os.Root) {
	var copied []byte
	if info, err := state.Lstat(l.copy); err == nil && info.Mode().IsRegular() {
		if file, err := state.OpenFile(l.copy, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			copied, _ = io.ReadAll(io.LimitReader(file, largestLogin))
			file.Close()
		}
	}
	own, err := os.ReadFile(l.own)
	target, linkErr := filepath.EvalSymlinks(l.own)
	switch {
	case err != nil || linkErr != nil:
	case !bytes.Equal(own, l.last):
		if state.RemoveAll(l.copy) == nil && state.WriteFile(l.copy, own, 0o600) == nil {
			l.last = own
		}
	case !bytes.Equal(copied, l.last) && json.Valid(copied) && renameio.WriteFile(target, copied, 0o600) == nil:
		l.last = copied
	}
}

// keepInSync passes changed logins on until ctx ends. It then takes the user's files out of the box.
func (d driver) keepInSync(ctx context.Context, state *os.Root, logins []*login) {
	for more := true; more; {
		more = wake.Sleep(ctx, syncLoginEvery)
		for _, l := range logins {
			l.sync(state)
		}
	}
	for _, f := range d.folders {
		for _, name := range slices.Concat(f.logins, f.settings) {
			_ = state.Remove(filepath.Join(f.variable, name)) // it may not be there
		}
	}
}
