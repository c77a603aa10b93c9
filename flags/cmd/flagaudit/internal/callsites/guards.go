package callsites

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// A guard is a condition on a wrapper's parameters for a call in it to be reached.
type guard struct {
	holds       *term
	choosesType bool // it asks for the type of the default
}

func (g guard) fails() bool {
	return g.holds.kind == impossible || g.holds.kind == scalar && !constant.BoolVal(g.holds.value)
}

// typeGuards returns what the type switches and assertions around and before a
// call say of def, its default.
func (p *program) typeGuards(call node, def *term) (guards []guard) {
	add := func(operand ast.Expr, cases []ast.Expr, want bool) {
		t := p.eval(operand)
		if call, ok := ast.Unparen(operand).(*ast.CallExpr); ok && p.info(call).Types[call.Fun].IsType() {
			// Any value of the default's type parameter, such as its zero, has its type.
			if typ := p.typeOf(call.Args[0]); is[*types.TypeParam](typ) {
				t = cmp.Or(def.partOfType(typ), t)
			}
		}
		if len(cases) > 0 && slices.ContainsFunc(t.free, func(v *types.Var) bool { return slices.Contains(def.free, v) }) {
			guards = append(guards, guard{p.isOneOf(t, cases, want), true})
		}
	}
	if !def.open() {
		return nil
	}
	for at := call; !is[*ast.FuncDecl](at.Node()) && !is[*ast.File](at.Node()); at = at.Parent() {
		switch parent := at.Parent().Node().(type) {
		case *ast.IfStmt:
			if assert := p.testedAssertion(parent); assert != nil && (at.Node() == parent.Body || at.Node() == parent.Else) {
				add(assert.X, []ast.Expr{assert.Type}, at.Node() == parent.Body)
			}
		case *ast.BlockStmt:
			if stmt, ok := at.Parent().Parent().Node().(*ast.TypeSwitchStmt); ok {
				clause := at.Node().(*ast.CaseClause)
				add(switchOperand(stmt), clause.List, true)
				add(switchOperand(stmt), caseTypes(stmt, func(other *ast.CaseClause) bool {
					return clause.List == nil || other.Pos() < clause.Pos()
				}), false)
			}
			for _, earlier := range parent.List[:slices.Index(parent.List, at.Node().(ast.Stmt))] {
				switch stmt := earlier.(type) {
				case *ast.TypeSwitchStmt:
					add(switchOperand(stmt), caseTypes(stmt, func(c *ast.CaseClause) bool { return endsInReturn(c.Body) }), false)
				case *ast.IfStmt:
					if assert := p.testedAssertion(stmt); assert != nil && endsInReturn(stmt.Body.List) {
						add(assert.X, []ast.Expr{assert.Type}, false)
					}
				}
			}
		}
	}
	return guards
}

// partOfType returns t, or what it is asserted or converted from, if that has type typ.
func (t *term) partOfType(typ types.Type) *term {
	for ; t.typ != typ; t = t.args[0] {
		if t.kind != pending || len(t.args) != 1 {
			return nil
		}
	}
	return t
}

func caseTypes(stmt *ast.TypeSwitchStmt, include func(*ast.CaseClause) bool) (cases []ast.Expr) {
	for _, clause := range stmt.Body.List {
		if clause := clause.(*ast.CaseClause); include(clause) {
			cases = append(cases, clause.List...)
		}
	}
	return cases
}

func endsInReturn(body []ast.Stmt) bool {
	return len(body) > 0 && is[*ast.ReturnStmt](body[len(body)-1])
}

// testedAssertion returns the assertion in: if v, ok := x.(T); ok.
func (p *program) testedAssertion(stmt *ast.IfStmt) *ast.TypeAssertExpr {
	targets, values := sides(stmt.Init)
	if len(targets) != 2 || len(values) != 1 || !is[*ast.Ident](stmt.Cond) || p.object(stmt.Cond) != p.object(targets[1]) {
		return nil
	}
	assert, _ := values[0].(*ast.TypeAssertExpr)
	return assert
}

// isOneOf returns the condition that t has one of the types or, if that is not
// wanted, that it has none of them.
func (p *program) isOneOf(t *term, cases []ast.Expr, want bool) *term {
	return operate(fmt.Sprint("is ", cases[0].Pos(), len(cases), want), nil, func(args []*term) *term {
		for _, c := range cases {
			switch has, certain := hasType(args[0], p.typeOf(c)); {
			case !certain && args[0].waiting():
				return nil
			case !certain:
				return unknownBecause("its type is chosen at run time")
			case has:
				return truth(want)
			}
		}
		return truth(!want)
	}, t)
}

// valueGuards returns what the switches around a call say of the parameters, as in
// a wrapper that is told which of the client's methods to use.
func (p *program) valueGuards(call node) (guards []guard) {
	for at := call; at.Valid(); at = at.Parent() {
		if !is[*ast.CaseClause](at.Node()) {
			continue
		}
		stmt, ok := at.Parent().Parent().Node().(*ast.SwitchStmt)
		if !ok || stmt.Tag == nil || fallsThrough(at.Parent()) {
			continue
		}
		tag := p.eval(stmt.Tag)
		if !tag.waiting() {
			continue
		}
		own := at.Node().(*ast.CaseClause).List
		cases := own
		if own == nil {
			for _, clause := range stmt.Body.List {
				cases = append(cases, clause.(*ast.CaseClause).List...)
			}
		}
		boolean, matches := types.Typ[types.Bool], truth(false)
		for _, c := range cases {
			matches = p.arithmetic(token.LOR, boolean, matches, p.arithmetic(token.EQL, boolean, tag, p.eval(c)))
		}
		guards = append(guards, guard{holds: p.arithmetic(token.EQL, boolean, matches, truth(own != nil))})
	}
	return guards
}

func fallsThrough(body node) bool {
	for at := range body.Preorder() {
		if branch, ok := at.Node().(*ast.BranchStmt); ok && branch.Tok == token.FALLTHROUGH {
			return true
		}
	}
	return false
}

// calls is the guard that callee, a function value, is the function that was traced
// to it: the literal fn, or the function called name.
func calls(callee *term, fn ast.Node, name *types.Func) guard {
	return guard{holds: operate(fmt.Sprintf("calls %p %p", fn, name), nil, func(args []*term) *term {
		switch callee := args[0]; {
		case callee.waiting():
			return nil
		case callee.kind != function:
			return truth(true)
		case callee.method != nil && name != nil:
			return truth(callee.method == name)
		default:
			return truth(callee.fn == fn)
		}
	}, callee)}
}

// capturedBy returns the value of v inside callee, or otherwise if that is not known.
func capturedBy(callee *term, v *types.Var, otherwise *term) *term {
	return operate(fmt.Sprint("captured ", v.Pos()), v.Type(), func(args []*term) *term {
		if args[0].waiting() {
			return nil
		}
		if i := slices.Index(args[0].captured, v); i >= 0 {
			return args[0].args[i]
		}
		return otherwise
	}, callee)
}
