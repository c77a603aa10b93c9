package callsites

import (
	"go/ast"
	"regexp"
	"slices"
)

// This file recognises the statements after which the next one does not run.

var (
	// Libraries give these names to functions that end the program: always, and if they are given an error.
	fatalName  = regexp.MustCompile(`^(panic$|(Exit|Fatal|Panic)(f|ln|w|Context|Depth)?$)`)
	insistName = regexp.MustCompile(`^(Must\d?|CheckErr)$`)
)

// leaves reports whether s ends the program, or jumps past the code after it.
func (p *program) leaves(s ast.Stmt) bool {
	return is[*ast.BranchStmt](s) || p.endsProgram(s, maxErrorHelpers)
}

// endsProgram goes by the names in a chain of calls, such as log.Fatal().Send(), and looks into so many helpers.
func (p *program) endsProgram(s ast.Stmt, helpers int) bool {
	statement, ok := s.(*ast.ExprStmt)
	if !ok {
		return false
	}
	for call, ok := statement.X.(*ast.CallExpr); ok; {
		if fatalName.MatchString(lastName(call.Fun)) {
			return true
		}
		if decl, ok := p.helperOf(call); ok && helpers > 0 &&
			slices.ContainsFunc(decl.Node().(*ast.FuncDecl).Body.List, func(s ast.Stmt) bool { return p.endsProgram(s, helpers-1) }) {
			return true
		}
		method, isMethod := call.Fun.(*ast.SelectorExpr)
		if !isMethod {
			break
		}
		call, ok = method.X.(*ast.CallExpr)
	}
	return false
}
