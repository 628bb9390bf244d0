//go:build cgo

package treesitter

import (
	"strings"
	"time"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

// Available is false in a build without cgo.
const Available = true

const (
	// parseWithin ends the search for a way round errors, which can take very long.
	parseWithin = 5 * time.Second
	// maxDepth is where a tree is cut off.
	maxDepth = 500
)

func (g Grammar) language() *sitter.Language {
	return sitter.NewLanguage([]func() unsafe.Pointer{python.Language, typescript.LanguageTypescript, typescript.LanguageTSX, rust.Language, java.Language}[g]())
}

// Parse returns as much as it could read, which may be nil.
func Parse(grammar Grammar, text []byte) (root *Node, broken bool) {
	parser := sitter.NewParser()
	defer parser.Close()
	if parser.SetLanguage(grammar.language()) != nil {
		return nil, true
	}
	deadline := time.Now().Add(parseWithin)
	// The binding copies each piece that it is given.
	const piece = 16 << 10
	tree := parser.ParseWithOptions(func(at int, _ sitter.Point) []byte {
		return text[min(at, len(text)):min(at+piece, len(text))]
	}, nil, &sitter.ParseOptions{ProgressCallback: func(sitter.ParseState) bool { return time.Now().After(deadline) }})
	if tree == nil {
		return nil, true
	}
	defer tree.Close()
	cursor := tree.Walk()
	defer cursor.Close()
	return convert(cursor, string(text), 0), tree.RootNode().HasError()
}

// convert returns nil for punctuation and comments.
func convert(cursor *sitter.TreeCursor, text string, depth int) *Node {
	at := cursor.Node()
	if !at.IsNamed() {
		return nil
	}
	kind := at.Kind()
	if strings.HasSuffix(kind, "comment") {
		return nil
	}
	start, offset := at.StartPosition(), at.StartByte()
	n := &Node{Kind: kind, Field: cursor.FieldName(), Text: text[offset:at.EndByte()], Line: int(start.Row) + 1, Column: int(start.Column)}
	n.Top, n.End, n.Offset = n.Line, int(at.EndPosition().Row)+1, int(offset)
	if depth < maxDepth && cursor.GotoFirstChild() {
		for more := true; more; more = cursor.GotoNextSibling() {
			if child := convert(cursor, text, depth+1); child != nil {
				if last := len(n.Children) - 1; last >= 0 && (n.Children[last].Kind == "decorator" || n.Children[last].Kind == "attribute_item") {
					child.Top = n.Children[last].Top
				}
				n.Children = append(n.Children, child)
			}
		}
		cursor.GotoParent()
	}
	return n
}
