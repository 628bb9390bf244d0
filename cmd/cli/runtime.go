package cli

import (
	"bcode/messages"
	"bcode/messages/client"
	"bcode/ui/render"
)

type runtimeCmd struct {
	Start   runtimeStartCmd  `cmd:"" help:"Load the local model now, and wait until it is served."`
	Restart runtimeStartCmd  `cmd:"" help:"Load it again."`
	Stop    runtimeStopCmd   `cmd:"" help:"Unload it. Its next use loads it again."`
	Status  runtimeStatusCmd `cmd:"" help:"Show its state and placement. This never wakes it."`
	Logs    runtimeLogsCmd   `cmd:"" help:"Show what llama-server printed."`
}

type runtimeStartCmd struct {
	Afresh bool `help:"Try the full placement again, although it once ran out of memory."`
}

func (c runtimeStartCmd) Run(s *session) error {
	runtime, err := client.Do(s.ctx, s.daemon(), messages.StartRuntime, messages.RuntimeStart{Shell: shell(""), Restart: s.verb == "restart", Afresh: c.Afresh})
	if err == nil {
		err = show(s, runtime, func() string { return render.Runtime(runtime) })
	}
	if err == nil && runtime.Actor.State != messages.Running {
		return messages.Errorf(messages.NeedsUser, "the local model is %s", runtime.State)
	}
	return err
}

type runtimeStopCmd struct{}

func (runtimeStopCmd) Run(s *session) error {
	return s.stopActors(messages.Control{Action: messages.Stop, Group: messages.Inference})
}

type runtimeStatusCmd struct{}

func (runtimeStatusCmd) Run(s *session) error {
	runtime, err := ask(s.ifRunning(), messages.ShowRuntime, struct{}{})
	if messages.KindOf(err) == messages.NotRunning {
		runtime = messages.Runtime{State: string(messages.Stopped), Actor: messages.Status{Name: messages.Inference, State: messages.Stopped}}
	} else if err != nil {
		return err
	}
	return show(s, runtime, func() string { return render.Runtime(runtime) })
}

type runtimeLogsCmd struct{ tailFlags }

func (c runtimeLogsCmd) Run(s *session) error {
	return logsCmd{Names: []string{messages.Inference}, tailFlags: c.tailFlags}.Run(s)
}
