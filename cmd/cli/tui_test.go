package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/rig"
	"bcode/bench/screen"
	"bcode/store/paths"
)

const patience = 30 * time.Second

// pictures is a folder for an SVG of each view at each size. `make pictures` sets it.
var pictures = os.Getenv("BCODE_TEST_PICTURES")

// TestMain makes this binary bcode itself when a rig runs it, the keeper and the daemon too.
func TestMain(m *testing.M) {
	if os.Getenv("RIG") != "" {
		os.Exit(Main(os.Args))
	}
	m.Run()
}

// viewer is a scratch user at a simulated terminal. The interface runs its commands in
// this process, which takes the rig's environment and folder, so these tests run in turn.
type viewer struct {
	*rig.Rig
	*screen.Screen
	t     *testing.T
	ended chan error
}

func newViewer(t *testing.T, config string, lent ...string) *viewer {
	self, err := os.Executable()
	require.NoError(t, err)
	r, err := rig.New(self, t.TempDir())
	require.NoError(t, err)
	if err := r.Lend(lent...); err != nil {
		rig.Lacks(t, err.Error())
	}
	r.Env = []string{"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(r.Root, "race")}
	v := &viewer{Rig: r, t: t}
	require.NoError(t, r.Configure(config))
	require.NoError(t, r.Write(filepath.Join(r.UserHome, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n"))
	before := os.Environ()
	setEnvironment(r.Command().Env)
	t.Chdir(r.Repo)
	t.Cleanup(func() {
		// In this process, since a child could inherit the mark of one that the closing interface starts, and be ended with it.
		assert.NoError(t, execute(&session{ctx: context.Background(), stdout: io.Discard, stderr: io.Discard}, []string{"down"}))
		setEnvironment(before)
		races, _ := filepath.Glob(filepath.Join(r.Root, "race.*"))
		for _, report := range races {
			text, _ := os.ReadFile(report)
			t.Error(string(text))
		}
	})
	return v
}

func setEnvironment(entries []string) {
	os.Clearenv()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // it came from an environment
	}
}

func (v *viewer) ok(args ...string) string {
	v.t.Helper()
	result := v.Run(args...)
	require.NoError(v.t, result.Err())
	return result.Stdout
}

func (v *viewer) script(name, body string) {
	require.NoError(v.t, v.Write("bin/"+name, "#!/bin/sh\n"+body+"\n"))
}

// open runs a command line that opens the interface.
func (v *viewer) open(args ...string) {
	ctx, cancel := context.WithCancel(context.Background())
	terminal, ended := screen.New(120, 30), make(chan error, 1)
	v.Screen, v.ended = terminal, ended
	go func() {
		ended <- execute(&session{ctx: ctx, stdout: io.Discard, stderr: io.Discard, screen: terminal}, args)
		close(ended)
	}()
	v.t.Cleanup(func() {
		cancel()
		require.NoError(v.t, <-ended)
	})
	v.sees("bcode ")
}

func (v *viewer) eventually(what string, holds func() bool) {
	v.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(v.t, time.Now().Before(deadline), "waited for %s:\n%s", what, v.Screen)
	}
}

// sees waits for each pattern in turn.
func (v *viewer) sees(patterns ...string) {
	v.t.Helper()
	for _, pattern := range patterns {
		wanted := regexp.MustCompile(pattern)
		v.eventually(pattern, func() bool { return wanted.MatchString(v.String()) })
	}
}

func (v *viewer) loses(pattern string) {
	v.t.Helper()
	unwanted := regexp.MustCompile(pattern)
	v.eventually("an end to "+pattern, func() bool { return !unwanted.MatchString(v.String()) })
}

// does presses keys, which are between blanks, and waits for their effect.
func (v *viewer) does(keys string, patterns ...string) {
	v.t.Helper()
	v.Press(strings.Fields(keys)...)
	v.sees(patterns...)
}

// enters types a line.
func (v *viewer) enters(line string, patterns ...string) {
	v.t.Helper()
	v.Press(line, "Enter")
	v.sees(patterns...)
}

func (v *viewer) clicks(text string, patterns ...string) {
	v.t.Helper()
	require.NoError(v.t, v.Mouse(tcell.Button1, text))
	v.sees(patterns...)
}

func (v *viewer) quits() {
	v.t.Helper()
	v.eventually("the terminal to be restored", v.Restored)
	require.NoError(v.t, <-v.ended)
}

// looks checks that every box is whole, at the least size too, and keeps pictures if they are wanted.
func (v *viewer) looks(name string) {
	v.t.Helper()
	sizes := [][2]int{{60, 16}, {120, 30}}
	if pictures != "" {
		sizes = [][2]int{{60, 16}, {80, 24}, {160, 48}, {130, 36}, {120, 30}}
	}
	for _, size := range sizes {
		v.SetWindow(size[0], size[1])
		v.eventually("the new size", func() bool { return len(v.Cells()) == size[1] && len(v.Cells()[0]) == size[0] })
		v.eventually("whole boxes", func() bool { return boxesAreWhole(v.Cells()) })
		if pictures != "" {
			require.NoError(v.t, os.WriteFile(filepath.Join(pictures, fmt.Sprintf("%s-%dx%d.svg", name, size[0], size[1])), []byte(v.SVG()), 0o644))
		}
	}
}

// boxesAreWhole follows both sides of each box that has the keys, and so is covered by nothing.
func boxesAreWhole(cells [][]screen.Cell) bool {
	for y, row := range cells {
		for x, cell := range row {
			bottom, isCorner := map[string]string{"┏": "┗", "┓": "┛"}[cell.Text]
			for below := y + 1; isCorner && (below == len(cells) || cells[below][x].Text != bottom); below++ {
				if below == len(cells) || cells[below][x].Text != "┃" {
					return false
				}
			}
		}
	}
	return true
}

func (v *viewer) home() paths.Paths { return paths.Under(v.Home) }
