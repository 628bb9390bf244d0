package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bcode/actors/kit/leaks"
	"bcode/messages"
	"bcode/store/config"
	"bcode/store/secrets"
	"bcode/supervisors/proc"
)

var (
	// toolchains are the programs whose whole installation is shown, not just their folder on PATH.
	toolchains = strings.Fields("go node npm pnpm yarn bun deno python3 python pytest cargo rustc java mvn gradle cc gcc clang as ld make cmake meson ruby php git")
	// toolVariables say where toolchains are and which version is meant.
	toolVariables = strings.Fields(`PATH GOROOT GOFLAGS CGO_ENABLED CC CXX RUSTUP_TOOLCHAIN JAVA_HOME PYENV_ROOT PYENV_VERSION RBENV_ROOT RBENV_VERSION
		VIRTUAL_ENV CONDA_PREFIX NVM_DIR NODE_PATH VOLTA_HOME ASDF_DIR ASDF_DATA_DIR GEM_HOME GEM_PATH`)
	// offline makes a tool fail at once, and in plain text, where it would wait for the network or a person.
	offline = messages.Env{
		"CI=true", "NO_COLOR=1", "TERM=dumb", "GOPROXY=off", "GONOSUMDB=*", "CARGO_NET_OFFLINE=true", "npm_config_offline=true",
		"npm_config_update_notifier=false", "PIP_NO_INDEX=1", "PYTHONDONTWRITEBYTECODE=1", "GIT_OPTIONAL_LOCKS=0",
	}
)

// lend returns the user's toolchains and package caches, and the variables that lead to them.
func (s *Sandbox) lend() (mounts []Mount, env messages.Env) {
	home := s.userHome()
	inHome := func(variable, standard string) string {
		return cmp.Or(s.Env.Get(variable), filepath.Join(home, standard))
	}
	cargo, rustup, gradle := inHome("CARGO_HOME", ".cargo"), inHome("RUSTUP_HOME", ".rustup"), inHome("GRADLE_USER_HOME", ".gradle")
	goPath, _, _ := strings.Cut(cmp.Or(s.goSetting("GOPATH"), filepath.Join(home, "go")), ":")
	modules, maven := cmp.Or(s.goSetting("GOMODCACHE"), filepath.Join(goPath, "pkg/mod")), filepath.Join(home, ".m2/repository")

	env = append(slices.Clone(offline), "HOME="+home, "LANG=C.UTF-8", "GOMODCACHE="+modules, "CARGO_HOME="+cargo,
		"MAVEN_OPTS=-Duser.home="+home, "GRADLE_RO_DEP_CACHE="+filepath.Join(gradle, "caches"))
	shown := []string{modules, maven, filepath.Join(cargo, "registry"), filepath.Join(cargo, "git"), filepath.Join(gradle, "caches/modules-2")}
	passed := slices.Concat([]string{"TZ"}, s.Settings.Env)
	// A container has its image's toolchains, since the host's may be for another system.
	if s.Kind == config.Bubblewrap || s.Kind == config.NoSandbox {
		passed, env = append(passed, toolVariables...), append(env, "RUSTUP_HOME="+rustup)
		shown = slices.Concat(shown, filepath.SplitList(s.Env.Get("PATH")), []string{rustup, filepath.Join(home, ".tool-versions"), filepath.Join(home, ".local/lib")})
		// The links in ~/.local/bin lead to these.
		for _, folder := range strings.Fields("pipx/venvs share/pipx/venvs share/uv/tools share/uv/python share/mise/installs") {
			shown = append(shown, filepath.Join(home, ".local", folder))
		}
		for _, variable := range toolVariables[1:] {
			shown = append(shown, s.Env.Get(variable))
		}
		mounts = s.installations(toolchains)
	}
	for _, variable := range passed {
		if value := secrets.Withheld(s.Env).Get(variable); value != "" {
			env = env.With(variable, value)
		}
	}
	for _, path := range s.Settings.ReadOnly {
		shown = append(shown, proc.ExpandHome(path, s.Env))
	}
	for _, path := range shown {
		if path = filepath.Clean(path); filepath.IsAbs(path) && s.mayShow(path) {
			mounts = append(mounts, Mount{From: path, To: path})
		}
	}
	if s.Kind == config.Bubblewrap {
		mounts = outermost(mounts)
	}
	return mounts, env
}

