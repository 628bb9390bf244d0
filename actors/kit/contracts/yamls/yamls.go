// Package yamls reads YAML and JSON of no fixed form, keeping each node's line.
// Its functions take a nil node as an empty one.
package yamls

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	yaml "github.com/pb33f/go-yaml"

	"bcode/actors/kit/lazy"
)

// MaxDepth is how far a document may nest.
const MaxDepth = 100

// surrogate is half of a character in JSON, which YAML refuses.
var surrogate = lazy.Regexp(`\\u[dD][89a-fA-F][0-9a-fA-F]{2}`)

// oddBreak ends a line for the YAML library, and for no editor.
var oddBreak = strings.NewReplacer("\u0085", " ", "\u2028", " ", "\u2029", " ")

// Parse returns the top node of each document. Aliases are not expanded.
func Parse(text string) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(surrogate().ReplaceAllLiteralString(oddBreak.Replace(text), `\uFFFD`))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
		if nestsOver(&document, MaxDepth) {
			return documents, fmt.Errorf("it nests deeper than %d levels", MaxDepth)
		}
		documents = append(documents, document.Content...)
	}
}

func nestsOver(node *yaml.Node, levels int) bool {
	for _, child := range node.Content {
		if levels == 0 || nestsOver(child, levels-1) {
			return true
		}
	}
	return false
}

// Target is what an alias stands for. Any other node is its own.
func Target(node *yaml.Node) *yaml.Node {
	if node != nil && node.Alias != nil {
		return node.Alias
	}
	return node
}

// Entries gives a mapping's keys and values, and then those that it merges in and lacks.
func Entries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		given, merged := map[string]bool{}, map[*yaml.Node]bool{}
		for queue := []*yaml.Node{Target(node)}; len(queue) > 0; queue = queue[1:] {
			for i := 0; queue[0] != nil && queue[0].Kind == yaml.MappingNode && i < len(queue[0].Content); i += 2 {
				key, value := queue[0].Content[i], Target(queue[0].Content[i+1])
				if key.Value == "<<" && !merged[value] {
					merged[value], queue = true, append(append(queue, value), Items(value)...)
				} else if key.Value != "<<" && !given[key.Value] {
					if given[key.Value] = true; !yield(key, value) {
						return
					}
				}
			}
		}
	}
}

// Items returns a sequence's.
func Items(node *yaml.Node) (items []*yaml.Node) {
	if node = Target(node); node != nil && node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			items = append(items, Target(item))
		}
	}
	return items
}

// Get follows keys down through mappings.
func Get(node *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return node
	}
	for key, value := range Entries(node) {
		if key.Value == keys[0] {
			return Get(value, keys[1:]...)
		}
	}
	return nil
}

// Text is Get for a scalar.
func Text(node *yaml.Node, keys ...string) string {
	if node = Get(node, keys...); node == nil {
		return ""
	}
	return node.Value
}
