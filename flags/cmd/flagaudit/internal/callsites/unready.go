package callsites

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"
)

// withoutClient returns what the function around an evaluation uses when it finds the client
// missing or not ready, as a process may that starts during an outage, and so skips the call.
func (p *program) withoutClient(call node) (found []recovery) {
	// add records a test, and the statements that run in the call's place.
	add := func(test *ast.IfStmt, instead []ast.Stmt) {
		isNil, isUnready := p.testsClient(test.Cond, call)
		if !isNil && !isUnready {
			return
		}
		if endsInReturn(instead) {
			if exit := instead[len(instead)-1].(*ast.ReturnStmt); p.standsForValue(exit, call) {
				found = append(found, recovery{p.eval(exit.Results[0]), exit, handled})
				return
			}
		}
		// A test for nil that gives no value is taken to guard against a mistake in the program.
		if isUnready {
			found = append(found, recovery{unknownBecause("the call is skipped unless its client is ready"), test, handled})
		}
	}
	for at := call; at.Valid() && !is[*ast.FuncDecl](at.Node()); at = at.Parent() {
		switch parent := at.Parent().Node().(type) {
		case *ast.IfStmt:
			if otherwise, ok := parent.Else.(*ast.BlockStmt); ok && at.Node() == parent.Body {
				add(parent, otherwise.List)
			} else if at.Node() == parent.Body && endsInReturn(parent.Body.List) {
				add(parent, statementsAfter(at.Parent()))
			} else if at.Node() == parent.Body {
				add(parent, nil)
			} else if at.Node() == parent.Else {
				add(parent, parent.Body.List)
			}
		case *ast.BlockStmt:
			for _, test := range p.earlyExits(parent) {
				if test.End() <= at.Node().Pos() {
					add(test, test.Body.List)
				}
			}
		}
	}
	return found
}

// earlyExits returns the if statements of a block that end in a return. A block may hold thousands of calls.
func (p *program) earlyExits(block *ast.BlockStmt) []*ast.IfStmt {
	exits, known := p.exits[block]
	if !known {
		for _, statement := range block.List {
			if test, ok := statement.(*ast.IfStmt); ok && endsInReturn(test.Body.List) {
				exits = append(exits, test)
			}
		}
		p.exits[block] = exits
	}
	return exits
}

// testsClient reports whether condition compares the client of call with nil, and whether it asks an SDK if it is ready.
func (p *program) testsClient(condition ast.Expr, call node) (isNil, isUnready bool) {
	info := p.info(condition)
	method, _ := ast.Unparen(call.Node().(*ast.CallExpr).Fun).(*ast.SelectorExpr)
	for n := range ast.Preorder(condition) {
		switch n := n.(type) {
		case *ast.BinaryExpr:
			isNil = isNil || method != nil && info.Types[n.Y].IsNil() && types.ExprString(n.X) == types.ExprString(method.X)
		case *ast.CallExpr:
			fn := typeutil.Callee(info, n)
			isUnready = isUnready || fn != nil && inSDK(fn) && (fn.Name() == "State" || fn.Name() == "Initialized")
		}
	}
	return isNil, isUnready
}

// standsForValue reports whether the first result of exit is where the function otherwise returns the value
// of call, and comes without an error.
func (p *program) standsForValue(exit *ast.ReturnStmt, call node) bool {
	fn, _ := enclosingFunction(call)
	path := errorPath{errorWalk: &errorWalk{program: p, fn: fn, call: call}}
	if targets, _ := sides(whole(call).Parent().Node()); targets != nil {
		path.holders = []types.Object{p.object(targets[0])}
	}
	results := p.signature(fn).Results()
	return path.placeOfValue(results) == 0 && len(exit.Results) == results.Len() &&
		(!endsInError(results) || p.info(exit).Types[exit.Results[results.Len()-1]].IsNil())
}
