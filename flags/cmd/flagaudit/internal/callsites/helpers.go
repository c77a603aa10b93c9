package callsites

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// handsOver ends the path if s leaves the error to other code: to a function that
// makes a value of it or gives up, or to whoever reads the result of testing it.
func (e errorPath) handsOver(s ast.Stmt) bool {
	var values []ast.Expr
	switch s := s.(type) {
	case *ast.IfStmt:
		values = []ast.Expr{s.Cond}
	case *ast.ReturnStmt:
		values = s.Results
	case *ast.AssignStmt:
		values = s.Rhs
	case *ast.ExprStmt:
		values = []ast.Expr{s.X}
	case *ast.DeclStmt:
		for n := range ast.Preorder(s) {
			_, more := sides(n)
			values = append(values, more...)
		}
	}
	for _, value := range values {
		if !e.apart && !is[*ast.IfStmt](s) && e.testsError(value) {
			e.end(unknownBecause("a test of the error is handed on"), s)
			return true
		}
		for n := range ast.Preorder(value) {
			if call, ok := n.(*ast.CallExpr); ok && e.callsHelper(call) {
				return true
			}
		}
	}
	return false
}

// testsError reports whether x is a condition that compares the error with nil.
func (e errorPath) testsError(x ast.Expr) bool {
	switch x := ast.Unparen(x).(type) {
	case *ast.UnaryExpr:
		return e.testsError(x.X)
	case *ast.BinaryExpr:
		if x.Op == token.LAND || x.Op == token.LOR {
			return e.testsError(x.X) || e.testsError(x.Y)
		}
	}
	_, certain := e.onError(x)
	return certain
}

// callsHelper ends the path if call takes the error and decides what follows.
func (e errorPath) callsHelper(call *ast.CallExpr) bool {
	err := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return e.object(arg) == e.err })
	if err < 0 {
		return false
	}
	if value := slices.IndexFunc(call.Args, e.carries); value >= 0 && e.returnsType(call, e.typeOf(call.Args[value])) {
		if at, ok := e.fn.FindNode(call); ok {
			e.found = append(e.found, e.throughHelper(at, e.recovery, value, err, e.helpers)...)
			return true
		}
	}
	givesUp := insistName.MatchString(lastName(call.Fun))
	if decl, ok := e.helperOf(call); ok {
		for n := range ast.Preorder(decl.Node()) {
			s, ok := n.(*ast.ExprStmt)
			givesUp = givesUp || ok && e.leaves(s)
		}
	}
	if givesUp {
		e.end(unknownBecause("%s may give up", short(call.Fun)), call)
	}
	return givesUp
}

// returnsType reports whether the first result of call, which is not variadic, is of type t.
func (p *program) returnsType(call *ast.CallExpr, t types.Type) bool {
	if p.isVariadic(call) {
		return false
	}
	result := p.typeOf(call)
	if results, ok := result.(*types.Tuple); ok && results.Len() > 0 {
		result = results.At(0).Type()
	}
	return result != nil && types.Identical(result, t)
}

func (p *program) helperOf(call *ast.CallExpr) (node, bool) {
	if fn := typeutil.StaticCallee(p.info(call), call); fn != nil {
		return p.declaration(fn)
	}
	return node{}, false
}

// throughHelper returns what comes of a call that is given the flag's value and
// the error, as the arguments with those indexes.
func (p *program) throughHelper(call node, from recovery, value, err, helpers int) (found []recovery) {
	expr := call.Node().(*ast.CallExpr)
	lost := recovery{unknownBecause("%s is given the error", short(expr.Fun)), expr, handled}
	decl, ok := p.helperOf(expr)
	if !ok || helpers == 0 || max(value, err) >= p.signature(decl).Params().Len() {
		return []recovery{lost}
	}
	params := p.signature(decl).Params()
	walk := &errorWalk{program: p, fn: decl, call: decl, from: from, err: params.At(err), results: []types.Object{params.At(err)}, helpers: helpers - 1}
	errorPath{errorWalk: walk, recovery: from, holders: []types.Object{params.At(value)}}.follow(decl.Node().(*ast.FuncDecl).Body.List)
	for _, r := range walk.found {
		if r.at != from.at {
			p.markUsedElsewhere(r.value) // The function may also be given values that are not flags.
			if r.value.open() {
				r = lost
			}
		}
		if r.result == handled {
			found = append(found, r)
		} else {
			found = append(found, p.recoveriesWithin(call, r, helpers-1)...)
		}
	}
	return found
}
