// Package service is the actor that keeps one of the user's commands alive.
package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"bcode/messages"
	"bcode/store/config"
	"bcode/supervisors"
	"bcode/supervisors/proc"
)

// Setup is how the service was last started. It applies from the next start of its command.
type Setup struct {
	Config config.Service
	Env    messages.Env
	// Dir is where the user started the service, and where a relative dir starts.
	Dir   string
	Grace time.Duration
	// StableAfter is how long the command must run to count as healthy again.
	StableAfter time.Duration
}

// Service has no mailbox: nothing is asked of it but to run.
type Service struct {
	Runner *proc.Runner
	Setup  func() Setup
}

// Run waits for the service's dependencies, then runs its command once.
func (s *Service) Run(ctx context.Context, self *supervisors.Self) error {
	for _, dependency := range s.Setup().Config.DependsOn {
		if err := self.AwaitRunning(ctx, messages.ActorName(messages.Services, dependency)); err != nil {
			return err
		}
	}
	setup := s.Setup()
	spec, err := setup.command(setup.Config.Command)
	if err != nil {
		return err
	}
	var last proc.LastLine
	announced := &phraseWatcher{phrase: []byte(setup.Config.Ready.Log)}
	spec.Stdout = io.MultiWriter(self.Log, &last, announced)
	spec.Stderr = spec.Stdout
	process, err := s.Runner.Start(spec)
	if err != nil {
		return proc.StartFailure(err)
	}

	self.Doing(process.PID(), "waiting until it is ready")
	self.Go(func(ctx context.Context) error {
		if err := s.awaitReady(ctx, setup, announced); err != nil {
			return err
		}
		self.Ready()
		self.HealthyAfter(setup.StableAfter)
		return nil
	})

	err = cmp.Or(process.Wait(ctx), errors.New("exit status 0"))
	if line := last.String(); line != "" {
		return messages.Fail(messages.Crash, "%v; its last output: %s", err, line)
	}
	return messages.Fail(messages.Crash, "%v", err)
}

func (s Setup) command(argv []string) (proc.Spec, error) {
	dir := proc.ExpandHome(s.Config.Dir, s.Env)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.Dir, dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return proc.Spec{}, messages.Fail(messages.Config, "its folder %s does not exist", dir).
			WithHint("make the folder or set the service's dir, then run `bcode up`")
	}
	spec, err := proc.Command(argv, dir, s.Env.With("PWD", dir).WithAll(s.Config.Env))
	spec.Grace = s.Grace
	return spec, err
}
