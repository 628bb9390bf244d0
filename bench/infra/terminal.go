package infra

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/creack/pty"

	"bcode/bench/rig"
)

// frameEnd ends tcell's synchronised update.
const frameEnd = "\x1b[?2026l"

// terminal is the built binary on a pseudo-terminal of 160×48, with the time of each frame.
type terminal struct {
	cmd  *exec.Cmd
	file *os.File

	mu     sync.Mutex // guards frames
	frames []frame
}

type frame struct {
	at   time.Time
	data []byte
}

func openTerminal(r *rig.Rig, args ...string) (t *terminal, err error) {
	t = &terminal{cmd: r.Command(args...)}
	t.cmd.Env = append(t.cmd.Env, "TERM=xterm-256color", "LANG=C.UTF-8")
	if t.file, err = pty.StartWithSize(t.cmd, &pty.Winsize{Cols: 160, Rows: 48}); err != nil {
		return nil, err
	}
	go func() {
		var pending []byte
		for buffer := make([]byte, 1<<16); ; {
			n, err := t.file.Read(buffer)
			if err != nil {
				return
			}
			whole := bytes.Split(append(pending, buffer[:n]...), []byte(frameEnd))
			pending = whole[len(whole)-1]
			t.mu.Lock()
			for _, data := range whole[:len(whole)-1] {
				t.frames = append(t.frames, frame{time.Now(), data})
			}
			t.mu.Unlock()
		}
	}()
	return t, nil
}

func (t *terminal) close() {
	_ = t.cmd.Process.Kill() // it may have ended
	_ = t.cmd.Wait()
	t.file.Close()
}

// until gives the milliseconds from since to the end of the first frame after it that draws a word.
func (t *terminal) until(since time.Time, word string) (float64, error) {
	for ; time.Since(since) < 20*time.Second; time.Sleep(5 * time.Millisecond) {
		if at, ok := t.drew(since, word); ok {
			return float64(at.Sub(since)) / float64(time.Millisecond), nil
		}
	}
	return 0, fmt.Errorf("the interface never showed %q", word)
}

// drew looks at each frame once.
func (t *terminal) drew(since time.Time, word string) (at time.Time, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	frames := t.frames
	t.frames = nil
	for _, f := range frames {
		if f.at.After(since) && bytes.Contains(f.data, []byte(word)) {
			return f.at, true
		}
	}
	return at, false
}

// scrollTo presses j until a word has just come into sight.
func (t *terminal) scrollTo(word string) error {
	for range 200 {
		began := time.Now()
		if _, err := t.file.WriteString("j"); err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
		if _, ok := t.drew(began, word); ok {
			return nil
		}
	}
	return fmt.Errorf("the interface never scrolled to %q", word)
}

// press times keys until their effect shows.
func (t *terminal) press(keys, word string) (float64, error) {
	began := time.Now()
	if _, err := t.file.WriteString(keys); err != nil {
		return 0, err
	}
	return t.until(began, word)
}
