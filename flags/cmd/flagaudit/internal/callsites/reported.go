package callsites

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// This file tells code that only reports a failed evaluation, in a log or a metric, from
// code that may act on it. Whatever is not known to be the first is taken for the second.

// failureFields are the members of the SDKs' details that tell a failed evaluation from another.
var failureFields = []string{"ErrorCode", "ErrorMessage", "Failed", "IsDefaultValue", "Reason", "Variant", "VariationIndex", "VariationType"}

// actsOnError reports whether code in s may act on the call's error.
func (e errorPath) actsOnError(s ast.Node) bool {
	return e.actsOn(e.err, func(ref node) bool { return s.Pos() <= ref.Node().Pos() && ref.Node().Pos() < s.End() }) != nil
}

// actsOn returns one of the chosen reads of v that may do more than report it, or nil.
func (e errorPath) actsOn(v types.Object, chosen func(ref node) bool) ast.Node {
	if e.judging[v] {
		return nil
	}
	if e.judging == nil {
		e.judging = map[types.Object]bool{}
	}
	e.judging[v] = true
	defer delete(e.judging, v)
	var replaced node // the rest of this block sees another call's error or details
	for _, ref := range e.references(v) {
		ref = whole(ref)
		switch statement := ref.Parent(); {
		case replaced.Contains(ref):
		case is[*ast.AssignStmt](statement.Node()) && e.isWrite(ref):
			afterCall := statement.Node().Pos() > e.call.Node().Pos() || !statement.Parent().Contains(e.call)
			if afterCall && slices.Contains(e.results, v) && !e.reads(statement.Node(), v) {
				replaced = statement.Parent()
			}
		case chosen(ref) && !e.isReported(ref):
			return ref.Node()
		}
	}
	return nil
}

// actsOutOfTurn returns a read that may act on the failure, and that is not among the
// statements after the call: one of the details, in a closure, or beyond the loop or function.
func (e errorPath) actsOutOfTurn() ast.Node {
	for _, result := range e.results {
		if at := e.actsOn(result, func(ref node) bool { return selectsFailure(ref) && ref.Node().Pos() > e.call.Node().Pos() }); at != nil {
			return at
		}
	}
	followed := e.call
	for e.fn.Valid() && !endsPath(followed.Parent().Node()) {
		followed = followed.Parent()
	}
	return e.actsOn(e.err, func(ref node) bool {
		if fn, _ := enclosingFunction(ref); ref.Node().Pos() < e.call.Node().Pos() && e.fn.Contains(ref) {
			return fn != e.fn
		}
		return !followed.Contains(ref)
	})
}

func selectsFailure(ref node) bool {
	for at := ref.Parent(); is[*ast.SelectorExpr](at.Node()); at = at.Parent() {
		if slices.Contains(failureFields, at.Node().(*ast.SelectorExpr).Sel.Name) {
			return true
		}
	}
	return false
}

// reads reports whether the right side of an assignment mentions v.
func (p *program) reads(assignment ast.Node, v types.Object) bool {
	_, values := sides(assignment)
	return slices.ContainsFunc(values, func(value ast.Expr) bool { return p.mentions(value, v) })
}

// isReported reports whether what is read at ref, which tells of the failure, is only reported.
func (e errorPath) isReported(ref node) bool {
	at, described, tested := ref, false, false
	for ; !is[ast.Stmt](at.Node()) && !is[*ast.ValueSpec](at.Node()); at = at.Parent() {
		switch x := at.Node().(type) {
		case *ast.CallExpr:
			described = described || e.isVariadic(x)
			if !described && !e.helperOnlyReports(x, ref) {
				return false
			}
		case *ast.BinaryExpr:
			tested = tested || x.Op != token.ADD
		}
	}
	if is[*ast.TypeSwitchStmt](at.Parent().Node()) {
		at = at.Parent()
	}
	switch s := at.Node().(type) {
	case *ast.ExprStmt, *ast.DeferStmt, *ast.GoStmt:
		// Any other value than the error itself may select what the function does.
		isError := types.Identical(e.typeOf(ref.Node().(ast.Expr)), errorType)
		passedOn := isError && (!tested || !e.usesValue(s)) || selectsFailure(ref) && !tested
		return (described || passedOn) && e.onlyReports(s, false)
	case *ast.AssignStmt, *ast.ValueSpec:
		return e.onlyReports(s, false)
	case *ast.CaseClause:
		return e.testOnlyReports(at.Parent().Parent())
	case *ast.IfStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
		return e.testOnlyReports(at)
	}
	return false
}

