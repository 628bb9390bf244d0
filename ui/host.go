// Package ui is the terminal interface. It reads from the daemon through the client,
// and changes things only by running the commands that a user could type.
package ui

import (
	"context"
	"io"

	"github.com/gdamore/tcell/v2"

	"bcode/messages"
	"bcode/messages/client"
)

// Host is what the interface is handed.
type Host struct {
	// Screen has not been initialised yet.
	Screen tcell.Screen
	Daemon *client.Client
	Shell  messages.Shell
	// Run runs a command in this process.
	Run func(context.Context, Command) error
	// Complete lists the commands and flags that can follow some words.
	Complete func(words []string) []Word
	// Settings reads the configuration afresh.
	Settings func() (Settings, error)
	// Log gets a line for each operation.
	Log io.Writer

	// View is the name of the one to start in, and Task a task to open.
	View, Task string
	// Team narrows the team view. With no limits, it shows plenty of each list.
	Team messages.OverviewQuery
}

// Command is one run of a command line.
type Command struct {
	Args           []string
	Stdout, Stderr io.Writer
	// User is nil for a view's own reading, which must neither ask nor start the daemon.
	User User
}

// User answers a command's questions. Both methods wait, and give up when the command is interrupted.
type User interface {
	Confirm(question string) bool
	Secret(what string) (string, error)
}

// Word is one completion.
type Word struct{ Text, Help string }

// Settings are those that the views show or depend on.
type Settings struct {
	// Repo is the checkout that the user is in, if any.
	Repo                        string
	Config, State, Logs, Models string
	NoSandbox                   bool
	// Agents can be given a task.
	Agents []string
}
