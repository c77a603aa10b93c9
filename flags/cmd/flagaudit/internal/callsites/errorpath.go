package callsites

import (
	"go/ast"
	"go/types"
	"slices"
)

// This file follows the statements after a call that has failed, to the value that they choose.

// follow records where the statements lead. A nil statement ends a branch after
// which the code is shared with calls that succeed.
func (e errorPath) follow(statements []ast.Stmt) {
	for i, statement := range statements {
		rest := statements[i+1:]
		if value, at := e.forced(statement); value != nil {
			e.end(value, at)
			return
		}
		if statement != nil && e.handsOver(statement) {
			return
		}
		switch s := statement.(type) {
		case nil:
			e.apart = false
			continue
		case *ast.BlockStmt:
			e.follow(slices.Concat(s.List, rest))
			return
		case *ast.SwitchStmt:
			if chain := asIf(s); chain != nil && e.mentions(s, e.err) {
				e.follow(slices.Concat([]ast.Stmt{chain}, rest))
				return
			}
		case *ast.IfStmt:
			if s.Init != nil && e.actsOnError(s.Init) {
				e.doubt = s.Init
			}
			if e.assigns(s.Init, e.err) && !e.reads(s.Init, e.err) {
				e.finish()
				return
			}
			if e.mentions(s.Cond, e.err) || e.apart && e.decides(s) || s.Else != nil && e.mentions(s.Else, e.err) || e.decidesByError(s) {
				e.branch(s, rest)
				return
			}
		case *ast.ReturnStmt:
			e.returned(s)
			return
		case *ast.AssignStmt:
			if e.assigns(s, e.err) && !e.reads(s, e.err) && !e.apart {
				e.finish()
				return
			}
			if j := slices.IndexFunc(s.Lhs, e.carries); j >= 0 && e.apart {
				e.value, e.at = unknownBecause("%s is computed at run time", short(s.Lhs[j])), s
				if targets, values := sides(s); len(values) == len(s.Lhs) && targets != nil {
					e.value = e.eval(values[j])
				}
				continue
			}
		default:
			if e.apart && e.leaves(s) {
				e.end(unknownBecause("the code gives up"), s)
				return
			}
		}
		if e.apart && !e.onlyReports(statement, false) || e.actsOnError(statement) {
			if e.doubt = statement; e.decides(statement) {
				e.end(notFollowed(), statement)
				return
			}
		}
	}
	if e.apart && e.at == e.from.at {
		e.doubt = e.call.Node() // A call that succeeds has returned, and this one has come to no return.
	}
	e.finish()
}

func notFollowed() *term { return unknownBecause("its handling cannot be followed") }

// finish ends the path with the value that it has.
func (e errorPath) finish() {
	if e.doubt != nil && e.at == e.from.at {
		e.end(notFollowed(), e.doubt)
	} else {
		e.found = append(e.found, e.recovery)
	}
}

func (e errorPath) end(value *term, at ast.Node) {
	e.found = append(e.found, recovery{value, at, handled})
}

// branch follows the sides of s that an error can take.
func (e errorPath) branch(s *ast.IfStmt, rest []ast.Stmt) {
	if e.branches++; e.branches > maxErrorBranches {
		e.end(unknownBecause("its handling has too many branches"), s)
		return
	}
	then, otherwise := s.Body.List, []ast.Stmt(nil)
	if block, ok := s.Else.(*ast.BlockStmt); ok {
		otherwise = block.List
	} else if s.Else != nil {
		otherwise = []ast.Stmt{s.Else}
	}
	holds, certain := e.onError(s.Cond)
	switch {
	case certain && holds:
		e.take(s, then, otherwise, rest)
	case certain:
		e.take(s, otherwise, then, rest)
	default:
		if e.mentions(s.Cond, e.err) && !e.apart {
			skipped := otherwise
			if endsInReturn(skipped) {
				skipped = nil // A call that succeeds may take either side, so the rest is not apart.
			}
			e.take(s, then, skipped, rest)
			e.take(s, otherwise, nil, rest)
		} else {
			e.follow(slices.Concat(then, rest))
			e.follow(slices.Concat(otherwise, rest))
		}
	}
}

// take follows one side of s. The skipped side is that of a call that succeeds.
func (e errorPath) take(s *ast.IfStmt, taken, skipped, rest []ast.Stmt) {
	if !e.apart && !endsInReturn(skipped) {
		rest = slices.Concat([]ast.Stmt{nil}, rest)
		onlyInSkipped := func(reads func(ast.Node) bool) bool {
			does := func(s ast.Stmt) bool { return s != nil && reads(s) }
			return slices.ContainsFunc(skipped, does) && !slices.ContainsFunc(slices.Concat(taken, rest), does)
		}
		if onlyInSkipped(e.usesValue) || onlyInSkipped(func(n ast.Node) bool { return e.mentions(n, e.holders...) }) {
			e.value, e.at = unknownBecause("the code that reads the value is skipped"), s
			e.adoptCopy(skipped)
		} else if i := slices.IndexFunc(skipped, func(s ast.Stmt) bool { return !e.onlyReports(s, false) }); i >= 0 {
			e.doubt = skipped[i]
		}
	}
	e.apart = true
	e.follow(slices.Concat(taken, rest))
}

