package callsites

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
)

const (
	// maxErrorBranches bounds the branches that are followed after one call.
	maxErrorBranches = 16
	// maxErrorHelpers bounds the depth of the functions that an error is followed into.
	maxErrorHelpers = 3
)

var errorType = types.Universe.Lookup("error").Type()

func endsInError(results *types.Tuple) bool {
	return results.Len() > 1 && types.Identical(results.At(results.Len()-1).Type(), errorType)
}

// A recovery is what takes the place of a flag's value when the evaluation fails.
type recovery struct {
	value *term
	at    ast.Node // where the code chooses it; nil if it is what the evaluation returned
	// result is the value's place among the function's results, if it is returned
	// with an error, and otherwise handled.
	result int
}

const handled = -1

// An errorPath follows the statements after a call, as they run if it fails.
type errorPath struct {
	*errorWalk
	recovery
	holders []types.Object // the variables that hold the flag's value
	// apart is set in code that runs only after an error.
	apart bool
	// doubt is code that may act on the error in a way that is not followed. It counts
	// unless the path goes on to choose a value.
	doubt ast.Node
}

type errorWalk struct {
	*program
	fn, call node
	from     recovery
	err      types.Object   // nil if the error is dropped
	results  []types.Object // the variables that the call's results go to
	branches int
	helpers  int // how many more may be entered
	found    []recovery
	judging  map[types.Object]bool // the variables whose reads are being judged
}

// recoveries returns what the code around call does when call returns an error, and
// with it the value that from describes.
func (p *program) recoveries(call node, from recovery) []recovery {
	return p.recoveriesWithin(call, from, maxErrorHelpers)
}

func (p *program) recoveriesWithin(call node, from recovery, helpers int) []recovery {
	kept := recovery{from.value, from.at, handled}
	fn, inFunction := enclosingFunction(call)
	statement := whole(call).Parent()
	walk := &errorWalk{program: p, fn: fn, call: call, from: kept, helpers: helpers}
	path := errorPath{errorWalk: walk, recovery: kept}
	targets, values := sides(statement.Node())
	results, _ := p.typeOf(call.Node().(ast.Expr)).(*types.Tuple)
	switch parent := statement.Node().(type) {
	case *ast.ReturnStmt:
		// A deferred function may read the results by their names.
		own := p.signature(fn).Results()
		if own.Len() > from.result+1 {
			walk.err, path.holders = own.At(own.Len()-1), []types.Object{own.At(from.result)}
			walk.results = []types.Object{walk.err}
			path.result, path.doubt = from.result, path.actsOutOfTurn()
		}
	case *ast.CallExpr:
		if results.Len() <= from.result+1 || p.isVariadic(parent) && !insistName.MatchString(lastName(parent.Fun)) {
			break
		}
		if p.returnsType(parent, results.At(from.result).Type()) {
			return p.throughHelper(statement, kept, from.result, results.Len()-1, helpers)
		}
		if !is[*ast.ExprStmt](statement.Parent().Node()) || !path.parameterIsReported(parent, results.Len()-1) {
			path.doubt = parent
		}
	}
	if len(values) != 1 || len(targets) <= from.result+1 {
		path.finish()
		return walk.found
	}
	last := targets[len(targets)-1]
	path.holders = []types.Object{p.object(targets[from.result])}
	if name, ok := last.(*ast.Ident); !ok || name.Name != "_" {
		walk.err = p.object(last)
		if walk.err == nil {
			path.doubt = last
		}
	}
	for _, target := range targets {
		walk.results = append(walk.results, p.object(target))
	}
	path.doubt = cmp.Or(path.doubt, path.actsOutOfTurn())
	if inFunction && walk.err != nil {
		path.follow(statementsAfter(statement))
	} else {
		path.finish()
	}
	return walk.found
}

func endsPath(n ast.Node) bool {
	return is[*ast.FuncDecl](n) || is[*ast.FuncLit](n) || is[*ast.ForStmt](n) || is[*ast.RangeStmt](n)
}

// statementsAfter returns what runs after an assignment, up to the end of its
// function or of the loop around it.
func statementsAfter(at node) (after []ast.Stmt) {
	for ; !endsPath(at.Parent().Node()); at = at.Parent() {
		var list []ast.Stmt
		switch parent := at.Parent().Node().(type) {
		case *ast.IfStmt:
			if at.Node() == parent.Init {
				after = append(after, &ast.IfStmt{If: parent.If, Cond: parent.Cond, Body: parent.Body, Else: parent.Else})
			}
		case *ast.SwitchStmt:
			if at.Node() == parent.Init {
				after = append(after, &ast.SwitchStmt{Switch: parent.Switch, Tag: parent.Tag, Body: parent.Body})
			}
		case *ast.BlockStmt:
			list = parent.List
		case *ast.CaseClause:
			list = parent.Body
		case *ast.CommClause:
			list = parent.Body
		}
		if statement, ok := at.Node().(ast.Stmt); ok && list != nil && !is[*ast.CaseClause](statement) && !is[*ast.CommClause](statement) {
			after = append(after, list[slices.Index(list, statement)+1:]...)
		}
	}
	return after
}

func (p *program) mentions(in ast.Node, objects ...types.Object) bool {
	info := p.info(in)
	for n := range ast.Preorder(in) {
		if name, ok := n.(*ast.Ident); ok && info.Uses[name] != nil && slices.Contains(objects, declared(info.Uses[name])) {
			return true
		}
	}
	return false
}

func (p *program) assigns(n ast.Node, objects ...types.Object) bool {
	targets, _ := sides(n)
	return slices.ContainsFunc(targets, func(target ast.Expr) bool {
		obj := p.object(target)
		return obj != nil && slices.Contains(objects, obj)
	})
}
