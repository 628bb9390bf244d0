// Package daemon wires the actors into the tree and the routes into the socket.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"bcode/actors/api"
	"bcode/actors/board"
	"bcode/actors/gateway"
	"bcode/actors/hardware"
	"bcode/actors/inference"
	"bcode/actors/kit/contracts"
	"bcode/actors/notifier"
	"bcode/actors/tasks"
	"bcode/actors/upkeep"
	"bcode/actors/worktrees"
	"bcode/hw"
	"bcode/messages"
	"bcode/store"
	"bcode/store/config"
	"bcode/store/paths"
	"bcode/supervisors"
	"bcode/supervisors/events"
	"bcode/supervisors/keeper"
	"bcode/supervisors/logs"
	"bcode/supervisors/mailbox"
	"bcode/supervisors/policy"
	"bcode/supervisors/proc"
	"bcode/supervisors/wake"
)

const (
	retryBoot      = 250 * time.Millisecond
	checkHomeEvery = 2 * time.Second
)

var (
	errKeeperLost = errors.New("the keeper died")
	errHomeGone   = errors.New("bcode's home was deleted")
	errStopping   = messages.Errorf(messages.Busy, "the daemon is stopping")
)

type daemon struct {
	home   paths.Paths
	link   *keeper.Link
	store  *store.Store
	events *events.Bus
	logs   *logs.Dir
	tree   *supervisors.Tree
	runner *proc.Runner
	meter  hw.Meter
	team   *team
	intel  intel

	gateway        *gateway.Gateway
	inference      *inference.Inference
	tasks          *tasks.Tasks
	board          *board.Board
	boardInbox     *mailbox.Mailbox[messages.BoardInbox]
	worktreesInbox *mailbox.Mailbox[messages.WorktreesInbox]
	scanner        contracts.Scanner
	inspector      worktrees.Inspector
	importing      sync.Mutex
	// core holds the core actors that have been started, in order.
	core []string

	hasAgentSocket bool
	started        time.Time
	history        atomic.Pointer[messages.History]
	// unready is why only `ps` is answered, or nil.
	unready atomic.Pointer[error]
}

// Main is the daemon process.
func Main(home paths.Paths) error {
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	ctx, end := context.WithCancelCause(signalled)
	defer end(nil)
	// Its output goes to the keeper, whose death must not be fatal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	go proc.ExpectMany()
	link, err := keeper.Inherit(home)
	if err != nil {
		return err
	}
	d, err := assemble(home, link, end)
	if err != nil {
		return err
	}
	d.serve(ctx, end)
	memo := d.team.lastMemo()
	err = d.shutDown()
	if errors.Is(context.Cause(ctx), errKeeperLost) && !link.Tied && keeper.WasUp(home) {
		link.Memo, link.Deaths = memo, []string{errKeeperLost.Error()}
		if err = link.StartKeeper(); err != nil {
			d.logs.For(messages.Daemon).Notef("%v, and another cannot be started: %v", errKeeperLost, err)
		}
		return err
	}
	d.runner.Sweep()
	return err
}

func assemble(home paths.Paths, link *keeper.Link, end context.CancelCauseFunc) (d *daemon, err error) {
	d = &daemon{
		home: home, link: link, store: store.New(home.Database()), logs: logs.NewDir(home.Logs),
		boardInbox: mailbox.New[messages.BoardInbox](messages.Board), worktreesInbox: mailbox.New[messages.WorktreesInbox](messages.Worktrees),
		started: time.Now(),
	}
	d.history.Store(&messages.History{})
	if d.runner, err = proc.NewRunner(link.Owner); err != nil {
		return nil, err
	}
	d.events = events.New(d.store.AddEvent)
	d.tree = supervisors.NewTree(context.Background(), d.store, d.events, d.logs)
	if d.team, err = newTeam(d, link.Attach(func() { end(errKeeperLost) }), end); err != nil {
		return nil, err
	}
	d.board = &board.Board{Store: d.store, Events: d.events, Inbox: d.boardInbox, Team: d.team}
	d.inference = &inference.Inference{Store: d.store, Tree: d.tree, Setup: d.inferenceSetup}
	d.gateway = &gateway.Gateway{Store: d.store, Home: home, Inbox: mailbox.New[messages.GatewayInbox](messages.Gateway), Local: models{d}.Local}
	d.tasks = &tasks.Tasks{Daemon: forTasks{models{d}}, Store: d.store, Events: d.events, Tree: d.tree, Runner: d.runner, Home: home, Board: d.boardInbox}
	return d, nil
}

