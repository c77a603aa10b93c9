package callsites

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/packages"
)

type file struct {
	syntax             *ast.File
	tokens             *token.File
	text               []byte
	lines              [][]byte // of the file that cgo rewrote, once they are needed
	pkg                *packages.Package
	decls              []node
	fromCgo, generated bool
}

// program indexes the source by what its names refer to. Everything else is
// worked out on demand, for the few declarations that lead to an evaluation.
type program struct {
	*source
	files    map[*token.File]*file
	lastFile *file // see fileAt

	symbols  map[*types.Package]symbols
	switched map[types.Object]node // the clause of a type switch that declares a variable
	indexed  map[node]bool         // the declarations whose local names are in the two above

	functions  []*types.Func            // that are referred to
	sdkObjects map[*sdk][]types.Object  // see imported
	abstract   map[string][]*types.Func // interface methods that are referred to, by name
	embedders  []*types.Named           // structs that may have promoted methods
	foreign    map[string][]*types.Func // see foreignMethods

	structs  structIndex
	results  map[resultOf]*term
	uses     map[ast.Node][]use
	exits    map[*ast.BlockStmt][]*ast.IfStmt // see earlyExits
	wrappers map[string][]wrapper             // by name; see noteWrapper
	// usedElsewhere holds the literals that are also part of something other than a
	// default, and so must not be rewritten.
	usedElsewhere map[ast.Expr]bool
}

// declared returns the generic declaration behind an instance.
func declared(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Func:
		return obj.Origin()
	case *types.Var:
		return obj.Origin()
	}
	return obj
}

// fileAt returns the file of the source that holds pos, or nil. Most calls ask for the same one as the last.
func (p *program) fileAt(pos token.Pos) *file {
	if last := p.lastFile; last == nil || pos < last.syntax.FileStart || pos > last.syntax.FileEnd {
		p.lastFile = p.files[p.fset.File(pos)]
	}
	return p.lastFile
}

func (p *program) fileOf(n ast.Node) *file      { return p.fileAt(n.Pos()) }
func (p *program) info(n ast.Node) *types.Info  { return p.fileOf(n).pkg.TypesInfo }
func (p *program) typeOf(e ast.Expr) types.Type { return p.info(e).TypeOf(e) }

// object returns what a name or a selector refers to, or nil.
func (p *program) object(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return declared(p.info(e).ObjectOf(e))
	case *ast.SelectorExpr:
		return p.object(e.Sel)
	}
	return nil
}

// declaration returns the declaration of fn, if its body is in the source.
func (p *program) declaration(fn *types.Func) (node, bool) {
	name, ok := p.definition(fn.Origin())
	if !ok {
		return node{}, false
	}
	decl, ok := name.Parent().Node().(*ast.FuncDecl)
	return name.Parent(), ok && decl.Body != nil
}

// signature returns the signature of a function's declaration or literal.
func (p *program) signature(fn node) *types.Signature {
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		return p.info(decl).Defs[decl.Name].Type().(*types.Signature)
	}
	return p.typeOf(fn.Node().(*ast.FuncLit)).(*types.Signature)
}

// enclosingFunction returns the nearest declaration or literal around at.
func enclosingFunction(at node) (node, bool) {
	for fn := at.Parent(); fn.Valid(); fn = fn.Parent() {
		switch fn.Node().(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			return fn, true
		}
	}
	return node{}, false
}

// whole widens an identifier to the selector that it ends, and to any parentheses.
func whole(at node) node {
	if selector, ok := at.Parent().Node().(*ast.SelectorExpr); ok && selector.Sel == at.Node() {
		at = at.Parent()
	}
	for is[*ast.ParenExpr](at.Parent().Node()) {
		at = at.Parent()
	}
	return at
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// pointee returns what t points to, or t if it is no pointer.
func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}
