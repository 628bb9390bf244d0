// Package files lists and reads the files of a checkout that may be indexed and shown.
package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"bcode/actors/kit/git"
	"bcode/actors/kit/leaks"
	"bcode/store/config"
)

const (
	// MaxBytes is the size of the largest file that is read.
	MaxBytes = 1 << 20
	// MaxFiles is the most that one checkout may have.
	MaxFiles = 200_000
)

// Skip says why a file is left out.
type Skip string

const (
	Secret     Skip = "secret"
	Generated  Skip = "generated"
	Binary     Skip = "binary"
	Oversized  Skip = "oversized"
	Unreadable Skip = "unreadable"
)

// List returns what git tracks and what it does not ignore, sorted.
func List(ctx context.Context, g git.Git, root string) ([]string, error) {
	names, err := g.List(ctx, root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, fmt.Errorf("cannot list the files of %s: %w", root, err)
	} else if len(names) > MaxFiles {
		return nil, fmt.Errorf("cannot index %s: it has %d files, and the limit is %d; add what is not source to .gitignore", root, len(names), MaxFiles)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Reader reads from one checkout, and follows no link. Several goroutines may use it.
type Reader struct {
	root *os.Root
	// folders holds the names of those found to be no link.
	folders sync.Map
}

func Open(root string) (*Reader, error) {
	opened, err := os.OpenRoot(root)
	return &Reader{root: opened}, err
}

func (r *Reader) Close() { _ = r.root.Close() }

// Read is Text for the index, which leaves generated files out.
func (r *Reader) Read(name string) ([]byte, Skip) {
	if isGeneratedPath(name) {
		return nil, Generated
	}
	text, skip := r.Text(name, MaxBytes)
	if isGenerated(text) {
		return nil, Generated
	}
	return text, skip
}

// Text returns a file of up to limit bytes as Plain does, or else why it is left out.
func (r *Reader) Text(name string, limit int64) ([]byte, Skip) {
	if leaks.IsSecretPath(name) {
		return nil, Secret
	}
	// A link could give a secret file a harmless name.
	info, err := r.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || !r.isFolder(path.Dir(name)) {
		return nil, Unreadable
	} else if info.Size() > limit {
		return nil, Oversized
	}
	file, err := r.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, Unreadable
	}
	defer file.Close()
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		return nil, Unreadable
	} else if _, err := content.ReadFrom(io.LimitReader(file, limit)); err != nil {
		return nil, Unreadable
	}
	return Plain(content.Bytes())
}

func (r *Reader) isFolder(name string) bool {
	if _, known := r.folders.Load(name); known || name == "." {
		return true
	}
	if info, err := r.root.Lstat(name); err != nil || !info.IsDir() || !r.isFolder(path.Dir(name)) {
		return false
	}
	r.folders.Store(name, true)
	return true
}

// Plain turns a file's content into UTF-8 with no BOM and with LF line ends, unless it is binary.
func Plain(text []byte) ([]byte, Skip) {
	const leastOfBOM = 0xef
	if len(text) > 0 && text[0] >= leastOfBOM {
		text, _ = io.ReadAll(config.Decoded(bytes.NewReader(text))) // reading memory cannot fail
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, Binary
	} else if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, ""
}

func isGeneratedPath(name string) bool {
	endings := []string{".min.js", ".min.css", ".js.map", ".pb.go", "_pb2.py", "_pb2_grpc.py", ".lock", "-lock.json", "-lock.yaml", "go.sum"}
	return strings.Contains("/"+name, "/node_modules/") || slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// isGenerated looks for a generator's mark among the opening comments, and for minified text.
func isGenerated(text []byte) bool {
	const longestMeanLine = 2000
	for line := range bytes.Lines(text[:min(len(text), 2048)]) {
		if line = bytes.TrimSpace(line); len(line) > 0 && !bytes.ContainsAny(line[:1], "/#*-<") {
			break
		}
		line = bytes.ToLower(line)
		if bytes.Contains(line, []byte("@generated")) || (bytes.Contains(line, []byte("generated")) && bytes.Contains(line, []byte("do not edit"))) {
			return true
		}
	}
	return len(text) > 10*longestMeanLine && len(text) > longestMeanLine*bytes.Count(text, []byte("\n"))
}

// IsTest goes by the usual names of tests and their data.
func IsTest(name string) bool {
	name = "/" + name
	marks := []string{"_test.", ".test.", ".spec.", "/test_", "/test/", "/tests/", "/testdata/", "/__tests__/", "Test.java"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(name, mark) })
}