// serve brings the tree up in order and returns when ctx ends. If the store cannot
// be opened, the api starts alone to say why, and the rest follows when it can.
func (d *daemon) serve(ctx context.Context, end context.CancelCauseFunc) {
	doors := api.API{{Socket: d.link.Socket, Routes: d.ownerRoutes(), Admit: d.admit}}
	if socket, err := keeper.Listen(d.home.AgentSocket()); err != nil {
		fmt.Fprintln(os.Stderr, "agents get no MCP server: cannot make their socket:", err)
	} else {
		doors, d.hasAgentSocket = append(doors, api.Door{Socket: socket, Routes: d.agentRoutes(), Admit: d.admit}), true
	}
	for {
		err := d.boot(ctx)
		if err == nil {
			d.tree.Recall(messages.API)
			d.unready.Store(nil)
		} else {
			d.unready.Store(&err)
		}
		d.startCore(ctx, messages.API, doors.Run)
		if err == nil || !wake.Sleep(ctx, retryBoot) || !d.link.HomeExists() {
			break
		}
	}
	for d.link.HomeExists() && wake.Sleep(ctx, checkHomeEvery) {
	}
	end(errHomeGone)
}

func (d *daemon) boot(ctx context.Context) error {
	_ = os.RemoveAll(d.home.Scratch()) // first, since it may be what fills the disk
	if err := d.store.Open(); err != nil {
		return err
	}
	lastEvent, eventsErr := d.store.LastEventID()
	history, historyErr := d.store.History(messages.Daemon)
	enrolments, enrolmentsErr := d.store.Enrolments()
	if err := cmp.Or(eventsErr, historyErr, enrolmentsErr, os.MkdirAll(d.home.Scratch(), 0o700)); err != nil {
		return errors.Join(err, d.store.Close())
	}
	d.events.ContinueAfter(lastEvent)
	d.countDeaths(history)

	d.startCore(ctx, messages.Board, d.board.Run)
	d.startCore(ctx, messages.Gateway, d.gateway.Run)
	d.startCore(ctx, messages.Hardware, hardware.Hardware{Runner: d.runner, Meter: &d.meter}.Run)
	d.startIntel(ctx)
	d.startCore(ctx, messages.Upkeep, upkeep.Upkeep{
		Store: d.store, Home: d.home, Board: d.boardInbox, Retention: func() config.Retention { return d.team.Config().Retention },
	}.Run)
	d.startCore(ctx, messages.Worktrees, (&worktrees.Worktrees{
		Store: d.store, Events: d.events, Runner: d.runner, Inbox: d.worktreesInbox, Scratch: d.home.Scratch(), InUse: d.requestIn,
	}).Run)
	d.startCore(ctx, messages.Notifier, notifier.Notifier{
		Store: d.store, Events: d.events, Runner: d.runner, Command: func() []string { return d.team.Config().Notify.Command },
	}.Run)
	d.team.restore(enrolments)
	return nil
}

// countDeaths records the daemons before this one, then tells the keeper that it has.
func (d *daemon) countDeaths(history messages.History) {
	history.Failure = nil
	for _, cause := range d.link.Deaths {
		history.Restarts++
		history.Failure = messages.Fail(messages.Crash, "%s", cause).WithHint("it has restarted; `bcode logs daemon` may say why")
		d.events.Publish(messages.Event{Kind: messages.ActorFailed, Actor: messages.Daemon, Failure: messages.Crash, Text: history.Failure.Error()})
	}
	d.events.Publish(messages.Event{Kind: messages.ActorStarted, Actor: messages.Daemon, Text: "running, version " + messages.Version})
	if len(d.link.Deaths) > 0 {
		d.store.SaveHistory(messages.Daemon, history)
		_ = d.store.Flush() // the store tries again by itself
		d.team.remember()
	}
	d.history.Store(&history)
}

// startCore returns when the actor runs, or has had its first chance to.
func (d *daemon) startCore(ctx context.Context, name string, run func(context.Context, *supervisors.Self) error) {
	if slices.Contains(d.core, name) {
		return
	}
	d.core = append(d.core, name)
	d.tree.Start(supervisors.Actor{Name: name, Rules: policy.ForCore, Run: func(ctx context.Context, self *supervisors.Self) error {
		self.HealthyAfter(policy.ForCore().CoolOff.Std())
		return run(ctx, self)
	}})
	_ = d.tree.Await(ctx, func() bool { return d.tree.Status(name).State != messages.Starting })
}

func (d *daemon) admit(route string) error {
	why := d.unready.Load()
	switch {
	case why == nil || route == string(messages.Ps):
		return nil
	case messages.KindOf(*why) == messages.DiskFull:
		return cmp.Or(d.store.CheckSpace(), messages.Errorf(messages.Busy, "the daemon is opening its store"))
	}
	return *why
}

// shutDown stops the team, then the core, then the store.
func (d *daemon) shutDown() error {
	d.unready.Store(&errStopping)
	d.tasks.Close()
	err := d.team.close()
	err = errors.Join(err, d.stopServers())
	for _, name := range slices.Backward(d.core) {
		err = errors.Join(err, d.tree.Stop(name))
	}
	d.events.Publish(messages.Event{Kind: messages.ActorStopped, Actor: messages.Daemon, Text: "stopped"})
	return errors.Join(err, d.store.Close())
}
