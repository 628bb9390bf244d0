package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"bcode/hw"
	"bcode/messages"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

var (
	systemFolders = strings.Fields("/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store /snap")
	// systemSettings are all of /etc that is shown. The rest may hold keys, as pip.conf and ssh/ do.
	systemSettings = strings.Fields(`alternatives ld.so.cache passwd group hosts nsswitch.conf localtime os-release services protocols mime.types
		java java-* maven python3.* perl php ssl/openssl.cnf crypto-policies`)
	networkSettings = strings.Fields("resolv.conf ssl/certs ssl/cert.pem ca-certificates pki/ca-trust pki/tls/certs pki/tls/cert.pem")
)

func isSystem(path string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return within(folder, path) })
}

type bubblewrap struct {
	Host
	// start is the command line as far as every job shares it.
	start    []string
	overlays bool
}

func openBubblewrap(ctx context.Context, host Host) (_ backend, overlays bool, err error) {
	spec, err := proc.Command([]string{"bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"}, "/", host.Env)
	if err != nil {
		return nil, false, messages.Fail(messages.MissingDependency, "the sandbox needs bubblewrap, and bwrap is not on PATH").
			WithHint("install it (`sudo apt install bubblewrap`), or set sandbox.kind to docker or podman")
	}
	b := bubblewrap{Host: host, start: slices.Concat(spec.Argv, settings(systemSettings))}
	for _, folder := range systemFolders {
		if target, err := os.Readlink(folder); err == nil {
			b.start = append(b.start, "--symlink", target, folder)
		} else if isDir(folder) {
			b.start = append(b.start, "--ro-bind", folder, folder)
		}
	}
	// Overlays need bubblewrap 0.11, Linux 5.11, and a file system that can hold one.
	trial, err := host.TempDir("trial")
	if err != nil {
		return nil, false, err
	}
	defer RemoveAll(trial) //nolint:errcheck // three empty folders
	under, files, work := filepath.Join(trial, "under"), filepath.Join(trial, "files"), filepath.Join(trial, "work")
	try := func(args ...string) error {
		spec.Argv, spec.Wrapper = slices.Concat(b.start, args, []string{"/bin/sh", "-c", ":"}), true
		_, err := host.Runner.Output(ctx, spec)
		return err
	}
	b.overlays = errors.Join(os.Mkdir(under, 0o700), os.Mkdir(files, 0o700), os.Mkdir(work, 0o700), try("--overlay-src", under, "--overlay", files, work, "/tmp")) == nil
	if !b.overlays {
		if err := try(); err != nil {
			return nil, false, messages.Fail(messages.MissingDependency, "bubblewrap cannot start: %v", err).WithHint("%s, or set sandbox.kind to docker or podman", whyNoNamespaces("/proc/sys"))
		}
	}
	return b, b.overlays, nil
}

// whyNoNamespaces looks for the kernel setting that is in bubblewrap's way.
func whyNoNamespaces(sysctls string) string {
	for _, setting := range []struct{ file, forbids, advice string }{
		{"kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor restricts user namespaces, as Ubuntu does since 24.04: run " +
			"`echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor`"},
		{"kernel/unprivileged_userns_clone", "0", "user namespaces are switched off: run `sudo sysctl kernel.unprivileged_userns_clone=1`"},
		{"user/max_user_namespaces", "0", "user namespaces are switched off: run `sudo sysctl user.max_user_namespaces=15000`"},
	} {
		if value, _ := os.ReadFile(filepath.Join(sysctls, setting.file)); strings.TrimSpace(string(value)) == setting.forbids {
			return setting.advice
		}
	}
	return "allow user namespaces, which a container's own limits may forbid"
}

