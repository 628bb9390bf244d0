package infra

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"bcode/bench/model"
	"bcode/bench/rig"
	"bcode/messages"
)

const tasksAtOnce = 20

// measureTasks times a task's start, and `ps` beside many tasks.
func measureTasks(r *rig.Rig) (goals []Goal, err error) {
	defer func() { err = cmp.Or(err, r.Run("down").Err()) }()
	scripted, called := &model.Server{}, make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		select {
		case called <- struct{}{}:
		default:
		}
		// A quick model takes this long.
		time.Sleep(time.Second)
		scripted.ServeHTTP(w, request)
	}))
	defer server.Close()
	script := model.Script{}
	for i := range 100 {
		script.Tools = append(script.Tools, model.Tool{Name: "shell", Arguments: fmt.Sprintf(`{"command": "echo %d >>notes"}`, i)})
	}
	scripted.Play(script)
	err = cmp.Or(r.Lend("bwrap"), fill(r, 10_000), r.Run("provider", "use", "openai-compatible", "--base-url", server.URL+"/v1", "--model", "scripted").Err(), r.Run("index").Err())
	checkout, checkoutErr := timeCheckout(r, 5)
	if err := cmp.Or(err, checkoutErr); err != nil {
		return nil, err
	}
	create := func() (messages.Task, error) {
		return rig.JSON[messages.Task](r.Run("task", "create", "--detach", "--json", "Make Value4242 return its double"))
	}

	// Without the contract, the first call is the attempt's own, which needs the context pack.
	var starts [2]float64
	for i, contract := range []bool{true, false} {
		if err := r.Configure(fmt.Sprintf("task: {contract: %t, parallel: %d}", contract, tasksAtOnce)); err != nil {
			return nil, err
		}
		var task messages.Task
		starts[i], err = median(5, func(begin func()) (err error) {
			if task.ID != "" {
				err = r.Run("task", "cancel", task.ID).Err()
			}
			for len(called) > 0 {
				<-called
			}
			if begin(); err == nil {
				task, err = create()
			}
			if err == nil {
				<-called
			}
			return err
		})
		if err = cmp.Or(err, r.Run("task", "cancel", task.ID).Err()); err != nil {
			return nil, err
		}
	}

	timePs := func() (float64, error) {
		return median(calls, func(begin func()) error { begin(); return r.Run("ps").Err() })
	}
	idle, err := timePs()
	for range tasksAtOnce {
		_, createErr := create()
		err = cmp.Or(err, createErr)
	}
	for deadline := time.Now().Add(2 * time.Minute); strings.Count(r.Run("task", "list").Stdout, string(messages.Implementing)) < tasksAtOnce && err == nil; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			err = fmt.Errorf("the tasks did not all start: %s", r.Run("task", "list"))
		}
	}
	busy, busyErr := timePs()
	fmt.Printf("\nOn 10,000 files `git worktree add` takes %.0f ms, and creation to the first model call %.0f ms, or %.0f ms if that is the attempt's own.\n", checkout, starts[0], starts[1])
	fmt.Printf("`ps` takes %.1f ms idle, and %.1f ms with %d tasks at work.\n", idle, busy, tasksAtOnce)
	return []Goal{
		{"Creation to the first model call, beyond `git worktree add`, ms", max(starts[0], starts[1]) - checkout, 300},
		{"`ps` with 20 tasks at work ÷ idle", busy / idle, 2},
	}, cmp.Or(err, busyErr)
}
