package indexer

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"github.com/google/renameio/v2"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/parse/treesitter"
	"bcode/messages"
	"bcode/store"
)

// format changes whenever a parser's output or the records' encoding does.
const format = 3

// cache is a checkout's stored graph: a heading, then frames, of which a later one replaces
// an earlier one. A frame is a checksum, and a file's entry or the listing. A nil cache stores nothing.
type cache struct {
	path string
	// size is that of the file as this process knows it, or 0 if it must be written anew.
	size int
}

func newCache(dir, root string) *cache {
	return &cache{path: filepath.Join(dir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(root))))}
}

func heading() string {
	return fmt.Sprintln("bcode index", format, messages.Version, treesitter.Available)
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// read keeps what comes before the first damage. Each entry is checked against its file before use.
func (c *cache) read() (l listing, entries map[string]entry) {
	const sumBytes = 4
	content, _ := os.ReadFile(c.path)               // it is a cache
	_ = os.Chtimes(c.path, time.Time{}, time.Now()) // so that it is not pruned as unused
	entries = map[string]entry{}
	// Nothing writes to content again, and a copy would double the time of a first query.
	r := graph.Reader(unsafe.String(unsafe.SliceData(content), len(content)))
	if r.Text() != heading() {
		return l, entries
	}
	for r != "" {
		frame := r.Text()
		raw := content[len(content)-len(r)-len(frame) : len(content)-len(r)]
		if len(raw) < sumBytes || binary.BigEndian.Uint32(raw) != checksum(raw[sumBytes:]) {
			return l, entries
		}
		f := graph.Reader(frame[sumBytes:])
		if name := f.Text(); name != "" {
			entries[name] = entry{stamp(f.Int()), graph.NewFile(name, f.Text())}
			continue
		}
		l = listing{names: texts(&f), watched: texts(&f)}
		for range l.watched {
			l.stamps = append(l.stamps, stamp(f.Int()))
		}
	}
	c.size = len(content)
	return l, entries
}

func texts(r *graph.Reader) []string {
	all := make([]string, r.Count())
	for i := range all {
		all[i] = r.Text()
	}
	return all
}

// forget is for a refresh that ended with entries unstored.
func (c *cache) forget() {
	if c != nil {
		c.size = 0
	}
}

// write appends what changed, or replaces a file that is gone, damaged or mostly out of date.
func (c *cache) write(l listing, relisted bool, entries map[string]entry, changed []string) error {
	const perEntry, slack = 128, 1 << 20
	if c == nil {
		return nil
	}
	info, err := os.Stat(c.path)
	intact := err == nil && c.size > 0 && int(info.Size()) == c.size
	if intact && !relisted && len(changed) == 0 {
		return nil
	}
	live := 0
	for _, e := range entries {
		live += len(e.file.Record) + perEntry
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(c.path), 0o700), store.CheckSpace(filepath.Dir(c.path), live)); err != nil {
		c.forget()
		return err
	}
	if intact && c.size < live+live/4+slack && len(changed) < len(entries)/4 {
		file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		return c.frames(file, l, relisted, entries, changed)
	}
	file, err := renameio.NewPendingFile(c.path, renameio.WithTempDir(filepath.Dir(c.path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it has nothing to do after a rename
	c.size = 0
	// With checksums, there is no need to wait for the disk.
	return cmp.Or(c.frames(file, l, true, entries, slices.Collect(maps.Keys(entries))), os.Rename(file.Name(), c.path))
}

func (c *cache) frames(to io.Writer, l listing, withListing bool, entries map[string]entry, names []string) error {
	out := bufio.NewWriterSize(to, 256<<10)
	var body, framed graph.Writer
	put := func() {
		n, _ := out.Write(framed) // Flush reports it
		c.size, body, framed = c.size+n, body[:0], framed[:0]
	}
	frame := func() {
		framed.Int(4 + len(body))
		framed = append(binary.BigEndian.AppendUint32(framed, checksum(body)), body...)
		put()
	}
	if c.size == 0 {
		framed.Text(heading())
		put()
	}
	for _, name := range names {
		body.Text(name)
		body.Int(int(entries[name].stamp))
		body.Text(entries[name].file.Record)
		frame()
	}
	// The listing comes last, so that a file which has one has a whole graph.
	if withListing {
		body.Text("")
		for _, all := range [][]string{l.names, l.watched} {
			body.Int(len(all))
			for _, name := range all {
				body.Text(name)
			}
		}
		for _, s := range l.stamps {
			body.Int(int(s))
		}
		frame()
	}
	return out.Flush()
}
