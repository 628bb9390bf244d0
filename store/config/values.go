package config

import (
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml/ast"

	"bcode/messages"
)

// Count is a whole number that is not negative.
type Count int

func (c *Count) UnmarshalYAML(node ast.Node) error {
	n, err := strconv.ParseUint(strings.TrimSpace(node.GetToken().Value), 10, 31)
	if err != nil {
		return problemAt(node.GetToken(), "expected a whole number, 0 or more")
	}
	*c = Count(n)
	return nil
}

// Flag is yes or no.
type Flag bool

func (f *Flag) UnmarshalYAML(node ast.Node) error {
	switch messages.Fold(node.GetToken().Value) {
	case "true", "yes", "on":
		*f = true
	case "false", "no", "off":
		*f = false
	default:
		return problemAt(node.GetToken(), "expected true or false")
	}
	return nil
}

// Size is a number of bytes.
type Size uint64

func (s *Size) UnmarshalYAML(node ast.Node) error {
	bytes, err := humanize.ParseBytes(strings.TrimSpace(node.GetToken().Value))
	if err != nil {
		return problemAt(node.GetToken(), "expected a size, such as 512MiB or 8GiB")
	}
	*s = Size(bytes)
	return nil
}

// Duration is a positive length of time, spelled as messages.Duration reads it.
type Duration time.Duration

func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d *Duration) UnmarshalYAML(node ast.Node) error {
	if err := (*messages.Duration)(d).UnmarshalText([]byte(node.GetToken().Value)); err != nil {
		return problemAt(node.GetToken(), "%v", err)
	}
	if *d == 0 {
		return problemAt(node.GetToken(), "a length of time must be more than zero")
	}
	return nil
}

// UnmarshalYAML also takes the short forms: a command, a URL, or a port.
func (r *Ready) UnmarshalYAML(decode func(any) error) error {
	var address string
	switch {
	case decode(&r.Command) == nil:
	case decode(&address) != nil:
		type longForm Ready
		return decode((*longForm)(r))
	case strings.Contains(address, "://"):
		r.HTTP = address
	default:
		r.TCP = address
	}
	return nil
}
