package callsites

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// variable returns the one value that v ever has.
func (p *program) variable(v *types.Var) *term {
	s := p.symbol(v)
	if s.evaluated {
		if s.term == nil {
			return unknownBecause("%s is defined by itself", v.Name())
		}
		return s.term
	}
	s.evaluated = true
	t := p.firstValue(v)
	if t.kind != unknown && p.contentsMayChange(v, map[*types.Var]bool{}) {
		t = unknownBecause("the contents of %s may change at run time", v.Name())
	}
	s.term = t
	return t
}

func (p *program) firstValue(v *types.Var) *term {
	writes := p.writes(v)
	t, initialized := p.initialValue(v)
	switch {
	case !initialized && len(writes) == 1 && p.alwaysRunsFirst(writes[0], v):
		return p.assigned(writes[0]).typed(v.Type())
	case len(writes) > 0:
		how := "is assigned more than once"
		if !is[*ast.AssignStmt](writes[0].Parent().Node()) {
			how = "may be changed at run time"
		}
		return p.opaque(unknownBecause("%s %s", v.Name(), how).typed(v.Type()), t)
	case !initialized && v.Kind() == types.PackageVar && types.Identical(v.Type(), types.Typ[types.String]):
		return unknownBecause("%s is never assigned, unless by the linker", v.Name())
	}
	return t.typed(v.Type())
}

// initialValue returns the value that v's declaration gives it, and whether that
// is more than the zero value.
func (p *program) initialValue(v *types.Var) (*term, bool) {
	if clause, ok := p.switchClause(v); ok {
		return p.eval(switchOperand(clause.Parent().Parent().Node().(*ast.TypeSwitchStmt))), true
	}
	name, ok := p.definition(v)
	if !ok {
		return unknownBecause("%s.%s is a variable of another module", v.Pkg().Name(), v.Name()), true
	}
	switch parent := name.Parent().Node().(type) {
	case *ast.Field:
		if v.Kind() == types.ResultVar {
			return unknownBecause("%s is a named result", v.Name()), true
		}
		return parameterOf(v), true
	case *ast.ValueSpec:
		if len(parent.Values) == 0 {
			if t := p.embedded(v, name.Parent()); t != nil {
				return t, true
			}
			return zero(v.Type()), false
		}
	case *ast.RangeStmt:
		return p.rangeVariable(v, parent), true
	}
	return p.assigned(name), true
}

func switchOperand(stmt *ast.TypeSwitchStmt) ast.Expr {
	if assign, ok := stmt.Assign.(*ast.AssignStmt); ok {
		return ast.Unparen(assign.Rhs[0]).(*ast.TypeAssertExpr).X
	}
	return ast.Unparen(stmt.Assign.(*ast.ExprStmt).X).(*ast.TypeAssertExpr).X
}

// sides returns the two sides of a declaration or a plain assignment.
func sides(n ast.Node) (targets, values []ast.Expr) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		if n.Tok == token.ASSIGN || n.Tok == token.DEFINE {
			return n.Lhs, n.Rhs
		}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			targets = append(targets, name)
		}
		return targets, n.Values
	}
	return nil, nil
}

// assigned returns the value that target's statement gives it.
func (p *program) assigned(target node) *term {
	targets, values := sides(target.Parent().Node())
	i := slices.Index(targets, target.Node().(ast.Expr))
	if len(values) == len(targets) {
		return p.eval(values[i])
	}
	value := ast.Unparen(values[0])
	if call, ok := value.(*ast.CallExpr); ok {
		return p.evalCall(call, i)
	}
	if assert, ok := value.(*ast.TypeAssertExpr); ok && i == 0 {
		if ok, _ := targets[1].(*ast.Ident); ok != nil && ok.Name == "_" {
			return assertionOrZero(p.eval(assert.X), p.typeOf(assert.Type))
		}
		return assertion(p.eval(assert.X), p.typeOf(assert.Type))
	}
	if index, ok := value.(*ast.IndexExpr); ok && i == 0 {
		return p.element(index)
	}
	return unknownBecause("%s is computed at run time", short(targets[i]))
}

// alwaysRunsFirst reports whether write is an unconditional assignment that comes
// before v is read: in the block that declares v, or in an init function.
func (p *program) alwaysRunsFirst(write node, v *types.Var) bool {
	statement := write.Parent()
	if targets, _ := sides(statement.Node()); targets == nil {
		return false
	}
	block := statement.Parent()
	if v.Kind() == types.PackageVar {
		decl, ok := block.Parent().Node().(*ast.FuncDecl)
		if !ok || decl.Name.Name != "init" || decl.Recv != nil {
			return false
		}
		for before := range block.Preorder() {
			if is[*ast.ReturnStmt](before.Node()) && before.Node().Pos() < statement.Node().Pos() {
				return false
			}
		}
		return !slices.ContainsFunc(p.references(v), func(ref node) bool {
			_, inFunction := enclosingFunction(ref)
			return !inFunction
		})
	}
	declaration := p.nameOf(v).Parent().Parent().Parent()
	return declaration.Parent() == block && whole(p.references(v)[0]) == write
}

// writes returns the places after its declaration where a variable or field is
// assigned or has its address taken.
func (p *program) writes(v *types.Var) []node {
	s := p.symbol(v)
	if !s.writesKnown {
		for _, ref := range s.refs {
			if ref := whole(ref); p.isWrite(ref) {
				s.writes = append(s.writes, ref)
			}
		}
		s.writesKnown = true
	}
	return s.writes
}

func (p *program) isWrite(at node) bool {
	e := at.Node().(ast.Expr)
	switch parent := at.Parent().Node().(type) {
	case *ast.AssignStmt:
		return slices.Contains(parent.Lhs, e)
	case *ast.IncDecStmt:
		return true
	case *ast.RangeStmt:
		return parent.X != e
	case *ast.UnaryExpr:
		return parent.Op == token.AND
	case *ast.SelectorExpr:
		// A pointer method takes the address. Writes to a struct are traced by field.
		selection := p.info(e).Selections[parent]
		if selection == nil || selection.Kind() != types.MethodVal || isStruct(pointee(selection.Recv())) {
			return false
		}
		recv := selection.Obj().(*types.Func).Signature().Recv()
		return is[*types.Pointer](recv.Type()) && !is[*types.Pointer](selection.Recv().Underlying())
	}
	return false
}
