package config

import (
	"cmp"
	"path/filepath"
	"slices"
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

func validatePaths(paths []string) *fault {
	return faultIf(slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") }), "a path must start with / or ~/")
}

func (s *Sandbox) validate() *fault {
	const leastMemory, leastProcesses = 16 << 20, 16
	s.Kind = cmp.Or(strings.ToLower(s.Kind), AutoSandbox)
	return cmp.Or(
		validatePaths(s.ReadOnly).under("read_only"),
		oneOf(s.Kind, AutoSandbox, Bubblewrap, Docker, Podman, NoSandbox).under("kind"),
		faultIf(strings.HasPrefix(s.Image, "-"), "is not the name of an image", "image"),
		faultIf(s.Memory < leastMemory, "must be 16MiB or more", "memory"),
		faultIf(s.Processes < leastProcesses, "must be 16 or more", "processes"),
	)
}
