package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"bcode/messages"
	"bcode/store/config"
)

// consent is for commands that download or build.
type consent struct {
	Yes bool `short:"y" help:"Do not ask first."`
}

func terminalOf(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// attended reports whether someone is there to answer a question that comes up on the way.
func (s *session) attended() bool {
	_, isTerminal := terminalOf(s.stdin)
	return isTerminal || s.user != nil
}

// confirm returns a NeedsUser error unless the answer is yes.
func (c consent) confirm(s *session, format string, args ...any) error {
	s.notef(format, args...)
	if c.Yes || (s.user != nil && s.user.Confirm(fmt.Sprintf(format, args...))) {
		return nil
	} else if s.user != nil {
		return messages.Errorf(messages.NeedsUser, "that was left undone")
	}
	fmt.Fprint(s.stderr, "Go ahead? [y/N] ")
	if answer := messages.Fold(s.readLine()); answer == "y" || answer == "yes" {
		return nil
	}
	return messages.Errorf(messages.NeedsUser, "that was left undone; answer y, or add --yes")
}

func (s *session) readLine() string {
	const longest = 64 << 10
	if s.lines == nil {
		// Looking for a byte order mark takes three bytes, and a typed "y" with its line break is two.
		input := s.stdin
		if _, isTerminal := terminalOf(input); !isTerminal {
			input = config.Decoded(input)
		}
		s.lines = bufio.NewReader(io.LimitReader(input, longest))
	}
	line, _ := s.lines.ReadString('\n') // a last line need not end in a break
	return strings.TrimSpace(line)
}

// readSecret takes a key without showing it, or from a pipe.
func (s *session) readSecret(what string) (string, error) {
	fd, isTerminal := terminalOf(s.stdin)
	if s.user != nil {
		return s.user.Secret(what)
	} else if !isTerminal {
		return s.readLine(), nil
	}
	fmt.Fprint(s.stderr, what+" (it is not shown): ")
	secret, err := term.ReadPassword(fd)
	fmt.Fprintln(s.stderr)
	return strings.TrimSpace(string(secret)), err
}

// progress redraws one line on a terminal, and elsewhere prints one now and then.
func (s *session) progress() func(have, total uint64) {
	_, isTerminal := terminalOf(s.stderr)
	every, start, end := 10*time.Second, "", "\n"
	if isTerminal {
		every, start, end = 200*time.Millisecond, "\r", "   "
	} else if s.user != nil {
		every = time.Second
	}
	var shown time.Time
	return func(have, total uint64) {
		if have != total && time.Since(shown) < every {
			return
		}
		shown = time.Now()
		text := humanize.IBytes(have)
		if total > 0 {
			text += fmt.Sprintf(" of %s (%d%%)", humanize.IBytes(total), 100*have/total)
		}
		if have == total {
			fmt.Fprintln(s.stderr, start+text+"   ")
		} else {
			fmt.Fprint(s.stderr, start+text+end)
		}
	}
}
