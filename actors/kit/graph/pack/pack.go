// Package pack chooses the code that bears most on a request, within a budget.
package pack

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/words"
	"bcode/messages"
)

const (
	// maxRequestBytes is how much of a request is searched for.
	maxRequestBytes = 16 << 10
	// A file gets one of so many shares of the budget, and no less than leastShare bytes.
	shares, leastShare = 6, 600
	// around is how many lines are shown on each side of a match.
	around = 6
)

// candidate is a file that matches. counts holds how often it has each term.
type candidate struct {
	path   string
	size   int
	counts []int
	score  float64
}

// search is a request's terms. Their weights are known once the files have been counted.
type search struct {
	terms   []string
	weights []float64
}

func newSearch(request string) *search {
	return &search{terms: words.OfRequest(request[:min(len(request), maxRequestBytes)])}
}

// score is BM25.
func (s *search) score(all []candidate) {
	const saturation, lengthEffect = 1.2, 0.75
	total := 1
	s.weights = make([]float64, len(s.terms))
	for _, c := range all {
		total += c.size
		for t, count := range c.counts {
			s.weights[t] += float64(min(count, 1))
		}
	}
	for t, holders := range s.weights {
		s.weights[t] = math.Log(1 + (float64(len(all))-holders+0.5)/(holders+0.5))
	}
	for i, c := range all {
		damping := saturation * (1 - lengthEffect + lengthEffect*float64(c.size)*float64(len(all))/float64(total))
		for t, count := range c.counts {
			all[i].score += s.weights[t] * float64(count) * (saturation + 1) / (float64(count) + damping)
		}
	}
}

// weigh sums the weights of the terms that text has.
func (s *search) weigh(text string) (sum float64) {
	text = strings.ToLower(text)
	for t, term := range s.terms {
		if strings.Contains(text, term) {
			sum += s.weights[t]
		}
	}
	return sum
}

func best(all []candidate) []candidate {
	all = slices.DeleteFunc(all, func(c candidate) bool { return c.score <= 0 })
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.path, b.path))
	})
	return all
}

// span is lines, counted from 0, without last.
type span struct{ first, last int }

// fill takes excerpts from the files in order. units, if it gives any, are a file's definitions.
func (s *search) fill(reader *files.Reader, ranked []candidate, tokens int, units func(path string, text []byte) []span) (string, []string) {
	const mostFiles, leastRoom = 40, 80
	var out strings.Builder
	taken, budget := []string{}, tokens*messages.BytesPerToken
	ranked = ranked[:min(len(ranked), mostFiles)]
	share := max(budget/max(1, min(shares, len(ranked))), leastShare)
	for _, c := range ranked {
		room := min(share, budget-out.Len())
		if room < leastRoom {
			break
		}
		if text, skip := reader.Read(c.path); skip == "" && len(text) > 0 {
			if excerpt := s.excerpt(c.path, slices.Collect(strings.Lines(string(text))), units(c.path, text), room); excerpt != "" {
				out.WriteString(excerpt)
				taken = append(taken, c.path)
			}
		}
	}
	return out.String(), taken
}

// excerpt gives the whole file if it fits, and else what is around its best lines.
func (s *search) excerpt(path string, lines []string, units []span, room int) string {
	const mostTries = 24
	if whole := render(path, lines, []span{{0, len(lines)}}); len(whole) <= room {
		return whole
	}
	weights, order := make([]float64, len(lines)), []int{}
	for i, line := range lines {
		if weights[i] = s.weigh(line); weights[i] > 0 {
			order = append(order, i)
		}
	}
	// A file that matches only by its name shows its start.
	if len(order) == 0 {
		order = []int{0}
	}
	for _, unit := range units {
		weights[unit.first] *= 2
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	var chosen []span
	for _, line := range order[:min(len(order), mostTries)] {
		options := slices.DeleteFunc(slices.Clone(units), func(unit span) bool { return line < unit.first || line >= unit.last || unit.last-unit.first == 1 })
		options = append(options, span{max(0, line-around), min(len(lines), line+around+1)})
		if chosen == nil {
			options = append(options, span{line, line + 1})
		}
		for _, option := range options {
			if with := merge(chosen, option); len(render(path, lines, with)) <= room {
				chosen = with
				break
			}
		}
	}
	return render(path, lines, chosen)
}

func merge(spans []span, added span) (merged []span) {
	all := append(slices.Clone(spans), added)
	slices.SortFunc(all, func(a, b span) int { return a.first - b.first })
	for _, next := range all {
		if n := len(merged) - 1; n >= 0 && next.first <= merged[n].last {
			merged[n].last = max(merged[n].last, next.last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func render(path string, lines []string, spans []span) string {
	var out strings.Builder
	for _, s := range spans {
		fmt.Fprintf(&out, "--- %s:%d-%d\n%s\n", path, s.first+1, s.last, strings.TrimSuffix(strings.Join(lines[s.first:s.last], ""), "\n"))
	}
	return out.String()
}
