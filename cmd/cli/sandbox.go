package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"bcode/actors/kit/gate"
	"bcode/actors/kit/sandbox"
	"bcode/messages"
	"bcode/store/config"
)

type sandboxCmd struct {
	Status sandboxStatusCmd `cmd:"" help:"Try the sandbox, and say what is wrong with it."`
	Run    sandboxRunCmd    `cmd:"" help:"Run a command as a stage would be run: in a copy of the working tree."`
	Build  sandboxBuildCmd  `cmd:"" help:"Build the image for Docker or Podman."`
}

type unsafeFlag struct {
	UnsafeNoSandbox bool `help:"With sandbox.kind none, let the repository's commands run with all your rights."`
}

func (f unsafeFlag) host(s *session) (sandbox.Host, error) {
	runner, runnerErr := ownRunner()
	settings, err := config.Load(s.home.Config)
	if err = cmp.Or(err, runnerErr); err != nil {
		return sandbox.Host{}, err
	}
	return sandbox.Host{Runner: runner, Env: os.Environ(), Home: s.home, Settings: settings.Sandbox, Unsafe: f.UnsafeNoSandbox}, nil
}

// checkSandbox runs a command in it, and returns its kind.
func checkSandbox(s *session) (string, error) {
	host, err := unsafeFlag{true}.host(s)
	if err != nil {
		return "", err
	}
	// A check leaves nothing behind, not even bcode's own folder.
	if _, err := os.Stat(host.Home.Data); err != nil {
		if host.Home.Data, err = os.MkdirTemp("", "bcode-check"); err != nil {
			return "", err
		}
		defer os.RemoveAll(host.Home.Data)
	}
	box, err := sandbox.Open(s.ctx, host)
	if err != nil {
		return "", err
	}
	return box.Kind, box.Check(s.ctx)
}

type sandboxStatusCmd struct{}

func (sandboxStatusCmd) Run(s *session) error {
	kind, err := checkSandbox(s)
	if err != nil {
		return err
	}
	return show(s, struct {
		Kind string `json:"kind"`
	}{kind}, func() string {
		if kind == config.NoSandbox {
			return "There is no sandbox: sandbox.kind is none.\n"
		}
		return "The sandbox works, with " + kind + ".\n"
	})
}

type sandboxRunCmd struct {
	Timeout messages.Duration `default:"30m" placeholder:"TIME" help:"Stop it after this long."`
	unsafeFlag
	Command []string `arg:"" passthrough:"partial" help:"The program and its arguments."`
}

func (c sandboxRunCmd) Run(s *session) error {
	if c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	if len(c.Command) == 0 {
		return messages.Errorf(messages.BadUsage, "name a command, as in `bcode sandbox run make test`")
	}
	repo, err := repoAt("")
	if err != nil {
		return err
	}
	here, _ := filepath.EvalSymlinks(workDir())
	dir, _ := filepath.Rel(repo, here)
	var exit sandbox.Exit
	err = s.withGate(c.unsafeFlag, func(ctx context.Context, g gate.Gate) (err error) {
		exit, err = g.Try(ctx, repo, sandbox.Command{Argv: c.Command, Dir: dir, Stdout: cleaned(s.stdout), Stderr: cleaned(s.stderr), Timeout: c.Timeout.Std()})
		return err
	})
	switch {
	case err != nil || exit.OK():
		return err
	case exit.Limit != "":
		return errors.New("the command was stopped: " + exit.Limit)
	}
	return silentExit(exit.Status)
}

type sandboxBuildCmd struct {
	From   string `placeholder:"IMAGE" help:"Start from this Debian or Ubuntu image."`
	agreed consent
}

func (c sandboxBuildCmd) Run(s *session) error {
	c.agreed = consent{Yes: true} // the command itself is the yes
	if err := c.build(s); err != nil {
		return err
	}
	return sandboxStatusCmd{}.Run(s)
}

func (c sandboxBuildCmd) build(s *session) error {
	host, err := unsafeFlag{}.host(s)
	if err != nil || !host.UsesImage() {
		return err
	}
	if host.Settings.Image != "" {
		return errors.New("sandbox.image names an image of your own, which bcode does not replace")
	}
	if err := c.agreed.confirm(s, "%s is to download Debian and its toolchains, and build the image %s.", host.Kind(), host.Image()); err != nil {
		return err
	}
	ctx, stop := s.interruptible()
	defer stop()
	return host.Build(ctx, c.From, cleaned(s.stderr))
}
