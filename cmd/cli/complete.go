package cli

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"bcode/messages"
	"bcode/store/paths"
	"bcode/ui"
)

// completeArg is how the shells' scripts call bcode: then come the words typed, the last one unfinished.
const completeArg = "_complete"

// completeWithin keeps a stuck daemon from holding up the shell.
const completeWithin = time.Second

//go:embed completions
var completions embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c completionCmd) Run(s *session) error {
	script, err := completions.ReadFile("completions/bcode." + c.Shell)
	if err != nil {
		return err
	}
	return showText(s, string(script))
}

// showText is for a command whose whole result is a document.
func showText(s *session, text string) error {
	return show(s, struct {
		Text string `json:"text"`
	}{text}, func() string { return text })
}

// cursor is the place in the grammar that some words lead to.
type cursor struct {
	node *kong.Node
	// flag still needs its value, and list may take more.
	flag, list *kong.Flag
	arguments  int
	home       string
}

func cursorAfter(words []string) (c cursor, ok bool) {
	parser, err := newParser(&globals{}, words)
	if err != nil {
		return c, false
	}
	c.node = parser.Model.Node
	for _, word := range words {
		_, reached := descend(c.node, word)
		switch {
		case c.flag != nil:
			if c.flag.Name == "home" {
				c.home = word
			} else if c.flag.IsSlice() && !takesText(c.node) {
				c.list = c.flag
			}
			c.flag = nil
		case strings.HasPrefix(word, "-"):
			if c.node.DefaultCmd != nil && !isGlobal(word) {
				c.node = c.node.DefaultCmd
			}
			if c.flag, c.list = flagNamed(c.node, word), nil; c.flag != nil && c.flag.IsBool() {
				c.flag = nil
			}
		case reached != nil:
			c.node = reached
		case c.list == nil:
			c.arguments++
		}
	}
	return c, true
}

// value is the flag or argument that the next word would fill, or nil.
func (c cursor) value() *kong.Value {
	if flag := cmp.Or(c.flag, c.list); flag != nil {
		return flag.Value
	}
	if last := len(c.node.Positional) - 1; c.arguments <= last || (last >= 0 && c.node.Positional[last].IsSlice()) {
		return c.node.Positional[min(c.arguments, last)]
	}
	return nil
}

func (c cursor) commands() (offers []ui.Word) {
	for _, child := range c.node.Children {
		if !child.Hidden {
			offers = append(offers, ui.Word{Text: child.Name, Help: child.Help})
		}
	}
	return offers
}

func (c cursor) flags() (offers []ui.Word) {
	for _, flag := range slices.Concat(cmp.Or(c.node.DefaultCmd, c.node).AllFlags(true)...) {
		offers = append(offers, ui.Word{Text: "--" + flag.Name, Help: flag.Help})
	}
	return offers
}

// complete is for the interface, which asks while it draws and so gets nothing that needs the daemon.
func complete(words []string) []ui.Word {
	c, ok := cursorAfter(words)
	if !ok {
		return nil
	}
	return append(c.commands(), c.flags()...)
}

// completeForShell prints each offer with a tab and its help. With none, the shell offers files.
func completeForShell(out io.Writer, typed []string) {
	if len(typed) == 0 {
		return
	}
	var words []string
	// stem is the start of the last word, which is not being completed.
	var stem string
	for _, word := range typed {
		stem = ""
		if flag, value, joined := strings.Cut(word, "="); joined && strings.HasPrefix(flag, "--") {
			words, stem, word = append(words, flag), flag+"=", value
		}
		words = append(words, word)
	}
	partial := words[len(words)-1]
	c, ok := cursorAfter(words[:len(words)-1])
	if !ok {
		return
	}
	offers := c.commands()
	if value := c.value(); c.flag == nil && strings.HasPrefix(partial, "-") {
		offers = c.flags()
	} else if value != nil {
		if cut := strings.LastIndexByte(partial, ',') + 1; value.IsSlice() {
			stem, partial = stem+partial[:cut], partial[cut:]
		}
		offers = c.values(value)
	}
	for _, offer := range offers {
		if strings.HasPrefix(offer.Text, partial) && !strings.ContainsFunc(offer.Text, func(r rune) bool { return r < ' ' || messages.Unsafe(r) }) {
			fmt.Fprintf(out, "%s%s\t%s\n", stem, offer.Text, messages.Brief(offer.Help, 70))
		}
	}
}

// values never starts the daemon.
func (c cursor) values(value *kong.Value) []ui.Word {
	if value.Enum != "" {
		return plainWords(value.EnumSlice())
	}
	if c.home != "" {
		_ = os.Setenv(paths.HomeVariable, c.home) // an argument holds no NUL
	}
	home, err := paths.Find()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), completeWithin)
	defer cancel()
	return namesFor(&session{ctx: ctx, home: home, stdout: io.Discard, stderr: io.Discard, start: startNever}, c.node, value)
}
