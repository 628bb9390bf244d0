package config

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"bcode/messages"
)

const maxNameLen = 64

// fault is a wrong value at a path of keys.
type fault struct {
	path  []string
	cause string
}

func faultIf(wrong bool, cause string, path ...string) *fault {
	if !wrong {
		return nil
	}
	return &fault{path, cause}
}

func (f *fault) under(keys ...string) *fault {
	if f != nil {
		f.path = append(keys, f.path...)
	}
	return f
}

func (c *Config) validate() *fault {
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		if f := c.Agents[name].validate(name); f != nil {
			return f.under("agents", name)
		}
	}
	for _, name := range c.ServiceNames() {
		if f := c.Services[name].validate(name, c.Services); f != nil {
			return f.under("services", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Routing)) {
		if !c.HasAgent(name) {
			return &fault{[]string{"routing", name}, "there is no such agent"}
		}
	}
	return cmp.Or(
		c.findCycle(),
		faultIf(c.Supervision.MaxAttempts < 1, "must be 1 or more", "supervision", "max_attempts"),
		c.Inference.validate().under("inference"),
		c.validateTasks(),
		c.Sandbox.validate().under("sandbox"),
	)
}

func oneOf(value string, allowed ...string) *fault {
	return faultIf(value != "" && !slices.Contains(allowed, strings.ToLower(value)), "must be one of "+strings.Join(allowed, ", "))
}

func (a Agent) validate(name string) *fault {
	known := slices.Contains(KnownAgents, name)
	return cmp.Or(
		validateEntry(name, a.Command, a.Env),
		validatePaths(a.Login).under("login"),
		faultIf(name == messages.Operator || name == messages.System, "this name is taken; choose another"),
		faultIf(len(a.Command) == 0 && !known && name != messages.Local, "needs a command, since it is not one of "+strings.Join(KnownAgents, ", ")),
		faultIf(a.Model != "" && !strings.EqualFold(a.Model, messages.Local), "can only be local; for another model, put the CLI's own flag in args", "model"),
		faultIf(a.Model != "" && len(a.Command) > 0, "is only for a known CLI, not a command of your own", "model"),
		faultIf(a.Model != "" && name == "gemini", "gemini speaks only its own API, which the local server does not", "model"),
	)
}

func (s Service) validate(name string, all map[string]Service) *fault {
	for i, written := range s.DependsOn {
		s.DependsOn[i] = strings.ToLower(written)
		if _, ok := all[s.DependsOn[i]]; !ok {
			return &fault{[]string{"depends_on"}, fmt.Sprintf("there is no service %q", written)}
		}
	}
	_, port, _ := net.SplitHostPort(s.Ready.Address())
	_, portErr := strconv.ParseUint(port, 10, 16)
	return cmp.Or(
		validateEntry(name, s.Command, s.Env),
		faultIf(len(s.Command) == 0, "needs a command"),
		faultIf(s.Ready.TCP != "" && portErr != nil, "expected a port or host:port; a command goes in a list, such as [pg_isready]", "ready", "tcp"),
		faultIf(s.Ready.HTTP != "" && httpURL(s.Ready.HTTP) == nil,
			"expected a URL, such as http://localhost:3000/health", "ready", "http"),
	)
}

// httpURL returns nil for any other text.
func httpURL(text string) *url.URL {
	if address, err := url.Parse(text); err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https") {
		return address
	}
	return nil
}

func validateEntry(name string, command []string, env map[string]string) *fault {
	for variable := range env {
		if variable == "" || strings.ContainsAny(variable, "=\x00") {
			return &fault{[]string{"env", variable}, "is not a name for a variable"}
		}
	}
	if err := CheckName(name); err != nil {
		return &fault{cause: err.Error()}
	}
	return faultIf(len(command) > 0 && command[0] == "", "the program's name is empty", "command")
}

// CheckName refuses what could not be a file's name or an argument.
func CheckName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyz0123456789"
	if name == "" || len(name) > maxNameLen || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"-_.") != "" {
		return fmt.Errorf("a name has up to %d letters, digits, dots, dashes and underscores, and starts with a letter or digit", maxNameLen)
	}
	return nil
}

func (c *Config) findCycle() *fault {
	onTrail, cleared := map[string]bool{}, map[string]bool{}
	var trail []string
	var visit func(string) *fault
	visit = func(name string) *fault {
		if cleared[name] {
			return nil
		}
		trail = append(trail, name)
		if onTrail[name] {
			circle := trail[slices.Index(trail, name):]
			return &fault{[]string{"services", name, "depends_on"}, "the services wait for each other: " + strings.Join(circle, " → ")}
		}
		onTrail[name] = true
		for _, dependency := range c.Services[name].DependsOn {
			if f := visit(dependency); f != nil {
				return f
			}
		}
		cleared[name], trail = true, trail[:len(trail)-1]
		return nil
	}
	for _, name := range c.ServiceNames() {
		if f := visit(name); f != nil {
			return f
		}
	}
	return nil
}

// ServiceNames are sorted.
func (c *Config) ServiceNames() []string { return slices.Sorted(maps.Keys(c.Services)) }

// HasAgent reports whether name is among AgentNames.
func (c *Config) HasAgent(name string) bool {
	_, custom := c.Agents[name]
	return custom || name == messages.Local || slices.Contains(KnownAgents, name)
}

// AgentNames are the known CLIs, the local model and the custom agents, sorted.
func (c *Config) AgentNames() []string {
	names := slices.AppendSeq(append([]string{messages.Local}, KnownAgents...), maps.Keys(c.Agents))
	slices.Sort(names)
	return slices.Compact(names)
}

// Address is TCP as host:port. A bare port is on this machine.
func (r Ready) Address() string {
	if strings.Contains(r.TCP, ":") {
		return r.TCP
	}
	return "localhost:" + r.TCP
}
