package indexer

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"bcode/actors/kit/graph"
	"bcode/actors/kit/graph/files"
	"bcode/actors/kit/graph/parse"
	"bcode/supervisors/proc"
)

// ChildArg makes the binary the indexer's child.
const ChildArg = "__parser"

// job is one file for the child. Known is the hash of the text that the daemon has a record of.
type job struct {
	ID                int
	Root, Path, Known string
}

type reply struct {
	ID     int
	Record string
}

// ChildMain parses the files named on descriptor 3 until that ends, and answers on 4.
func ChildMain() error {
	const mostWorkers, heapGoal = 8, 160 << 20
	proc.Rename("bcode-parser")
	// Syntax trees die young, so collecting only near a limit saves much of the time.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(heapGoal)
	jobs, encoder := make(chan job, window), gob.NewEncoder(os.NewFile(4, "replies"))
	var sending sync.Mutex
	for range min(runtime.GOMAXPROCS(0), mostWorkers) {
		go func() {
			for j := range jobs {
				r := reply{j.ID, j.record()}
				sending.Lock()
				_ = encoder.Encode(r) // if the daemon is gone, so are the jobs
				sending.Unlock()
			}
		}()
	}
	for decoder := gob.NewDecoder(os.NewFile(3, "jobs")); ; {
		var j job
		if err := decoder.Decode(&j); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		jobs <- j
	}
}

func (j job) record() string {
	reader, err := files.Open(j.Root)
	if err != nil {
		return graph.Skipped(files.Unreadable)
	}
	defer reader.Close()
	text, skip := reader.Read(j.Path)
	switch {
	case skip != "":
		return graph.Skipped(skip)
	case j.Known != "" && j.Known == graph.Hash(text):
		return ""
	}
	return graph.Record(text, parse.File(j.Path, text))
}
