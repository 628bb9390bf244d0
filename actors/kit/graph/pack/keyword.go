package pack

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"bcode/actors/kit/graph/files"
)

// ByKeyword needs no index. It searches the files named until ctx ends, and starts
// with those whose paths match, since a large repository does not leave time for all.
func ByKeyword(ctx context.Context, reader *files.Reader, names []string, request string, tokens int) (text string, taken []string) {
	// So many files are searched however late it is.
	const fewest = 200
	s := newSearch(request)
	var likely, others []string
	for _, name := range names {
		if lower := strings.ToLower(name); slices.ContainsFunc(s.terms, func(term string) bool { return strings.Contains(lower, term) }) {
			likely = append(likely, name)
		} else {
			others = append(others, name)
		}
	}
	names = slices.Concat(likely, others)
	all := make([]candidate, len(names))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < len(names) && (i < fewest || ctx.Err() == nil); i = int(next.Add(1) - 1) {
				if content, skip := reader.Read(names[i]); skip == "" {
					all[i] = s.count(names[i], content)
				}
			}
		})
	}
	workers.Wait()
	all = slices.DeleteFunc(all, func(c candidate) bool { return c.path == "" })
	s.score(all)
	return s.fill(reader, best(all), tokens, func(string, []byte) []span { return nil })
}

func (s *search) count(path string, content []byte) candidate {
	c := candidate{path: path, size: len(content)}
	content = bytes.ToLower(append(content, "\n"+path...))
	for _, term := range s.terms {
		c.counts = append(c.counts, bytes.Count(content, []byte(term)))
	}
	return c
}
