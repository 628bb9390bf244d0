package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors/proc"
)

//go:embed Containerfile
var containerfile string

const (
	// engineFailed is the status with which Docker and Podman report their own errors.
	engineFailed = 125
	engineGrace  = 5 * time.Second
	// tether ends the container when its input closes, as it does when bcode dies:
	// an engine does not end a container with its client.
	tether = `exec 3<&0; { read -r _ <&3; kill -9 -1; } >/dev/null 2>&1 & ` + enter + `"$@" <` + ownFolder + `/input 3<&-; exit $?`
)

// Image is named for its content, so that an outdated one is not found.
func (h Host) Image() string {
	return cmp.Or(h.Settings.Image, fmt.Sprintf("localhost/bcode-sandbox:%.6x", sha256.Sum256([]byte(containerfile))))
}

// UsesImage is true for Docker and Podman.
func (h Host) UsesImage() bool { return h.Kind() == config.Docker || h.Kind() == config.Podman }

func (h Host) engine(args ...string) (proc.Spec, error) {
	spec, err := proc.Command(append([]string{h.Kind()}, args...), "/", h.Env)
	if err != nil {
		return spec, messages.Fail(messages.MissingDependency, "the sandbox needs %s, which is not on PATH", h.Kind()).WithHint("install it, or choose another sandbox.kind")
	}
	return spec, nil
}

func (h Host) askEngine(ctx context.Context, args ...string) error {
	spec, err := h.engine(args...)
	if err == nil {
		_, err = h.Runner.Output(ctx, spec)
	}
	return err
}

// Build makes the image. from, if set, replaces the Debian image that it starts from.
func (h Host) Build(ctx context.Context, from string, log io.Writer) error {
	dir, err := h.TempDir("build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	args := []string{"build", "--tag", h.Image(), "--file", filepath.Join(dir, "Containerfile")}
	if from != "" {
		args = append(args, "--build-arg", "BASE="+from)
	}
	spec, err := h.engine(append(args, dir)...)
	if err = cmp.Or(err, os.WriteFile(filepath.Join(dir, "Containerfile"), []byte(containerfile), 0o600)); err != nil {
		return err
	}
	spec.Stdout, spec.Stderr, spec.Grace = log, log, engineGrace
	if err := h.Runner.Run(ctx, spec); err != nil {
		return fmt.Errorf("cannot build the image: %s: %w", h.Kind(), err)
	}
	return nil
}

type containers struct{ Host }

func (c containers) label() string {
	return fmt.Sprintf("bcode.home=%.6x", sha256.Sum256([]byte(c.Home.State)))
}

func openContainers(ctx context.Context, host Host) (backend, error) {
	c := containers{host}
	if _, err := host.engine(); err != nil {
		return nil, err
	}
	// This clears away what a crash left, and shows that the engine answers.
	if err := host.askEngine(ctx, "container", "prune", "--force", "--filter", "label="+c.label(), "--filter", "until=1m"); err != nil {
		return nil, messages.Fail(messages.MissingDependency, "%s does not work: %v", host.Kind(), err).WithHint("start it, and check that `%s info` works", host.Kind())
	}
	if err := host.askEngine(ctx, "image", "inspect", "--format", "{{.Id}}", host.Image()); err != nil {
		return nil, messages.Fail(messages.MissingDependency, "%s has no image %s", host.Kind(), host.Image()).WithHint("run `bcode sandbox build`")
	}
	return c, nil
}

func (c containers) arguments(name, scratch string, j job) []string {
	args := []string{
		"run", "--rm", "--interactive", "--pull", "never", "--log-driver", "none", "--name", name, "--label", c.label(),
		"--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--security-opt", "label=disable", "--read-only",
		"--pids-limit", fmt.Sprint(c.Settings.Processes), "--memory", fmt.Sprint(c.Settings.Memory), "--memory-swap", fmt.Sprint(c.Settings.Memory),
		"--network", map[bool]string{false: "none", true: "host"}[j.network], "--workdir", j.Dir, "--env-file", filepath.Join(scratch, "env"),
		"--user", fmt.Sprint(os.Getuid(), ":", os.Getgid()),
	}
	if c.Kind() == config.Podman {
		if args = append(args, "--http-proxy=false"); os.Getuid() != 0 {
			args = append(args, "--userns", "keep-id")
		}
		// Its own defaults can be above what it is allowed to set.
		for name, resource := range map[string]int{"nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC} {
			var limit unix.Rlimit
			_ = unix.Getrlimit(resource, &limit) // it fails only for an unknown resource
			args = append(args, "--ulimit", fmt.Sprintf("%s=%d:%[2]d", name, min(limit.Max, uint64(c.threadLimit()))))
		}
	}
	for _, m := range append(j.mounts, Mount{From: filepath.Join(scratch, "input"), To: ownFolder + "/input"}) {
		fields := []string{"type=bind", "source=" + m.From, "target=" + m.To}
		if m.From == "" {
			args = append(args, "--tmpfs", m.To+":rw,exec,mode=1777")
			continue
		} else if !m.Writable {
			fields = append(fields, "readonly")
		}
		// A path may hold a comma.
		var line strings.Builder
		_ = csv.NewWriter(&line).WriteAll([][]string{fields})
		args = append(args, "--mount", strings.TrimSuffix(line.String(), "\n"))
		for _, name := range m.scratch {
			if isDir(filepath.Join(m.From, name)) {
				args = append(args, "--tmpfs", filepath.Join(m.To, name)+":rw,mode=1777")
			}
		}
	}
	return slices.Concat(args, []string{"--entrypoint", "/bin/sh", c.Image(), "-c", tether, "sh"}, j.Argv)
}

func (c containers) run(ctx context.Context, j job) (int, error) {
	scratch, err := c.TempDir("run")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	name := messages.NewID("bcode")
	spec, err := c.engine(c.arguments(name, scratch, j)...)
	// In a file, because other users can read arguments.
	variables := strings.Join(slices.DeleteFunc(j.Env, func(entry string) bool { return strings.Contains(entry, "\n") }), "\n")
	err = cmp.Or(err, os.WriteFile(filepath.Join(scratch, "env"), []byte(variables), 0o600), os.WriteFile(filepath.Join(scratch, "input"), []byte(j.Stdin), 0o600))
	if err != nil {
		return 0, err
	}
	held, holder, err := os.Pipe()
	if err != nil {
		return 0, proc.StartFailure(err)
	}
	defer held.Close()
	defer holder.Close()
	defer context.AfterFunc(ctx, func() { holder.Close() })()

	spec.Stdin, spec.Grace = held, engineGrace
	j, said := overheard(j)
	status, err := c.await(ctx, spec, j)
	if err != nil || status > 128 {
		cleanUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineGrace)
		defer cancel()
		holder.Close()
		_ = c.askEngine(cleanUp, "rm", "--force", name) // it has most likely gone by itself
	}
	if status == engineFailed || (status > engineFailed && strings.Contains(said.String(), "OCI ")) {
		return status, broke(status, said)
	}
	return status, err
}
