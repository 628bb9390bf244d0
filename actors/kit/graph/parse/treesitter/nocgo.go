//go:build !cgo

package treesitter

// Available is false in a build without cgo.
const Available = false

func Parse(Grammar, []byte) (root *Node, broken bool) { return nil, true }
