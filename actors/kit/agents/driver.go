package agents

import (
	"time"

	"bcode/messages"
)

// driver is all that is particular to one CLI.
type driver struct {
	// invoke sets the arguments of a run.
	invoke func(*invocation) error
	// The readers get each line, and then the exit status. Any may be nil.
	stdout, stderr func(t *transcript, line string)
	exit           func(t *transcript, status int)

	// safeInPlace is true if invoke alone keeps the CLI from changing the checkout
	// and from running what the repository names.
	safeInPlace bool
	// nests is true if the CLI builds a sandbox of its own, which must work inside ours.
	nests bool
	// resumes is true if the CLI can continue a conversation.
	resumes bool
	// longestPrompt is in bytes, or 0 if the CLI takes any. Beyond it one fails, and another drops the end.
	longestPrompt int
	// hidden are the repository's top-level files from which the CLI would run commands.
	hidden []string
	// state is what the CLI must write, relative to the home folder.
	state []string

	// folders and variables, given as globs, are all of the user's that it gets in a Box.
	folders   []folder
	variables []string
	// keyIn, if set, gives the variable for a key that the CLI keeps among things that must stay private.
	keyIn func(env messages.Env) messages.Env

	// loggedOut, if set, reads the output of loginCheck.
	loginCheck     []string
	loggedOut      func(output string) bool
	login, install string
}

func driverFor(name string) driver {
	return map[string]func() driver{
		"claude": claude, "codex": codex, "gemini": gemini, "hermes": hermes, "openclaw": openclaw, "opencode": opencode,
	}[name]()
}

// invocation is a run being put together.
type invocation struct {
	prompt string // goes to stdin
	// edit allows changes to dir, and resume is the conversation to continue.
	edit   bool
	resume string
	// contained is true in a Box, which is fence enough for the CLI to run commands.
	contained bool
	// team is the command line of bcode's MCP server, for a CLI that takes one.
	team []string
	// local is set if the CLI is to use the local model.
	local   *localModel
	dir     string
	scratch string // a folder that lasts as long as the run
	timeout time.Duration
	args    []string
	env     messages.Env
}

// byReach picks a flag's value for a run that may only read, may edit, or may run commands too.
func (in *invocation) byReach(read, edit, run string) string {
	switch {
	case in.edit && in.contained:
		return run
	case in.edit:
		return edit
	}
	return read
}

// resumeWith adds the flag that continues a conversation, if there is one to continue.
func (in *invocation) resumeWith(flag string) {
	if in.resume != "" {
		in.args = append(in.args, flag, in.resume)
	}
}

// InstallCommand says how a known CLI is installed.
func InstallCommand(name string) string { return driverFor(name).install }
