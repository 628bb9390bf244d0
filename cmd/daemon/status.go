package daemon

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"bcode/messages"
	"bcode/supervisors/policy"
)

// rows is the whole tree, from snapshots.
func (d *daemon) rows() []messages.Status {
	keeperRow := messages.Status{Name: messages.Keeper, State: messages.Running, PID: os.Getppid(), Since: d.link.Since}
	rows := append([]messages.Status{keeperRow, d.ownRow()}, d.tree.Snapshot()...)
	for i := range rows {
		row := &rows[i]
		if row.PID != 0 {
			usage := d.meter.Of(row.PID)
			row.CPUPercent, row.MemoryBytes = usage.CPUPercent, usage.MemoryBytes
		}
		if group, name := messages.SplitName(row.Name); group == messages.Bridges {
			row.Queue = d.board.Queued(name)
			if m := d.team.member(row.Name); m != nil {
				row.Repo = m.current().Repo
			}
		}
	}
	return rows
}

func (d *daemon) ownRow() messages.Status {
	history := d.history.Load()
	row := messages.Status{Name: messages.Daemon, State: messages.Running, PID: os.Getpid(), Restarts: history.Restarts, Since: d.started}
	trouble := d.store.CheckSpace()
	if why := d.unready.Load(); why != nil {
		row.State, trouble = messages.Waiting, *why
	}
	switch {
	case errors.Is(trouble, errStopping):
		row.State, row.Activity = messages.Running, "stopping"
	case messages.KindOf(trouble) == messages.DiskFull:
		row.Failure, row.Error, row.Hint = messages.Transient, trouble.Error(), "free some disk space"
	case trouble != nil:
		row.Failure, row.Error, row.Hint = messages.Config, trouble.Error(), "mend that; bcode keeps trying, and has changed nothing"
	case history.Failure != nil && time.Since(d.started) < policy.ForCore().CoolOff.Std():
		row.Failure, row.Error, row.Hint = history.Failure.Class, history.Failure.Cause, history.Failure.Hint
	}
	return row
}

func (d *daemon) followEvents(ctx context.Context, query messages.EventQuery, send func(messages.Event) error) error {
	return d.events.Follow(ctx, query, d.store.Events, send)
}

func (d *daemon) followLogs(ctx context.Context, query messages.LogQuery, send func(messages.LogChunk) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	for _, actor := range query.Actors {
		readers.Go(func() error {
			log := d.logs.For(actor)
			forward := func(data []byte, end messages.LogPosition) error {
				return send(messages.LogChunk{Actor: actor, Data: data, End: end})
			}
			from, resumed := query.Resume[actor]
			if !resumed {
				tail, end, err := log.Tail(query.Lines)
				if from = end; err == nil {
					err = forward(tail, end)
				}
				if err != nil {
					return err
				}
			}
			return log.Follow(ctx, from, forward)
		})
	}
	return readers.Wait()
}
