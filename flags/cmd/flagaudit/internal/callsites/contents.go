package callsites

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

func isContainer(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Map, *types.Slice, *types.Array:
		return true
	}
	return false
}

// contentsMayChange reports whether v holds a map, slice or array that is written
// to, or handed to code that could write to it.
func (p *program) contentsMayChange(v *types.Var, seen map[*types.Var]bool) bool {
	if seen[v] || !isContainer(v.Type()) {
		return false
	}
	seen[v] = true
	return slices.ContainsFunc(p.references(v), func(ref node) bool { return p.mayChange(whole(ref), seen) })
}

func (p *program) mayChange(at node, seen map[*types.Var]bool) bool {
	e := at.Node().(ast.Expr)
	switch parent := at.Parent().Node().(type) {
	case *ast.IndexExpr, *ast.TypeAssertExpr, *ast.ParenExpr:
		outer := at.Parent()
		return p.isWrite(outer) || is[*ast.IndexExpr](outer.Parent().Node()) && p.mayChange(outer, seen) ||
			is[*ast.TypeAssertExpr](outer.Parent().Node()) && p.mayChange(outer.Parent(), seen)
	case *ast.RangeStmt, *ast.BinaryExpr, *ast.ReturnStmt, *ast.CompositeLit, *ast.KeyValueExpr:
		return false
	case *ast.AssignStmt, *ast.ValueSpec:
		targets, values := sides(parent)
		i := slices.Index(values, e)
		if i < 0 {
			return false
		}
		alias, ok := p.object(targets[i]).(*types.Var)
		return ok && p.contentsMayChange(alias, seen)
	case *ast.CallExpr:
		return p.callMayChange(at, parent, seen)
	}
	return true
}

func (p *program) callMayChange(arg node, call *ast.CallExpr, seen map[*types.Var]bool) bool {
	info := p.info(call)
	if info.Types[call.Fun].IsType() {
		return p.mayChange(arg.Parent(), seen)
	}
	switch callee := typeutil.Callee(info, call).(type) {
	case *types.Builtin:
		return callee.Name() != "len" && callee.Name() != "cap"
	case *types.Func:
		if _, ok := p.declaration(callee); ok {
			i := slices.Index(call.Args, arg.Node().(ast.Expr))
			return p.contentsMayChange(receivedAs(info, call, callee, i), seen)
		}
		return !isAbstract(callee) && !inSDK(callee) && !onlyReads(callee)
	}
	return true
}

// onlyReads reports whether fn is known to leave its arguments alone.
func onlyReads(fn *types.Func) bool {
	return fn.Pkg() != nil && slices.Contains([]string{"log", "log/slog"}, fn.Pkg().Path()) || inLDValue(fn) ||
		slices.Contains([]string{
			"fmt.Print", "fmt.Printf", "fmt.Println", "fmt.Sprint", "fmt.Sprintf", "fmt.Fprintf", "fmt.Errorf",
			"encoding/json.Marshal", "maps.Clone", "slices.Clone", "slices.Contains",
		}, fn.FullName())
}