// helperOnlyReports looks into a function of the source that is given both ref and the flag's value.
func (e errorPath) helperOnlyReports(call *ast.CallExpr, ref node) bool {
	place := slices.Index(call.Args, ref.Node().(ast.Expr))
	return place < 0 || !slices.ContainsFunc(call.Args, e.carries) || e.parameterIsReported(call, place)
}

// parameterIsReported is true also of a library's function, which cannot reach the code that uses the flag.
func (e errorPath) parameterIsReported(call *ast.CallExpr, place int) bool {
	decl, ok := e.helperOf(call)
	return !ok || place < e.signature(decl).Params().Len() && e.actsOn(e.signature(decl).Params().At(place), func(node) bool { return true }) == nil
}

// testOnlyReports judges an if or a switch whose condition tells of the failure.
func (e errorPath) testOnlyReports(test node) bool {
	for around := test.Parent(); e.fn.Contains(around); around = around.Parent() {
		if s, ok := around.Node().(*ast.IfStmt); ok && e.usesValue(s.Cond) {
			return false
		}
	}
	if e.usesValue(test.Node()) {
		return false
	}
	// An early return from a function that does nothing else changes nothing.
	fn, _ := enclosingFunction(test)
	return e.onlyReports(test.Node(), false) || fn != e.fn && e.signature(fn).Results().Len() == 0 && e.onlyReports(fn.Node(), true)
}

// onlyReports reports whether it makes no difference to the flag's user that code runs.
func (e errorPath) onlyReports(code ast.Node, mayReturn bool) bool {
	only := true
	ast.Inspect(code, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			only = only && e.onlyReports(n.Body, true)
			return false
		case *ast.ReturnStmt:
			only = only && mayReturn
		case *ast.BranchStmt, *ast.SendStmt:
			only = false
		case *ast.ExprStmt:
			only = only && !e.leaves(n)
		case *ast.CallExpr:
			only = only && !e.setsValueAgain(n)
		case *ast.IncDecStmt:
			only = only && !e.carries(n.X)
		case *ast.UnaryExpr:
			only = only && (n.Op != token.AND || !e.carries(n.X))
		case *ast.AssignStmt:
			only = only && !slices.ContainsFunc(n.Lhs, e.matters)
		case *ast.ValueSpec:
			only = only && !slices.ContainsFunc(n.Names, func(name *ast.Ident) bool { return e.matters(name) })
		}
		return only
	})
	return only
}

// matters reports whether what is assigned to target may be put to another use than a report.
func (e errorPath) matters(target ast.Expr) bool {
	if element, ok := target.(*ast.IndexExpr); ok {
		v, ok := e.object(element.X).(*types.Var)
		return !ok || v.Kind() != types.LocalVar || e.matters(element.X)
	}
	if name, ok := target.(*ast.Ident); ok && name.Name == "_" || e.err != nil && e.object(target) == e.err {
		return false
	}
	v, ok := e.object(target).(*types.Var)
	if !ok || !isLocal(v) || v.Kind() == types.ResultVar || e.carries(target) {
		return true
	}
	return e.actsOn(v, func(ref node) bool { return ref.Node().Pos() > target.Pos() }) != nil
}

// setsValueAgain reports whether call gives something else to a function that is also given the flag's value.
func (e errorPath) setsValueAgain(call *ast.CallExpr) bool {
	if e.isVariadic(call) || e.info(call).Types[call.Fun].IsType() || slices.ContainsFunc(call.Args, e.carries) {
		return false
	}
	for _, holder := range e.holders {
		for _, ref := range e.references(holder) {
			for x, ok := ref.Parent().Node().(ast.Expr); ok && e.carries(x); x, ok = ref.Parent().Node().(ast.Expr) {
				ref = ref.Parent()
			}
			if other, ok := ref.Parent().Node().(*ast.CallExpr); ok && types.ExprString(other.Fun) == types.ExprString(call.Fun) {
				return true
			}
		}
	}
	return false
}

// usesValue reports whether code reads the flag's value, other than to describe it.
func (e errorPath) usesValue(code ast.Node) (uses bool) {
	ast.Inspect(code, func(n ast.Node) bool {
		x, ok := n.(ast.Expr)
		if call, isCall := n.(*ast.CallExpr); isCall && e.isVariadic(call) {
			return false
		}
		if selector, isSelector := n.(*ast.SelectorExpr); isSelector && slices.Contains(failureFields, selector.Sel.Name) {
			return false
		}
		uses = uses || ok && e.carries(x)
		return !uses
	})
	return uses
}

// isVariadic reports a function, such as fmt.Sprintf, that is taken to describe its arguments and not to choose among them.
func (p *program) isVariadic(call *ast.CallExpr) bool {
	sig, ok := p.typeOf(call.Fun).(*types.Signature)
	return ok && sig.Variadic()
}
