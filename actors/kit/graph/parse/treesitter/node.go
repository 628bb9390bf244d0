// Package treesitter turns source text into plain Go trees. It is the only package that uses cgo.
package treesitter

// Grammar is a language's. JavaScript is read with TSX, which includes it.
type Grammar int

const (
	Python Grammar = iota
	TypeScript
	TSX
	Rust
	Java
)

// Node is a named node of a syntax tree. Line starts at 1, and Column counts bytes from 0.
type Node struct {
	Kind string
	// Field is its role in its parent, if it has one.
	Field             string
	Text              string
	Line, Column, End int
	// Top is the line of the decorators or attributes just before it, or else Line.
	Top int
	// Offset is where Text starts in the file.
	Offset   int
	Children []*Node
}

// Child returns the first child in one of the fields, or nil. n may be nil.
func (n *Node) Child(fields ...string) *Node {
	for _, child := range n.All() {
		for _, field := range fields {
			if child.Field == field {
				return child
			}
		}
	}
	return nil
}

// All returns the children. n may be nil.
func (n *Node) All() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// First returns the first child, or nil. n may be nil.
func (n *Node) First() *Node {
	if len(n.All()) == 0 {
		return nil
	}
	return n.Children[0]
}

// String returns the text. n may be nil.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}
