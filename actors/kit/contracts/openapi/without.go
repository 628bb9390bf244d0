package openapi

import (
	"slices"
	"strings"

	yaml "github.com/pb33f/go-yaml"

	"bcode/actors/kit/contracts/yamls"
	"bcode/actors/kit/gate/source"
)

// Without returns the file that holds an operation, with the operation cut out. The rest
// keeps its layout, so that a test cannot fail on the new text for another reason.
func (s *Spec) Without(operation Operation) (file, text string) {
	file, owner, name := operation.item.file, operation.item.node, strings.ToLower(operation.Method)
	if len(owner.Content) == 2 {
		// YAML would read a path with nothing under it as null.
		file, owner, name = s.root.file, yamls.Get(s.root.node, "paths"), operation.Path
	}
	lines := slices.Collect(strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s.files[file].text)))
	for key := range yamls.Entries(owner) {
		if key.Value == name && owner.Style&yaml.FlowStyle != 0 {
			column := len(string([]rune(lines[key.Line-1])[:key.Column-1]))
			return file, cutFlow(strings.Join(lines[:key.Line-1], "")+lines[key.Line-1][:column], strings.Join(lines[key.Line-1:], "")[column:])
		} else if key.Value == name {
			return file, cutBlock(lines, key)
		}
	}
	return file, s.files[file].text
}

// cutBlock drops a key's line and those indented under it.
func cutBlock(lines []string, key *yaml.Node) string {
	end := key.Line
	for ; end < len(lines); end++ {
		content := strings.TrimSpace(lines[end])
		if content != "" && content[0] != '#' && strings.Index(lines[end], content) < key.Column {
			break
		}
	}
	return strings.Join(slices.Delete(lines, key.Line-1, end), "")
}

// cutFlow drops the entry that rest starts with, and one comma.
func cutFlow(head, rest string) string {
	// Python has YAML's strings and comments. An unquoted path's braces pair up like any others.
	_, masked, closing := source.Masks(source.Python, rest)
	for i := 0; i < len(masked); i = max(i, closing[i]) + 1 {
		switch masked[i] {
		case ',':
			return head + strings.TrimLeft(rest[i+1:], " \t\n")
		case '}':
			return strings.TrimSuffix(strings.TrimRight(head, " \t\n"), ",") + rest[i:]
		}
	}
	return head
}
