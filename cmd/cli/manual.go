package cli

import (
	"bcode/cmd/manual"
	"bcode/messages"
)

type manualCmd struct {
	Markdown bool `help:"Print Markdown, not a man page."`
}

func (c manualCmd) Run(s *session) error {
	parser, err := newParser(&globals{}, nil)
	if err != nil {
		return err
	}
	page := manual.Of(parser.Model.Node, description)
	if c.Markdown {
		return showText(s, page.Markdown())
	}
	return showText(s, page.Man(messages.Version))
}
