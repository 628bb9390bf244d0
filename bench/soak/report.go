package soak

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"bcode/bench/rig"
	"bcode/hw"
	"bcode/messages"
	"bcode/store/paths"
	"bcode/supervisors/logs"
)

const (
	samplesTaken = 360
	// JudgedAfter is the shortest run whose trends count. Its first quarter is warm-up.
	JudgedAfter = 10 * time.Minute
	mostGrowth  = 1.1
	// floor is the quantile at which a level is read. A leak raises it, and a task at work does not.
	floor = 0.1
)

// Report is how a soak stands. Only the last has recoveries and trends.
type Report struct {
	Seed    uint64            `json:"seed"`
	Elapsed messages.Duration `json:"elapsed"`
	Counts
	Faults int `json:"faults"`
	// RealModel is true if llama-server took part.
	RealModel  bool       `json:"real_model"`
	Recoveries []Recovery `json:"recoveries"`
	Trends     []Trend    `json:"trends"`
	// Breach is the first broken promise, which ends the run. Logs is where its logs are kept.
	Breach string `json:"breach"`
	Logs   string `json:"logs,omitempty"`
}

// Counts are of what was acknowledged.
type Counts struct {
	Requests int `json:"requests"`
	Messages int `json:"messages"`
	Claims   int `json:"claims"`
	Tasks    int `json:"tasks"`
	// Unaudited were due for pruning before the observer could look at them again.
	Unaudited int `json:"unaudited"`
}

// Recovery has the times, in milliseconds, from one kind of fault until the tree is whole.
type Recovery struct {
	Fault  string    `json:"fault"`
	Count  int       `json:"count"`
	Median float64   `json:"median_ms"`
	P99    float64   `json:"p99_ms"`
	Times  []float64 `json:"times_ms"`
}

// Trend has the floors of the eighth of the run that follows warm-up, and of the last eighth.
type Trend struct {
	Name    string    `json:"name"`
	Settled float64   `json:"after_warm_up"`
	End     float64   `json:"at_end"`
	Judged  bool      `json:"judged"`
	Values  []float64 `json:"values"`
	// slack is what a small count may gain by chance.
	slack float64
}

// sample has a value for each of trends.
type sample [7]float64

func (o *observer) trends() []Trend {
	long := time.Since(o.began) >= JudgedAfter
	return []Trend{
		{Name: "live heap, MiB", Judged: long && o.SpareDaemon},
		{Name: "PSS of keeper and daemon, MiB"},
		{Name: "goroutines", Judged: long, slack: 10},
		{Name: "descriptors", Judged: long, slack: 10},
		{Name: "log files", Judged: long, slack: 4},
		{Name: "logs, MiB"},
		{Name: "store, MiB"},
	}
}

func (o *observer) sample() error {
	vitals, err := insist(o, messages.ShowVitals, struct{}{})
	if err != nil {
		return err
	}
	tree, err := o.tree()
	home, daemon := paths.Under(o.Home), tree[messages.Daemon].PID
	logFiles, logBytes, largest := usage(home.Logs)
	_, storeBytes, _ := usage(home.Database())
	if largest > logs.MaxFileBytes+hw.MiB {
		return fmt.Errorf("a log has grown to %d bytes", largest)
	}
	// A daemon that has just been killed gives no sample.
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", daemon))
	if pss, gone := rig.PSS(tree[messages.Keeper].PID, daemon); gone == nil && len(descriptors) > 0 {
		o.locked(func() {
			o.samples = append(o.samples, sample{
				float64(vitals.HeapBytes) / hw.MiB, pss, float64(vitals.Goroutines), float64(len(descriptors)), float64(logFiles), float64(logBytes) / hw.MiB, float64(storeBytes) / hw.MiB,
			})
		})
	}
	return err
}

// usage counts blocks, since the store's files have holes.
func usage(dir string) (files int, bytes, largest int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var info syscall.Stat_t
		if syscall.Stat(path, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFREG {
			files, bytes, largest = files+1, bytes+512*info.Blocks, max(largest, 512*info.Blocks)
		}
		return nil
	})
	return files, bytes, largest
}

func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func (o *observer) report(last bool) Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	report := Report{Seed: o.Seed, Elapsed: messages.Duration(time.Since(o.began).Round(time.Second)), Counts: o.counts, RealModel: o.LlamaServer != "", Recoveries: []Recovery{}}
	for _, kind := range kinds() {
		times := o.recoveries[kind.name]
		if report.Faults += len(times); last && len(times) > 0 {
			report.Recoveries = append(report.Recoveries, Recovery{kind.name, len(times), quantile(times, 0.5), quantile(times, 0.99), times})
		}
	}
	if last {
		report.Trends = o.trends()
	}
	for i, n := 0, len(o.samples); i < len(report.Trends); i++ {
		trend := &report.Trends[i]
		trend.Values = make([]float64, n)
		for j, sample := range o.samples {
			trend.Values[j] = sample[i]
		}
		trend.Settled, trend.End = quantile(trend.Values[n/4:n*3/8], floor), quantile(trend.Values[n*7/8:], floor)
	}
	return report
}

func (r Report) judge() error {
	var grown []string
	for _, t := range r.Trends {
		if t.Judged && t.End > mostGrowth*t.Settled+t.slack {
			grown = append(grown, fmt.Sprintf("%s from %.1f to %.1f", t.Name, t.Settled, t.End))
		}
	}
	if len(grown) > 0 {
		return fmt.Errorf("there is an upward trend: %s", strings.Join(grown, "; "))
	}
	return nil
}