// adoptCopy finds the variable to which only a call that succeeds assigns the value.
// After an error it has the value that it had before.
func (e *errorPath) adoptCopy(skipped []ast.Stmt) {
	for _, statement := range skipped {
		targets, values := sides(statement)
		if len(targets) != 1 || len(values) != 1 || !e.carries(values[0]) {
			continue
		}
		if v, ok := e.object(targets[0]).(*types.Var); ok {
			e.holders = append(slices.Clip(e.holders), v)
			if isLocal(v) && len(e.writes(v)) == 1 {
				before, _ := e.initialValue(v)
				e.value = before
			}
		}
	}
}

func (e errorPath) returned(s *ast.ReturnStmt) {
	results := e.signature(e.fn).Results()
	place := e.placeOfValue(results)
	switch {
	case place < 0 && e.apart:
		e.end(unknownBecause("%s returns without the flag's value", functionName(e.fn)), s)
		return
	case len(s.Results) == 0 && place >= 0:
		if result := results.At(place); e.apart && !slices.Contains(e.holders, types.Object(result)) {
			e.value, e.at = unknownBecause("%s returns without the flag's value", functionName(e.fn)), s
		}
	case place < 0 || !e.apart && len(s.Results) == results.Len() && !e.carries(s.Results[place]):
		if e.actsOnError(s) || len(s.Results) == 0 && results.Len() > 0 && results.At(results.Len()-1) == e.err {
			e.doubt = s
		}
		e.finish()
		return
	case len(s.Results) != results.Len():
		if e.apart {
			e.value, e.at = e.evalCall(ast.Unparen(s.Results[0]).(*ast.CallExpr), place), s
		} else if e.actsOnError(s) {
			e.doubt = s
		}
		e.finish()
		return
	case e.apart && !e.carries(s.Results[place]):
		e.value, e.at = e.eval(s.Results[place]), s
	}
	if endsInError(results) && (len(s.Results) == 0 || !e.info(s).Types[s.Results[len(s.Results)-1]].IsNil()) {
		e.result = place
	} else if e.apart && !endsInError(results) && results.Len() > 1 || e.actsOnError(s) {
		e.doubt = s // The other results may tell the caller of the failure.
	}
	e.finish()
}

// placeOfValue returns where the function returns the flag's value, or -1.
func (e errorPath) placeOfValue(results *types.Tuple) int {
	for _, s := range returns(e.fn) {
		if i := slices.IndexFunc(s.Results, e.carries); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(slices.Collect(results.Variables()), func(v *types.Var) bool {
		return slices.Contains(e.holders, types.Object(v))
	})
}

// carries reports whether x is the flag's value, perhaps converted or taken out of its details.
func (e errorPath) carries(x ast.Expr) bool {
	if obj := e.object(x); obj != nil && slices.Contains(e.holders, obj) || x == e.call.Node() {
		return true
	}
	switch x := ast.Unparen(x).(type) {
	case *ast.SelectorExpr:
		return x.Sel.Name == "Value" && e.carries(x.X)
	case *ast.TypeAssertExpr:
		return e.carries(x.X)
	case *ast.CallExpr:
		return e.info(x).Types[x.Fun].IsType() && e.carries(x.Args[0])
	}
	return false
}

// decides reports whether s may return, or set the value.
func (e errorPath) decides(s ast.Stmt) bool {
	for n := range ast.Preorder(s) {
		if is[*ast.ReturnStmt](n) || e.assigns(n, e.holders...) {
			return true
		}
	}
	return false
}

// decidesByError reports whether s acts on the call's error, and may return or set the value.
func (e errorPath) decidesByError(s ast.Stmt) bool { return e.actsOnError(s) && e.decides(s) }

// asIf returns a switch without a tag as a chain of if statements, and otherwise nil.
func asIf(s *ast.SwitchStmt) (chain ast.Stmt) {
	if s.Tag != nil || s.Init != nil {
		return nil
	}
	block := func(c *ast.CaseClause) *ast.BlockStmt {
		return &ast.BlockStmt{Lbrace: c.Colon, List: c.Body}
	}
	for _, clause := range s.Body.List {
		if clause := clause.(*ast.CaseClause); clause.List == nil {
			chain = block(clause)
		}
	}
	for _, clause := range slices.Backward(s.Body.List) {
		clause := clause.(*ast.CaseClause)
		for _, condition := range slices.Backward(clause.List) {
			chain = &ast.IfStmt{If: clause.Case, Cond: condition, Body: block(clause), Else: chain}
		}
	}
	return chain
}
