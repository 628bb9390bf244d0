// Package manual turns the commands' definitions into a man page and a Markdown page.
package manual

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Page is the reference, in no format yet.
type Page struct {
	description string
	globals     []term
	sections    []section
}

type section struct {
	title    string
	commands []command
}

type command struct {
	usage, help string
	terms       []term
}

// term is a flag, an argument or the like, and what it means.
type term struct{ name, help string }

// Of reads a grammar. Hidden commands and flags are left out.
func Of(root *kong.Node, description string) Page {
	page := Page{description: description, globals: flagsOf(root)}
	// Many commands share their flags, which are spelt out for the first of them.
	firstWith := map[string]string{}
	for _, leaf := range root.Leaves(true) {
		c := command{usage: Usage(leaf), help: leaf.Help}
		if len(leaf.Aliases) > 0 {
			c.help += " Also: " + strings.Join(leaf.Aliases, ", ") + "."
		}
		for _, argument := range leaf.Positional {
			c.terms = append(c.terms, term{strings.ToUpper(argument.Name), argument.Help})
		}
		c.terms = append(c.terms, flagsOf(leaf)...)
		if key := fmt.Sprint(c.terms); firstWith[key] == "" {
			firstWith[key] = pathOf(leaf)
		} else if len(c.terms) > 2 {
			c.help, c.terms = c.help+" It takes what '"+firstWith[key]+"' does.", nil
		}
		if title := leaf.ClosestGroup().Title; len(page.sections) == 0 || page.sections[len(page.sections)-1].title != title {
			page.sections = append(page.sections, section{title: title})
		}
		last := &page.sections[len(page.sections)-1]
		last.commands = append(last.commands, c)
	}
	return page
}

// pathOf puts a verb that can be left out in brackets.
func pathOf(node *kong.Node) string {
	switch {
	case node.Parent == nil:
		return node.Name
	case node.Parent.DefaultCmd == node:
		return pathOf(node.Parent) + " [" + node.Name + "]"
	}
	return pathOf(node.Parent) + " " + node.Name
}

// Usage is a command with what it cannot do without: its verbs, or its required flags and its arguments.
func Usage(node *kong.Node) string {
	var verbs []string
	for _, child := range node.Children {
		if !child.Hidden {
			verbs = append(verbs, child.Name)
		}
	}
	words := []string{pathOf(node)}
	if len(verbs) > 0 {
		words = append(words, strings.Join(verbs, "|"))
	}
	for _, flag := range node.Flags {
		if flag.Required {
			words = append(words, "--"+flag.Name+placeholderOf(flag))
		}
	}
	for _, argument := range node.Positional {
		word := strings.ToUpper(argument.Name)
		if argument.IsSlice() {
			word += "..."
		}
		if !argument.Required {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func placeholderOf(flag *kong.Flag) string {
	if flag.IsBool() {
		return ""
	}
	otherwise := strings.ToUpper(flag.Name)
	if flag.Target.Kind() == reflect.Int {
		otherwise = "N"
	}
	return " " + cmp.Or(flag.PlaceHolder, strings.ReplaceAll(flag.Enum, ",", "|"), otherwise)
}

func flagsOf(node *kong.Node) (terms []term) {
	for _, flag := range slices.DeleteFunc(slices.Clone(node.Flags), func(flag *kong.Flag) bool { return flag.Hidden }) {
		t := term{"--" + flag.Name + placeholderOf(flag), flag.Help}
		if flag.Tag.Negatable != "" {
			t.name += ", --no-" + flag.Name
		}
		if flag.Short != 0 {
			t.name = "-" + string(flag.Short) + ", " + t.name
		}
		if flag.HasDefault && !strings.Contains(t.help, "default") {
			t.help += " The default is " + flag.Default + "."
		}
		terms = append(terms, t)
	}
	return terms
}
