// Package rig runs the built binary as a user would, in a scratch home with an
// empty environment and a PATH of its own. The tests and benchmarks share it.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/paths"
	"bcode/supervisors/keeper"
)

// basics are linked into the rig's PATH where the machine has them.
var basics = strings.Fields("sh bash env git cat sleep head tail tr wc date touch mkdir rm mv ls grep sed cut setsid uname dirname basename readlink true test")

// Rig is one scratch user. Its fields may be changed between commands.
type Rig struct {
	Bcode string
	// Root holds everything else. UserHome is HOME, and Home is BCODE_HOME.
	Root, UserHome, Home, Repo, Bin string
	// Env is added to the rig's own variables.
	Env []string
	// User, if set, is whom root runs the commands as.
	User *syscall.Credential
}

// New makes a rig in root, with a repository that has one commit.
func New(bcode, root string) (*Rig, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	r := &Rig{
		Bcode: bcode, Root: root, UserHome: filepath.Join(root, "user"), Home: filepath.Join(root, "bcode"),
		Repo: filepath.Join(root, "repo"), Bin: filepath.Join(root, "bin"),
	}
	if err := cmp.Or(os.Mkdir(r.UserHome, 0o700), os.Mkdir(r.Bin, 0o700)); err != nil {
		return nil, err
	}
	for _, name := range basics {
		if path, err := exec.LookPath(name); err == nil {
			if err := r.Link(path); err != nil {
				return nil, err
			}
		}
	}
	return r, r.MakeRepo(r.Repo)
}

// Link puts a program on the rig's PATH.
func (r *Rig) Link(program string) error {
	return os.Symlink(program, filepath.Join(r.Bin, filepath.Base(program)))
}

// Write makes an executable file and its folders. A relative path starts at Root.
func (r *Rig) Write(path, content string) error {
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Root, path)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700))
}

// Configure replaces config.yaml.
func (r *Rig) Configure(yaml string) error {
	return r.Write(filepath.Join(r.Home, "config.yaml"), yaml)
}

// MakeRepo makes a repository with a README in one commit.
func (r *Rig) MakeRepo(dir string) error {
	if err := r.Write(filepath.Join(dir, "README.md"), "A scratch repository.\n"); err != nil {
		return err
	}
	cmd := r.Program("sh", "-c", "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm first")
	cmd.Dir = dir
	return Run(cmd).Err()
}

// Program prepares a program on the rig's PATH, or at an absolute path, to run in Repo.
func (r *Rig) Program(name string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.Bin, name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.SysProcAttr = r.Repo, &syscall.SysProcAttr{Credential: r.User}
	cmd.Env = append([]string{"HOME=" + r.UserHome, "BCODE_HOME=" + r.Home, "PATH=" + r.Bin, "RIG=" + r.Root}, r.Env...)
	return cmd
}

// Command prepares a bcode command.
func (r *Rig) Command(args ...string) *exec.Cmd { return r.Program(r.Bcode, args...) }

// Run runs a bcode command.
func (r *Rig) Run(args ...string) Result { return Run(r.Command(args...)) }

// Ps returns the tree by name.
func (r *Rig) Ps() (map[string]messages.Status, error) {
	rows, err := JSON[[]messages.Status](r.Run("ps", "--json"))
	tree := map[string]messages.Status{}
	for _, row := range rows {
		tree[row.Name] = row
	}
	return tree, err
}

// Client speaks to the daemon, for what no command can send.
func (r *Rig) Client() *client.Client {
	return client.New(func(ctx context.Context) (net.Conn, error) { return keeper.Dial(ctx, paths.Under(r.Home)) }, func(string) {})
}

// Result is how a command ended. Status is -1 if it could not run.
type Result struct {
	Args           []string
	Stdout, Stderr string
	Status         int
}

// Run runs a prepared command.
func Run(cmd *exec.Cmd) Result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		stderr.WriteString(err.Error())
	}
	return Result{cmd.Args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r Result) String() string {
	return fmt.Sprintf("%.200q: exit %d\nstdout: %.4000s\nstderr: %.4000s", r.Args[1:], r.Status, r.Stdout, r.Stderr)
}

// Err is nil if the command exited 0.
func (r Result) Err() error {
	if r.Status != 0 {
		return errors.New(r.String())
	}
	return nil
}

// JSON decodes the output of a command that exited 0.
func JSON[T any](r Result) (value T, err error) {
	if err = r.Err(); err == nil {
		err = json.Unmarshal([]byte(r.Stdout), &value)
	}
	return value, err
}
