package config

import (
	"cmp"
	"path/filepath"
	"strings"
)

// The kinds of sandbox.
const (
	AutoSandbox = "auto"
	Bubblewrap  = "bubblewrap"
	Docker      = "docker"
	Podman      = "podman"
	NoSandbox   = "none"
)

// Sandbox is where a repository's commands run.
type Sandbox struct {
	Kind string `yaml:"kind"`
	// Image is for Docker and Podman. If it is empty, they use the one that bcode builds.
	Image     string `yaml:"image"`
	Memory    Size   `yaml:"memory"`
	Processes Count  `yaml:"processes"`
	// ReadOnly are more paths to show, and Env more variables to pass on.
	ReadOnly []string `yaml:"read_only"`
	Env      []string `yaml:"env"`
}

func defaultSandbox() Sandbox { return Sandbox{Kind: AutoSandbox, Memory: 8 << 30, Processes: 4096} }

func (s *Sandbox) validate() *fault {
	const leastMemory, leastProcesses = 16 << 20, 16
	s.Kind = cmp.Or(strings.ToLower(s.Kind), AutoSandbox)
	for _, path := range s.ReadOnly {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			return &fault{[]string{"read_only"}, "a path must start with / or ~/"}
		}
	}
	return cmp.Or(
		oneOf(s.Kind, AutoSandbox, Bubblewrap, Docker, Podman, NoSandbox).under("kind"),
		faultIf(strings.HasPrefix(s.Image, "-"), "is not the name of an image", "image"),
		faultIf(s.Memory < leastMemory, "must be 16MiB or more", "memory"),
		faultIf(s.Processes < leastProcesses, "must be 16 or more", "processes"),
	)
}
