package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"bcode/messages"
	"bcode/store/config"
	"bcode/ui/render"
)

// fileList takes paths with commas between them, or several arguments.
type fileList struct {
	Files []string `sep:"none" placeholder:"PATH" help:"The files that it is about."`
}

// all does not split inside the braces of a glob.
func (f fileList) all() (files []string) {
	for _, list := range f.Files {
		depth := 0
		for _, file := range strings.FieldsFunc(list, func(r rune) bool {
			depth += strings.Count(string(r), "{") - strings.Count(string(r), "}")
			return r == ',' && depth <= 0
		}) {
			if file = strings.TrimSpace(file); file != "" {
				files = append(files, file)
			}
		}
	}
	return files
}

// textFlags are the body of a message.
type textFlags struct {
	Details     string `xor:"details" placeholder:"TEXT" help:"The rest of it."`
	DetailsFile string `xor:"details" placeholder:"PATH" help:"Read the details from a file, or from stdin with -."`
	fileList
	Task string `placeholder:"NAME" help:"A label for the larger piece of work."`
}

// details reads no more than is needed to know that a file is too large.
func (f textFlags) details(stdin io.Reader) (string, error) {
	if f.DetailsFile == "" {
		return f.Details, nil
	}
	if f.DetailsFile != "-" {
		file, err := os.Open(f.DetailsFile)
		if err != nil {
			return "", fmt.Errorf("cannot read the details: %w", err)
		}
		defer file.Close()
		stdin = file
	}
	text, err := io.ReadAll(io.LimitReader(config.Decoded(stdin), messages.MaxMessageBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the details: %w", err)
	}
	return string(text), nil
}

func (f textFlags) draft(s *session, role messages.Role, summary string) (messages.Draft, error) {
	kind := "msg"
	if role.Asks() {
		kind = "req"
	}
	details, err := f.details(s.stdin)
	return messages.Draft{Within: os.Getenv(messages.RequestVariable), Place: place(""), Message: messages.Message{
		ID: messages.NewID(kind), Role: role, Task: f.Task, Summary: summary, Details: details, Files: f.all(),
	}}, err
}

// messageFlags are those of every command that sends a message of its own.
type messageFlags struct {
	ToAgent   string `aliases:"to" placeholder:"NAME" help:"The recipient."`
	FromAgent string `aliases:"from" env:"BCODE_AGENT" default:"operator" placeholder:"NAME" help:"The sender. The default is operator."`
	Summary   string `required:"" placeholder:"TEXT" help:"What it says, in short."`
	textFlags
	Role string `hidden:""`
}

func (f messageFlags) message(s *session, role messages.Role) (messages.Draft, error) {
	draft, err := f.draft(s, cmp.Or(messages.Role(messages.Fold(f.Role)), role), f.Summary)
	draft.From, draft.To = f.FromAgent, f.ToAgent
	return draft, cmp.Or(err, draft.Validate())
}

// sendCmd is also done, blocked and review, whose names are their roles.
type sendCmd struct {
	messageFlags
	RequestID string `placeholder:"ID" help:"The request that it is about. The recipient is then its other party by default."`
}

func (c sendCmd) Run(s *session) error {
	role := messages.Role(s.verb)
	if !role.IsOutcome() {
		role = messages.RoleHandoff
	}
	draft, err := c.message(s, role)
	if err != nil {
		return err
	}
	if draft.RequestID = c.RequestID; draft.Role.Asks() {
		return waitFlags{}.submit(s, draft)
	}
	return s.post(draft)
}

// post sends a message that asks for nothing.
func (s *session) post(draft messages.Draft) error {
	receipt, err := ask(s, messages.Send, draft)
	if err != nil {
		return err
	}
	receipt.Message.Details = draft.Details
	return show(s, receipt.Message, func() string {
		text := fmt.Sprintf("%s sent to %s.", receipt.Message.ID, receipt.Message.To)
		if request := receipt.Request; request != nil {
			text += fmt.Sprintf(" %s is %s.", request.ID, request.State)
		} else if draft.Role.IsOutcome() {
			text += " It is linked to no request; --request-id names one."
		}
		return text + "\n"
	})
}

// queryFlags select the newest records.
type queryFlags struct {
	Agent string `placeholder:"NAME" help:"Only this agent's."`
	Limit count  `default:"20" help:"How many, newest last. 0 is all."`
}

func (f queryFlags) query() messages.Query {
	return messages.Query{Agent: f.Agent, Limit: int(f.Limit)}
}

const noMessages = "No messages."

type readCmd struct{ queryFlags }

func (c readCmd) Run(s *session) error {
	return list(s, messages.ListMessages, c.query(), render.Messages, noMessages)
}

type latestCmd struct {
	Agent string `placeholder:"NAME" help:"Only this agent's."`
	Limit count  `default:"1" help:"How many."`
}

func (c latestCmd) Run(s *session) error { return readCmd{queryFlags(c)}.Run(s) }

type watchCmd struct {
	queryFlags
	Interval messages.Duration `hidden:""`
}

func (c watchCmd) Run(s *session) error {
	query := new(c.query())
	return follow(s, messages.FollowMessages, query, func(m messages.Message) error {
		query.After, query.Limit = m.Number, 0
		return show(s, m, func() string { return render.Message(m) })
	})
}
