package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// respell rewrites other spellings into the grammar's own: a hyphenated command
// becomes its words (`bridge-status`), and a list flag takes the words that follow
// it (`--agents a b`).
func respell(root *kong.Node, args []string) []string {
	switch args[0] {
	case "help":
		args = append(slices.Clone(args[1:]), "--help")
	case "--version":
		args = append([]string{"version"}, args[1:]...)
	}
	var out []string
	node := root
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(out, args[i:]...)
		}
		if !strings.HasPrefix(arg, "-") {
			if words, reached := descend(node, arg); reached != nil {
				out, node = append(out, words...), reached
			} else {
				out = append(out, arg)
			}
			continue
		}
		if node.DefaultCmd != nil && !isGlobal(arg) {
			// Named outright, the default command shows its own flags under --help.
			out, node = append(out, node.DefaultCmd.Name), node.DefaultCmd
		}
		out = append(out, arg)
		flag := flagNamed(node, arg)
		if flag == nil || flag.IsBool() || i+1 == len(args) {
			continue
		}
		i++
		out = append(out, args[i])
		// Where the command takes words of its own, they cannot be told from the list's.
		for ; flag.IsSlice() && !takesText(node) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"); i++ {
			out = append(out, arg, args[i+1])
		}
	}
	return out
}

func takesText(node *kong.Node) bool { return node.Parent != nil && node.Parent.Name == "task" }

// descend finds the command below node that word spells, with hyphens for spaces.
func descend(node *kong.Node, word string) (words []string, reached *kong.Node) {
	if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
		return []string{word}, node.Children[i]
	}
	for _, child := range node.Children {
		if rest, ok := strings.CutPrefix(word, child.Name+"-"); ok {
			if words, reached := descend(child, rest); reached != nil {
				return append([]string{child.Name}, words...), reached
			}
		}
	}
	return nil, nil
}

// isGlobal flags can come before a subcommand.
func isGlobal(arg string) bool {
	return arg == "--json" || arg == "--home" || strings.HasPrefix(arg, "--home=")
}

func flagNamed(node *kong.Node, arg string) *kong.Flag {
	name := strings.TrimPrefix(arg, "--")
	for _, flags := range node.AllFlags(false) {
		for _, flag := range flags {
			if flag.Name == name || slices.Contains(flag.Aliases, name) || (flag.Short != 0 && arg == "-"+string(flag.Short)) {
				return flag
			}
		}
	}
	return nil
}
