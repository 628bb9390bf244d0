package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gdamore/tcell/v2"

	"bcode/cmd/daemon"
	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/paths"
	"bcode/supervisors/keeper"
	"bcode/ui"
)

// answerWithin bounds a call that has nothing to wait for.
const answerWithin = 30 * time.Second

// session is one run of one command.
type session struct {
	ctx            context.Context
	home           paths.Paths
	stdin          io.Reader
	stdout, stderr io.Writer
	// lines reads the user's answers from stdin.
	lines *bufio.Reader
	json  bool
	// user answers in place of stdin, for a command of the terminal interface.
	user ui.User
	// screen, if set, is used in place of the terminal.
	screen tcell.Screen
	// verb is the last word of the command.
	verb string

	// tied makes a tree that this command starts end with it.
	tied  bool
	start startRule
	// socket, if set, is used in place of the daemon's own.
	socket string
	client *client.Client
}

// startRule says when a command starts a daemon that is not running.
type startRule int

const (
	startAlways startRule = iota
	startNever
	// startOnce is for commands that wait. They start the daemon again after a
	// crash, but do not undo a `down`.
	startOnce
)

func (s *session) daemon() *client.Client {
	if s.client == nil {
		s.client = s.newClient()
	}
	return s.client
}

func (s *session) newClient() *client.Client {
	var connected atomic.Bool
	return client.New(func(ctx context.Context) (net.Conn, error) {
		if s.socket != "" {
			return keeper.DialSocket(ctx, s.socket)
		}
		if s.start == startNever || (s.start == startOnce && connected.Swap(true) && !keeper.WasUp(s.home)) {
			return keeper.Dial(ctx, s.home)
		}
		return keeper.DialOrStart(ctx, s.home, s.tied, func() (json.RawMessage, error) { return daemon.FirstMemo(s.home) })
	}, func(version string) {
		// A command that has waited through an upgrade is itself the old build.
		if mismatch := otherBuild(version); !keeper.Replaced() {
			s.notef("%s; %s", mismatch.Cause, mismatch.Hint)
		}
	})
}

// ask makes a call that the daemon answers at once.
func ask[In, Out any](s *session, call messages.Call[In, Out], in In) (Out, error) {
	silent := fmt.Errorf("the daemon did not answer within %s: run `bcode down --force`, then `bcode up`", answerWithin)
	ctx, cancel := context.WithTimeoutCause(s.ctx, answerWithin, silent)
	defer cancel()
	return client.Do(ctx, s.daemon(), call, in)
}

// call is ask, and shows the answer.
func call[In, Out any](s *session, route messages.Call[In, Out], in In, text func(Out) string) error {
	out, err := ask(s, route, in)
	if err != nil {
		return err
	}
	return show(s, out, func() string { return text(out) })
}

// follow takes `bcode down` as the normal end of a stream.
func follow[In, Item any](s *session, stream messages.Stream[In, Item], query *In, handle func(Item) error) error {
	s.start = startOnce
	err := client.Follow(s.ctx, s.daemon(), stream, query, handle)
	if messages.KindOf(err) != messages.NotRunning {
		return err
	}
	s.notef("bcode is down.")
	return nil
}

// interruptible is for a command that must stop its children itself at Ctrl-C: they are in sessions of their own.
func (s *session) interruptible() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(s.ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

// workDir is "/" if the working folder has been deleted.
func workDir() string {
	dir, _ := os.Getwd()
	return cmp.Or(dir, "/")
}

// absolute leaves an empty path empty.
func absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(workDir(), path)
}

func place(repo string) messages.Place { return messages.Place{Dir: workDir(), Repo: absolute(repo)} }

func shell(repo string) messages.Shell { return messages.Shell{Place: place(repo), Env: os.Environ()} }

func lines(all []string) string { return strings.Join(all, "\n") + "\n" }

// count is a flag that cannot be negative.
type count int

func (c count) Validate() error {
	if c < 0 {
		return fmt.Errorf("must be 0 or more, not %d", c)
	}
	return nil
}
