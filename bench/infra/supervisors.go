package infra

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"bcode/bench/rig"
	"bcode/messages"
)

// supervisor is how one of the programs under test is driven.
type supervisor struct {
	name string
	// configure writes the settings for n children that each run the script child.
	configure func(r *rig.Rig, child string, n int) error
	// start returns what ends the supervisor and its children.
	start  func(r *rig.Rig) (stop func() error, err error)
	status func(r *rig.Rig) *exec.Cmd
	// root is the pid at the top of the supervisor's own processes.
	root func(r *rig.Rig) (int, error)
}

func supervisors(tools string) ([]supervisor, error) {
	programs := map[string]string{}
	for _, name := range []string{"supervisord", "supervisorctl", "runsvdir", "runsv", "sv"} {
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, errors.New("cannot find supervisord and runit: install Debian's packages supervisor and runit")
		}
		programs[name] = path
	}
	return []supervisor{bcode(), pm2(filepath.Join(tools, "bin")), supervisord(programs), runit(programs)}, nil
}

// each repeats format, in which %[1]d is a child's number and %[2]s its script.
func each(n int, format, child string) []string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i, child)
	}
	return entries
}

func pidIn(r *rig.Rig, file string) (int, error) {
	text, err := os.ReadFile(filepath.Join(r.Root, file))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

func bcode() supervisor {
	return supervisor{
		name: "bcode",
		configure: func(r *rig.Rig, child string, n int) error {
			// Like runit and pm2, it is to restart at once a child that lived for a second.
			return r.Configure("supervision: {cool_off: 1s}\nservices:\n" + strings.Join(each(n, "  c%d: {command: [%q]}\n", child), ""))
		},
		start: func(r *rig.Rig) (func() error, error) {
			return func() error { return r.Run("down").Err() }, r.Run("up").Err()
		},
		status: func(r *rig.Rig) *exec.Cmd { return r.Command("ps") },
		root: func(r *rig.Rig) (int, error) {
			tree, err := r.Ps()
			return tree[messages.Keeper].PID, err
		},
	}
}

func pm2(bin string) supervisor {
	command := func(r *rig.Rig, args ...string) *exec.Cmd {
		cmd := r.Program(filepath.Join(bin, "pm2"), args...)
		cmd.Env = append(cmd.Env, "PM2_DISABLE_VERSION_CHECK=true", "PM2_DISCRETE_MODE=true")
		return cmd
	}
	return supervisor{
		name: "pm2",
		configure: func(r *rig.Rig, child string, n int) error {
			apps := strings.Join(each(n, `{"name":"c%d","script":%q,"interpreter":"none","treekill":false}`, child), ",")
			return cmp.Or(r.Link(filepath.Join(bin, "node")), r.Write("repo/apps.json", `{"apps":[`+apps+`]}`))
		},
		start: func(r *rig.Rig) (func() error, error) {
			return func() error { return rig.Run(command(r, "kill")).Err() }, rig.Run(command(r, "start", "apps.json")).Err()
		},
		status: func(r *rig.Rig) *exec.Cmd { return command(r, "list") },
		root:   func(r *rig.Rig) (int, error) { return pidIn(r, "user/.pm2/pm2.pid") },
	}
}

// inForeground starts a supervisor that stays a child of this process, and stops it with sig.
func inForeground(r *rig.Rig, cmd *exec.Cmd, sig syscall.Signal) (func() error, error) {
	if err := cmd.Start(); err != nil {
		return func() error { return nil }, err
	}
	stop := func() error {
		err := cmd.Process.Signal(sig)
		_ = cmd.Wait() // runsvdir exits 111 when it is told to stop
		return err
	}
	return stop, r.Write("pid", strconv.Itoa(cmd.Process.Pid))
}

func supervisord(programs map[string]string) supervisor {
	return supervisor{
		name: "supervisord",
		configure: func(r *rig.Rig, child string, n int) error {
			return r.Write("repo/supervisord.conf", fmt.Sprintf(`[supervisord]
nodaemon=true
minfds=4096
childlogdir=%[1]s
[unix_http_server]
file=%[1]s/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[supervisorctl]
serverurl=unix://%[1]s/socket
`, r.Root)+strings.Join(each(n, "[program:c%d]\ncommand=%s\nstartsecs=0\nautorestart=true\n", child), ""))
		},
		start: func(r *rig.Rig) (func() error, error) {
			return inForeground(r, r.Program(programs["supervisord"], "-c", "supervisord.conf"), syscall.SIGTERM)
		},
		status: func(r *rig.Rig) *exec.Cmd {
			return r.Program(programs["supervisorctl"], "-c", "supervisord.conf", "status")
		},
		root: func(r *rig.Rig) (int, error) { return pidIn(r, "pid") },
	}
}

func runit(programs map[string]string) supervisor {
	return supervisor{
		name: "runit",
		configure: func(r *rig.Rig, child string, n int) error {
			for i := range n {
				dir := filepath.Join(r.Root, "sv", fmt.Sprint("c", i))
				if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Symlink(child, filepath.Join(dir, "run"))); err != nil {
					return err
				}
			}
			return r.Link(programs["runsv"])
		},
		start: func(r *rig.Rig) (func() error, error) {
			return inForeground(r, r.Program(programs["runsvdir"], filepath.Join(r.Root, "sv")), syscall.SIGHUP)
		},
		status: func(r *rig.Rig) *exec.Cmd {
			services, _ := filepath.Glob(filepath.Join(r.Root, "sv", "*"))
			return r.Program(programs["sv"], append([]string{"status"}, services...)...)
		},
		root: func(r *rig.Rig) (int, error) { return pidIn(r, "pid") },
	}
}
