package callsites

import (
	"go/ast"
	"go/token"
	"iter"
	"slices"
)

// A tree holds the syntax of one file in preorder, without its comments. It takes
// a fraction of the memory of package inspector's, which was most of the index's cost.
type tree struct {
	entries []entry
}

type entry struct {
	syntax ast.Node
	parent int32 // -1 for the file
	end    int32 // the place after its last descendant
}

// A node is a piece of syntax that knows its parent. The zero value is no node.
type node struct {
	tree  *tree
	place int32
}

// newTree builds the tree in scratch, which it returns for the next one, since
// the size is not known beforehand.
func newTree(syntax *ast.File, scratch []entry) (*tree, []entry) {
	entries, open := scratch[:0], int32(-1)
	ast.Inspect(syntax, func(n ast.Node) bool {
		switch n.(type) {
		case nil:
			entries[open].end, open = int32(len(entries)), entries[open].parent
			return true
		case *ast.CommentGroup:
		case *ast.Ident, *ast.BasicLit:
			entries = append(entries, entry{n, open, int32(len(entries) + 1)})
		default:
			entries, open = append(entries, entry{syntax: n, parent: open}), int32(len(entries))
			return true
		}
		return false
	})
	return &tree{slices.Clone(entries)}, entries
}

func (t *tree) root() node { return node{t, 0} }

func (n node) Valid() bool { return n.tree != nil }

// Node returns the syntax, or nil for no node.
func (n node) Node() ast.Node {
	if !n.Valid() {
		return nil
	}
	return n.tree.entries[n.place].syntax
}

// Parent returns no node for a file, and for no node.
func (n node) Parent() node {
	if n.place == 0 {
		return node{}
	}
	return node{n.tree, n.tree.entries[n.place].parent}
}

func (n node) end() int32 { return n.tree.entries[n.place].end }

// Contains reports whether other is n or one of its descendants.
func (n node) Contains(other node) bool {
	return n.Valid() && n.tree == other.tree && n.place <= other.place && other.place < n.end()
}

func (n node) NextSibling() (node, bool) {
	next := node{n.tree, n.end()}
	return next, n.Parent().Contains(next)
}

// endOfPrevious returns where the sibling before n ends, or no position.
func (n node) endOfPrevious() token.Pos {
	for before := (node{n.tree, n.place - 1}); before != n.Parent(); before = before.Parent() {
		if before.Parent() == n.Parent() {
			return before.Node().End()
		}
	}
	return token.NoPos
}

// Preorder yields n and its descendants.
func (n node) Preorder() iter.Seq[node] {
	return func(yield func(node) bool) {
		for place, end := n.place, n.end(); place < end; place++ {
			if !yield(node{n.tree, place}) {
				return
			}
		}
	}
}

// FindNode returns the node of syntax among n and its descendants.
func (n node) FindNode(syntax ast.Node) (node, bool) {
	for at := range n.Preorder() {
		if at.Node() == syntax {
			return at, true
		}
	}
	return node{}, false
}