func settings(patterns []string) (args []string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob("/etc/" + pattern) // the patterns are ours
		for _, path := range paths {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	return args
}

// arguments also returns the folders that are held in memory.
func (b bubblewrap) arguments(j job) (argv, inMemory []string) {
	argv = slices.Clone(b.start)
	if j.network {
		argv = slices.Concat(argv, []string{"--share-net"}, settings(networkSettings))
	}
	sealed := []string{"/dev", "/"}
	empty := func(path string) { argv, inMemory = append(argv, "--tmpfs", path), append(inMemory, path) }
	empty("/dev/shm")
	for _, m := range j.mounts {
		switch {
		case m.From == "":
			empty(m.To)
		case m.link != "" && !slices.ContainsFunc(j.mounts, func(outer Mount) bool { return outer.From != "" && outer.To != m.To && within(outer.To, m.To) }):
			argv = append(argv, "--symlink", m.link, m.To)
		case m.layer != "":
			argv = append(argv, "--overlay-src", m.From, "--overlay", filepath.Join(m.layer, "files"), filepath.Join(m.layer, "work"), m.To)
		case m.Writable:
			argv = append(argv, "--bind", m.From, m.To)
		case m.scratch != nil && b.overlays:
			// The overlay is only there to hold mount points that the folder lacks.
			argv, sealed = append(argv, "--overlay-src", m.From, "--tmp-overlay", m.To), append(sealed, m.To)
		case m.From == os.DevNull:
			argv = append(argv, "--dev-bind", m.From, m.To)
		default:
			argv = append(argv, "--ro-bind", m.From, m.To)
		}
		for _, name := range m.scratch {
			if b.overlays || isDir(filepath.Join(m.From, name)) {
				empty(filepath.Join(m.To, name))
			}
		}
	}
	for _, path := range sealed {
		argv = append(argv, "--remount-ro", path)
	}
	// The kernel's limit spares root. For others it holds a fork bomb until watch looks again.
	limit := fmt.Sprintf("{ ulimit -u %d || ulimit -p %[1]d; } 2>/dev/null; ", b.threadLimit())
	return slices.Concat(argv, []string{"--chdir", j.Dir, "--json-status-fd", "3", "--", "/bin/sh", "-c", limit + enter + `exec "$@"`, "sh"}, j.Argv), inMemory
}

func (b bubblewrap) run(ctx context.Context, j job) (int, error) {
	reports, reporter, err := os.Pipe()
	if err != nil {
		return 0, proc.StartFailure(err)
	}
	defer reports.Close()
	argv, inMemory := b.arguments(j)
	watching, stop := context.WithCancel(ctx)
	defer stop()
	j, said := overheard(j)
	ran := make(chan bool)
	go func() {
		ran <- readStatus(reports, func(pid int) { go b.watch(watching, fmt.Sprintf("/proc/%d/root", pid), inMemory, j.exceed) })
	}()
	status, err := b.await(ctx, proc.Spec{
		Path: argv[0], Argv: argv, Dir: "/", Env: j.Env, Stdin: j.input(), Files: []*os.File{reporter}, Wrapper: true, Grace: j.Grace,
	}, j)
	reporter.Close()
	if !<-ran && err == nil {
		return status, broke(status, said)
	}
	return status, err
}

// readStatus reads what --json-status-fd gets, where a later bubblewrap may put other objects too.
// It is false unless bubblewrap got as far as starting the command, and so reports its exit.
func readStatus(reports io.Reader, started func(pid int)) (ran bool) {
	for decoder := json.NewDecoder(reports); ; {
		var report struct {
			First int  `json:"child-pid"`
			Exit  *int `json:"exit-code"`
		}
		if decoder.Decode(&report) != nil {
			return ran
		}
		if ran = ran || report.Exit != nil; report.First != 0 {
			started(report.First)
		}
	}
}

// watch keeps the limits that would otherwise need a cgroup, which a user may not have.
func (b bubblewrap) watch(ctx context.Context, root string, inMemory []string, exceed func(error)) {
	for limit := uint64(b.Settings.Memory); wake.Sleep(ctx, lookEvery); {
		switch processes, memory := hw.Inside(root, inMemory, int(b.Settings.Processes), limit); {
		case processes > int(b.Settings.Processes):
			exceed(breach(fmt.Sprintf("it ran over %d processes (sandbox.processes)", b.Settings.Processes)))
		case memory > limit:
			exceed(breach("it took over " + humanize.IBytes(limit) + " of memory (sandbox.memory)"))
		}
	}
}
