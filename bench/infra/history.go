package infra

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bcode/bench/rig"
	"bcode/messages"
)

var historySizes = []int{100, 100_000, 1_000_000}

const (
	// importGoalSize is the size whose import has a goal.
	importGoalSize = 100_000
	fourAgents     = "codex hermes claude openclaw"
)

// stocked is a running bcode with a history, and an agent connected to it.
type stocked struct {
	*rig.Rig
	agent         *mcp.ClientSession
	importSeconds float64
	// answered is the id of a request that has its reply.
	answered string
}

// measureHistory stocks one daemon for each size, and keeps them all running, so
// that each operation can be timed on them in turn.
func measureHistory(bcode string, ready []stocked) ([]Goal, error) {
	if len(ready) == len(historySizes) {
		return compareHistories(ready)
	}
	return inRig(bcode, func(r *rig.Rig) (goals []Goal, err error) {
		defer func() { err = cmp.Or(err, r.Run("down").Err()) }()
		config := "agents:\n"
		for agent := range strings.FieldsSeq(fourAgents) {
			config += "  " + agent + ": {command: [cat]}\n"
		}
		if err := cmp.Or(r.Configure(config), r.Run("up").Err(), writeInbox(r.Root, historySizes[len(ready)])); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := r.Run("import", r.Root).Err(); err != nil {
			return nil, err
		}
		s := stocked{Rig: r, importSeconds: time.Since(began).Seconds()}
		request, err := rig.JSON[messages.Request](r.Run("request", "--to-agent", "hermes", "--summary", "hello", "--wait", "--json"))
		if s.answered = request.ID; err != nil {
			return nil, err
		}
		transport := &mcp.CommandTransport{Command: r.Command("mcp", "--agent", "codex")}
		if s.agent, err = mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(context.Background(), transport, nil); err != nil {
			return nil, err
		}
		defer s.agent.Close()
		return measureHistory(bcode, append(ready, s))
	})
}

// writeInbox makes an old inbox in which a third of the messages are requests, and
// one request in ten was never answered.
func writeInbox(dir string, size int) error {
	file, err := os.Create(filepath.Join(dir, "inbox.jsonl"))
	if err != nil {
		return err
	}
	out, random, agents := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1)), strings.Fields(fourAgents)
	start, from, to, request := time.Now().Add(-time.Duration(size)*time.Second), "", "", ""
	for i := range size {
		at := start.Add(time.Duration(i) * time.Second)
		id, role, about := fmt.Sprintf("msg-%d.%06d", at.Unix(), random.IntN(1e6)), "handoff", ""
		switch {
		case i%3 == 0:
			pair := random.Perm(len(agents))
			from, to, role, request = agents[pair[0]], agents[pair[1]], "request", id
		case i%3 == 1 && random.IntN(10) > 0:
			from, to, role, about = to, from, []string{"done", "review", "closed", "blocked"}[random.IntN(4)], request
		}
		fmt.Fprintf(out, `{"id": %q, "timestamp": %q, "from": %q, "to": %q, "role": %q, "task": "task %d", "summary": "Message number %d", "details": %q, "files": ["src/file%d.go"], "request_id": %q}`+"\n",
			id, at.UTC().Format(time.RFC3339Nano), from, to, role, i, i, strings.Repeat("Some words of detail. ", random.IntN(20)), i%500, about)
	}
	return errors.Join(out.Flush(), file.Close())
}

// operation is timed in round n.
type operation struct {
	name string
	run  func(s stocked, n int) error
}

// In the arguments of both kinds, # stands for the round. In a tool's, @ is an answered request.
func viaCommand(line string) operation {
	return operation{"`" + strings.Fields(line)[0] + "`", func(s stocked, n int) error {
		return s.Run(strings.Fields(strings.ReplaceAll(line, "#", fmt.Sprint(n)))...).Err()
	}}
}

func viaTool(name, arguments string) operation {
	return operation{"MCP `" + name + "`", func(s stocked, n int) error {
		raw := json.RawMessage(strings.NewReplacer("#", fmt.Sprint(n), "@", s.answered).Replace(arguments))
		result, err := s.agent.CallTool(context.Background(), &mcp.CallToolParams{Name: name, Arguments: raw})
		if err == nil && result.IsError {
			err = fmt.Errorf("%s: %+v", name, result.Content[0])
		}
		return err
	}}
}

func compareHistories(all []stocked) ([]Goal, error) {
	fmt.Printf("\n| Stored messages | %d | %d | %d |\n|---|--:|--:|--:|\n| `import` |", historySizes[0], historySizes[1], historySizes[2])
	for _, s := range all {
		fmt.Printf(" %.2f s |", s.importSeconds)
	}
	time.Sleep(10 * time.Second) // for the store to finish compacting
	worst := Goal{Limit: 1.5}
	for _, op := range []operation{
		viaCommand("ps"), viaCommand("status"), viaCommand("requests"), viaCommand("ops-next"),
		viaTool("inbox", "{}"), viaTool("team", "{}"),
		viaCommand("request --to-agent hermes --summary hello --wait"),
		viaCommand("claim --agent claude --scope command-# --files command-#"),
		viaTool("send", `{"to":"claude","summary":"hello"}`), viaTool("ask", `{"to":"hermes","summary":"hello"}`),
		viaTool("wait", `{"request_id":"@"}`),
		viaTool("claim", `{"scope":"tool-#","files":["tool-#"]}`), viaTool("release", `{"scope":"tool-#"}`),
	} {
		times := make([][]float64, len(all))
		for n := range calls {
			for i, s := range all {
				took, err := median(1, func(begin func()) error { begin(); return op.run(s, n) })
				if err != nil {
					return nil, err
				}
				times[i] = append(times[i], took)
			}
		}
		fmt.Printf("\n| %s |", op.name)
		for i := range times {
			slices.Sort(times[i])
			fmt.Printf(" %.2f ms |", times[i][calls/2])
			if ratio := times[i][calls/2] / times[0][calls/2]; ratio > worst.Measured {
				worst.Name, worst.Measured = fmt.Sprintf("Worst slowdown with history (%s, %d messages)", op.name, historySizes[i]), ratio
			}
		}
	}
	fmt.Println()
	return []Goal{worst, {"Import of 100,000 messages, seconds", all[slices.Index(historySizes, importGoalSize)].importSeconds, 10}}, nil
}
