package cli

import (
	"cmp"
	"context"
	"net"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/config"
	"bcode/supervisors/keeper"
)

func otherBuild(daemonVersion string) *messages.Failure {
	return messages.Fail(messages.Config, "the running daemon is version %s and this command is %s", cmp.Or(daemonVersion, "unknown"), messages.Version).
		WithHint("run `bcode up`, which moves to this one and loses nothing")
}

// askTree is `ps` for a caller that acts on the daemon's build. mismatch is nil if it is this one.
func (s *session) askTree() (tree []messages.Status, mismatch, err error) {
	quiet := *s
	quiet.client = client.New(
		func(ctx context.Context) (net.Conn, error) { return keeper.Dial(ctx, s.home) },
		func(version string) { mismatch = otherBuild(version) })
	tree, err = ask(&quiet, messages.Ps, struct{}{})
	return tree, mismatch, err
}

// moveToThisBuild leaves a daemon of this build alone.
func (s *session) moveToThisBuild() error {
	// An interface that has been open since before an upgrade has nothing to offer.
	if _, mismatch, _ := s.askTree(); mismatch == nil || keeper.Replaced() {
		return nil
	}
	if _, err := config.Load(s.home.Config); err != nil {
		return err
	}
	s.notef("Moving the running tree to bcode %s…", messages.Version)
	return keeper.Move(s.ctx, s.home)
}
