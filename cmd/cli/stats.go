package cli

import (
	"bcode/messages"
	"bcode/ui/render"
)

type statsCmd struct {
	Since messages.Duration `placeholder:"TIME" help:"Only tasks created within this time, such as 24h or 7d."`
}

func (c statsCmd) Run(s *session) error { return call(s, messages.ShowStats, c.Since, render.Stats) }
