package callsites

import (
	"go/ast"
	"go/token"
)

// This file works out what a condition comes to after an error.

// forced returns the value that a condition in s takes the flag to have after an
// error, as err == nil && on takes it to be false.
func (e errorPath) forced(s ast.Stmt) (*term, ast.Node) {
	var within ast.Node = s
	switch s := s.(type) {
	case *ast.IfStmt:
		within = s.Cond
	case *ast.ReturnStmt, *ast.AssignStmt, *ast.ExprStmt, *ast.DeclStmt:
	default:
		return nil, nil
	}
	for n := range ast.Preorder(within) {
		both, ok := n.(*ast.BinaryExpr)
		if !ok || both.Op != token.LAND && both.Op != token.LOR {
			continue
		}
		holds, certain := e.onError(both)
		for _, operand := range operands(both, both.Op) {
			not, negated := operand.(*ast.UnaryExpr)
			if negated = negated && not.Op == token.NOT; negated {
				operand = not.X
			}
			if certain && e.carries(operand) {
				return truth(holds != negated), both
			}
		}
	}
	return nil, nil
}

func operands(x ast.Expr, op token.Token) []ast.Expr {
	if both, ok := ast.Unparen(x).(*ast.BinaryExpr); ok && both.Op == op {
		return append(operands(both.X, op), operands(both.Y, op)...)
	}
	return []ast.Expr{ast.Unparen(x)}
}

// onError tells whether a condition holds after an error, if that is certain.
func (e *errorWalk) onError(condition ast.Expr) (holds, certain bool) {
	switch c := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		holds, certain = e.onError(c.X)
		return !holds, certain && c.Op == token.NOT
	case *ast.BinaryExpr:
		if c.Op == token.LAND || c.Op == token.LOR {
			decisive := c.Op == token.LOR
			x, xCertain := e.onError(c.X)
			y, yCertain := e.onError(c.Y)
			if xCertain && x == decisive || yCertain && y == decisive {
				return decisive, true
			}
			return !decisive, xCertain && yCertain
		}
		typed := e.info(c).Types
		return c.Op == token.NEQ, e.object(c.X) == e.err && typed[c.Y].IsNil() || e.object(c.Y) == e.err && typed[c.X].IsNil()
	}
	return false, false
}
