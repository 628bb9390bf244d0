package cli

import (
	"context"
	"fmt"
	"time"

	"bcode/messages"
	"bcode/messages/client"
	"bcode/store/backup"
	"bcode/supervisors/keeper"
)

type backupCmd struct {
	File string `arg:"" optional:"" help:"Where to write it. By default, a file in this folder that is named for the time."`
}

func (c backupCmd) Run(s *session) error {
	if c.File == "" {
		c.File = time.Now().Format("bcode-20060102-150405.zip")
	}
	done, err := client.Do(s.ctx, s.daemon(), messages.BackUp, absolute(c.File))
	if err != nil {
		return err
	}
	return show(s, done, func() string {
		return fmt.Sprintf("Saved %s. It holds your messages, so only you can read it.\n", done.File)
	})
}

type restoreCmd struct {
	File string `arg:"" help:"A file that 'bcode backup' wrote."`
}

func (c restoreCmd) Run(s *session) error {
	file, err := backup.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	wasRunning := false
	done, err := file.Restore(s.home, func(swap func() error) (err error) {
		wasRunning, err = keeper.Offline(context.WithoutCancel(s.ctx), s.home, swap)
		return err
	})
	if done.File = absolute(c.File); err == nil && wasRunning {
		_, err = ask(s, messages.ListRequests, messages.Query{Limit: 1}) // any call brings back what was up
	}
	if err != nil {
		return err
	}
	return show(s, done, func() string {
		text := "Restored " + done.File + ".\n"
		if done.SetAside != "" {
			text += "The store that it replaces is kept in " + done.SetAside + "; delete it when you are sure.\n"
		}
		if !wasRunning {
			text += "Run `bcode up` to bring the tree online.\n"
		}
		return text
	})
}