// userHome is also the path of the empty home folder inside.
func (s *Sandbox) userHome() string {
	if home := filepath.Clean(s.Env.Get("HOME")); filepath.IsAbs(home) && home != "/" {
		return home
	}
	return "/home/sandbox"
}

// goSetting also looks where `go env -w` writes.
func (s *Sandbox) goSetting(name string) string {
	written, _ := os.ReadFile(filepath.Join(cmp.Or(s.Env.Get("XDG_CONFIG_HOME"), filepath.Join(s.userHome(), ".config")), "go/env"))
	return cmp.Or(s.Env.Get(name), messages.Env(strings.Split(string(written), "\n")).Get(name))
}

// ownFolders are bcode's.
func (s *Sandbox) ownFolders() []string {
	return slices.Compact([]string{s.Home.State, s.Home.Data, filepath.Dir(s.Home.Config)})
}

// mayShow is true of a path that exists and holds no folder where credentials are kept.
func (s *Sandbox) mayShow(path string) bool {
	home := s.userHome()
	private := append(s.ownFolders(), home, "/tmp", "/var/tmp", "/etc", "/run",
		filepath.Join(home, ".local/share"), filepath.Join(home, ".gem"), cmp.Or(s.Env.Get("CARGO_HOME"), filepath.Join(home, ".cargo")))
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && !slices.ContainsFunc(private, func(folder string) bool { return within(path, folder) || within(resolved, folder) })
}

// installations finds what each program needs to run, along every link that leads to it.
func (s *Sandbox) installations(programs []string) (mounts []Mount) {
	var paths []string
	follow := func(path string) {
		if filepath.IsAbs(path) && exists(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, program := range programs {
		if spec, err := proc.Command([]string{program}, "/", s.Env); err == nil {
			program = spec.Path
		}
		follow(program) // perhaps a script that an interpreter is to read
	}
	for i := 0; i < len(paths); i++ {
		path := paths[i]
		if top := s.installation(path); top != "" && !isSystem(top) && !within("/etc", top) {
			mount := Mount{From: top, To: top}
			if _, err := os.Readlink(path); err == nil && top == path {
				mount.link, _ = filepath.EvalSymlinks(path) // it exists
			}
			mounts = append(mounts, mount)
			if exists(filepath.Join(top, "pyvenv.cfg")) {
				follow(filepath.Join(top, "bin/python"))
			}
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			follow(filepath.Join(folder, filepath.Base(path)))
		}
		// Inside, no folder is a link, so a relative link also leads from where it seems to be.
		if target, err := os.Readlink(path); err == nil && filepath.IsAbs(target) {
			follow(target)
		} else if err == nil {
			follow(filepath.Join(filepath.Dir(path), target))
		}
	}
	return mounts
}

// installation is the widest folder around a program that belongs to it and holds nothing private.
func (s *Sandbox) installation(program string) string {
	folder := filepath.Dir(program)
	candidates := []string{program}
	if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
		candidates = []string{before + "/node_modules", program}
	} else if top := filepath.Dir(folder); slices.Contains([]string{"bin", "shims"}, filepath.Base(folder)) {
		candidates = []string{folder, program}
		// Without one of these, it is a folder of the user's that happens to have a bin.
		marks := []string{"lib", "libexec", "pkg", "share", "versions", "installs", "tools"}
		if slices.ContainsFunc(marks, func(name string) bool { return isDir(filepath.Join(top, name)) }) && !holdsSecret(top) {
			candidates = append([]string{top}, candidates...)
		}
	}
	if i := slices.IndexFunc(candidates, s.mayShow); i >= 0 {
		return candidates[i]
	}
	return ""
}

func holdsSecret(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return leaks.IsSecretPath(entry.Name()) || leaks.IsSecretPath(entry.Name()+"/file")
	})
}

// outermost drops the mounts that another, or the system's folders, already show.
func outermost(mounts []Mount) (kept []Mount) {
	slices.SortFunc(mounts, func(a, b Mount) int { return strings.Compare(a.To, b.To) })
	for _, m := range mounts {
		if !isSystem(m.To) && !slices.ContainsFunc(kept, func(outer Mount) bool { return within(outer.To, m.To) }) {
			kept = append(kept, m)
		}
	}
	return kept
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
