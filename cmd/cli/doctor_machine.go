package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"bcode/actors/kit/agents"
	"bcode/actors/kit/git"
	"bcode/actors/kit/llama"
	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
	"bcode/ui/render"
)

func addToPath(dir string) string {
	return fmt.Sprintf("add `export PATH=%s:\"$PATH\"` to your shell's profile", shellQuote(dir))
}

// installHint names the package manager that this machine has.
func installHint(name string) string {
	for _, manager := range []string{"sudo apt install", "sudo dnf install", "sudo pacman -S", "sudo zypper install", "sudo apk add", "brew install"} {
		if _, err := exec.LookPath(strings.Fields(strings.TrimPrefix(manager, "sudo "))[0]); err == nil {
			return fmt.Sprintf("run `%s %s`", manager, name)
		}
	}
	return "install " + name + " with your package manager"
}

// program matters because the hints, and agents that call bcode, use the one on PATH.
func (e examination) program() []messages.Finding {
	self, err := os.Executable()
	own, _ := os.Stat(self)
	found, _ := exec.LookPath("bcode")
	if first, _ := os.Stat(found); found == "" {
		err = fmt.Errorf("%s is not on PATH", self)
	} else if !os.SameFile(own, first) {
		err = fmt.Errorf("this is %s, but PATH leads to %s", self, found)
	}
	return []messages.Finding{wanted("bcode", messages.Version+", "+self, err, addToPath(filepath.Dir(self)))}
}

// checkWrappers says nothing to someone who has installed none.
func checkWrappers(dir string) []messages.Finding {
	sample := filepath.Join(dir, wrapperPrefix+teamWrappers[0])
	if _, err := os.Lstat(sample); err != nil {
		return nil
	}
	_, err := os.Stat(sample)
	if err == nil && !onPath(dir) {
		return []messages.Finding{wanted("wrappers", "", errors.New(dir+" is not on PATH"), addToPath(dir))}
	}
	return []messages.Finding{wanted("wrappers", dir, err, "run `bcode init --install-wrappers --force`")}
}

func (e examination) autostart() []messages.Finding {
	entry, program, err := loginEntry()
	if err != nil || !entry.Enabled() {
		return []messages.Finding{wanted("autostart", "off; `bcode autostart enable` brings the tree back after a reboot", nil, "")}
	}
	hint, err := checkEntry(entry, program)
	return []messages.Finding{wanted("autostart", entry.File, err, hint)}
}

func (e examination) files() []messages.Finding {
	findings := []messages.Finding{
		needed("configuration", e.home.Config, e.settingsErr, "mend that with `${EDITOR:-vi} "+shellQuote(e.home.Config)+"`"),
		checkFolder("state", e.home.State, e.home.Prepare()),
	}
	if exists(e.home.Data) {
		findings = append(findings, checkFolder("data", e.home.Data, nil))
	}
	return findings
}

// checkFolder looks one level in, where a run under sudo leaves files that their user cannot write.
func checkFolder(name, dir string, err error) messages.Finding {
	entries, _ := os.ReadDir(dir) // if that fails, so does the check of dir itself
	paths := []string{dir}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	for _, path := range paths {
		if errors.Is(unix.Access(path, unix.R_OK|unix.W_OK), unix.EACCES) {
			return needed(name, "", errors.New("cannot write to "+path), fmt.Sprintf("run `sudo chown -R \"$USER\" %s && chmod -R u+rwX %[1]s`", shellQuote(dir)))
		}
	}
	if err != nil {
		return needed(name, "", err, "choose a folder that you can write to, with `export BCODE_HOME=DIR`")
	}
	return needed(name, dir, store.CheckSpace(dir, 0), "see what takes the space with `du -sh "+shellQuote(dir)+"/*`")
}

func (e examination) hardware() []messages.Finding {
	machine := llama.Host{Runner: e.runner, Env: os.Environ(), Home: e.home}.Probe(e.ctx)
	detail := fmt.Sprintf("%d cores, %s of RAM, %s of disk free", machine.Cores, render.Bytes(machine.RAMTotal), render.Bytes(machine.DiskFree))
	for _, gpu := range machine.GPUs {
		detail += ", " + gpu.Name
	}
	var err error
	if len(machine.Problems) > 0 {
		err = errors.New(strings.Join(machine.Problems, "; "))
	}
	return []messages.Finding{wanted("hardware", detail, err, "run `bcode hw` to see what a local model is left with")}
}

func (e examination) git() []messages.Finding {
	version, err := git.Git{Runner: e.runner, Env: os.Environ()}.Line(e.ctx, "/", "--version") // an old one is refused
	if err != nil {
		return []messages.Finding{needed("git", "", errors.New(err.Error()), installHint("git"))}
	}
	if _, err = e.usersGit(workDir(), "var", "GIT_COMMITTER_IDENT"); err != nil {
		err = errors.New("git does not know who you are, so `task apply --commit` cannot commit")
	}
	return append([]messages.Finding{wanted("git", version, err, "run `git config --global user.name NAME && git config --global user.email ADDRESS`")}, e.repository()...)
}

// repository says nothing outside one.
func (e examination) repository() []messages.Finding {
	root, err := git.Root(workDir())
	if err != nil {
		return nil
	}
	if _, err := e.usersGit(root, "rev-parse", "--git-dir"); err != nil {
		return []messages.Finding{wanted("repository", "", errors.New("git cannot read "+root), "run `git status`, which says why")}
	}
	if _, err := e.usersGit(root, "rev-parse", "--verify", "--quiet", "HEAD"); err != nil {
		return []messages.Finding{wanted("repository", "", errors.New(root+" has no commit for a task to start from"), "run `bcode git-init`")}
	}
	stages, _ := e.usersGit(root, "cat-file", "blob", "HEAD:"+config.VerificationFile) // there need be none
	_, err = config.ParseVerification(stages)
	return []messages.Finding{wanted("repository", root, err, "mend that with `${EDITOR:-vi} "+shellQuote(filepath.Join(root, config.VerificationFile))+"`, and commit it")}
}

func (e examination) containment() (findings []messages.Finding) {
	if runtime.GOOS == "linux" {
		hint := "run `bcode sandbox status`, which says what is in its way"
		if _, err := findProgram([]string{"bwrap"}); err != nil {
			hint = installHint("bubblewrap")
		}
		_, err := agents.Bubblewrap(e.ctx, e.runner, os.Environ(), false)
		if err != nil {
			err = errors.New(err.Error() + "; without it some agents answer from a throw-away copy of the checkout")
		}
		findings = append(findings, wanted("bubblewrap", "agents see the checkout read-only", err, hint))
	}
	if e.settingsErr == nil {
		kind, err := checkSandbox(e.session)
		findings = append(findings, wanted("sandbox", kind, err, "run `bcode setup --only sandbox`"))
	}
	return findings
}
