package messages

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Duration reads "30s", "5m" or "7d", and takes a bare number as seconds.
type Duration time.Duration

func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.Std().String() }

func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d *Duration) UnmarshalText(text []byte) error {
	spelled := strings.ToLower(strings.TrimSpace(string(text)))
	if _, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled += "s"
	}
	if days, err := strconv.ParseFloat(strings.TrimSuffix(spelled, "d"), 64); err == nil {
		spelled = strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
	}
	parsed, err := time.ParseDuration(spelled)
	if err != nil || parsed < 0 {
		return fmt.Errorf("cannot read %q as a length of time: write it like 500ms, 30s, 5m or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}

// Env is a process environment: NAME=value entries.
type Env []string

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Without returns a copy that lacks the named variables. It is never nil, which
// os/exec would take as "inherit".
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(append(Env{}, e...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// With returns a copy with one variable set.
func (e Env) With(name, value string) Env { return append(e.Without(name), name+"="+value) }

// WithAll returns a copy with several variables set.
func (e Env) WithAll(variables map[string]string) Env {
	names := slices.Sorted(maps.Keys(variables))
	merged := e.Without(names...)
	for _, name := range names {
		merged = append(merged, name+"="+variables[name])
	}
	return merged
}

// MarshalText uses base64 because a variable need not be valid UTF-8, as JSON must.
func (e Env) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(strings.Join(e, "\x00"))), nil
}

func (e *Env) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	*e = strings.FieldsFunc(string(raw), func(r rune) bool { return r == 0 })
	return err
}
