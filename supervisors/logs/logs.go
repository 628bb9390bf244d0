// Package logs keeps each actor's output in a capped, rotated file.
package logs

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"bcode/store"
	"bcode/supervisors/wake"
)

// MaxFileBytes caps a log file. One older file is kept beside it.
const MaxFileBytes = 4 << 20

// spaceCheckEvery is how much is written between looks at the disk's free space.
const spaceCheckEvery = 64 << 10

// Dir is the folder of logs.
type Dir struct {
	path string
	mu   sync.Mutex
	logs map[string]*Log
}

func NewDir(path string) *Dir { return &Dir{path: path, logs: map[string]*Log{}} }

// For returns the log of an actor. Its file is made on the first write.
func (d *Dir) For(actor string) *Log {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.logs[actor] == nil {
		d.logs[actor] = &Log{path: filepath.Join(d.path, actor+".log")}
	}
	return d.logs[actor]
}

// Forget is for an actor that is gone. Its file stays.
func (d *Dir) Forget(actor string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.logs, actor)
}

// Actors names every actor that has a log file.
func (d *Dir) Actors() (actors []string) {
	// A folder that is missing has no logs.
	_ = fs.WalkDir(os.DirFS(d.path), ".", func(name string, _ fs.DirEntry, _ error) error {
		if actor, ok := strings.CutSuffix(name, ".log"); ok {
			actors = append(actors, actor)
		}
		return nil
	})
	return actors
}

// Log never fails a write: a child must not die or block because its log cannot be kept.
type Log struct {
	path    string
	written wake.Signal

	mu        sync.Mutex
	file      *os.File
	size      int64
	unchecked int // bytes that may be written before the next look at free space
	dropped   int
	midLine   bool
}

func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writeLocked(data)
	return len(data), nil
}

// Notef adds a line of bcode's own.
func (l *Log) Notef(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writeLocked(l.noteLocked(fmt.Sprintf(format, args...)))
}

func (l *Log) noteLocked(text string) (line []byte) {
	if l.midLine {
		line = []byte("\n")
	}
	return fmt.Appendf(line, "[bcode %s] %s\n", time.Now().Format(time.DateTime), text)
}

func (l *Log) writeLocked(data []byte) {
	defer l.written.Notify()
	for len(data) > 0 {
		if l.prepareLocked() != nil {
			l.dropped += len(data)
			return
		}
		if l.dropped > 0 {
			data = append(l.noteLocked(fmt.Sprintf("%d bytes of output could not be written", l.dropped)), data...)
			l.dropped = 0
		}
		n, err := l.file.Write(data[:min(int64(len(data)), MaxFileBytes-l.size)])
		if n > 0 {
			l.midLine = data[n-1] != '\n'
		}
		l.size, l.unchecked, data = l.size+int64(n), l.unchecked-n, data[n:]
		if err != nil {
			l.dropped += len(data)
			return
		}
	}
}

// prepareLocked leaves an open file with room in it. Logs stay out of the store's reserve.
func (l *Log) prepareLocked() error {
	if l.file == nil {
		if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		l.file = file
		l.size, _ = file.Seek(0, io.SeekEnd)
	}
	if l.size >= MaxFileBytes {
		_ = l.file.Close()
		l.file = nil
		if err := os.Rename(l.path, l.olderPath()); err != nil {
			return err
		}
		return l.prepareLocked()
	}
	if l.unchecked <= 0 {
		if err := store.CheckSpace(l.path, spaceCheckEvery); err != nil {
			l.closeLocked()
			return err
		}
		l.unchecked = spaceCheckEvery
	}
	return nil
}

func (l *Log) olderPath() string { return l.path + ".1" }

// Close frees the file. A later write opens it again.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeLocked()
}

func (l *Log) closeLocked() {
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}
