package callsites

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// A use is a call of a function, or a place where it escapes as a value.
type use struct {
	at       node              // the call, or the value
	escapes  bool              // it may be called from where we cannot see
	selector *ast.SelectorExpr // that named the function, if it is a method
	indirect bool              // called through a variable, field, parameter or result
	dynamic  bool              // called through an interface
}

// usesOf returns the uses of a function's declaration or literal.
func (p *program) usesOf(fn node) []use {
	if uses, ok := p.uses[fn.Node()]; ok {
		return uses
	}
	p.uses[fn.Node()] = nil // for a function that returns itself
	var uses []use
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		method := p.object(decl.Name).(*types.Func)
		uses = p.usesOfName(method)
		for _, abstract := range p.abstract[method.Name()] {
			if !p.implements(method, abstract) {
				continue
			}
			for _, u := range p.usesOfName(abstract) {
				u.dynamic = true
				uses = append(uses, u)
			}
		}
	} else {
		t := tracer{program: p, seen: map[*types.Var]bool{}}
		t.follow(fn, use{})
		uses = t.found
	}
	p.uses[fn.Node()] = uses
	return uses
}

func (p *program) usesOfName(fn *types.Func) []use {
	refs := p.references(fn)
	t := tracer{program: p, seen: map[*types.Var]bool{}, found: make([]use, 0, len(refs))}
	for _, ref := range refs {
		var how use
		if fn.Signature().Recv() != nil {
			how.selector = ref.Parent().Node().(*ast.SelectorExpr)
		}
		clear(t.seen)
		t.follow(whole(ref), how)
	}
	return t.found
}

// A tracer follows a function value to the calls that it may reach.
type tracer struct {
	*program
	anyType bool // the value is no function, and only its other uses are found
	seen    map[*types.Var]bool
	found   []use
}

func (t *tracer) follow(at node, how use) {
	e := at.Node().(ast.Expr)
	switch parent := at.Parent().Node().(type) {
	case *ast.ParenExpr, *ast.IndexExpr, *ast.IndexListExpr:
		t.follow(at.Parent(), how)
		return
	case *ast.BinaryExpr, *ast.ExprStmt: // compared with nil, or dropped
		return
	case *ast.CallExpr:
		if parent.Fun == e {
			how.at = at.Parent()
			t.found = append(t.found, how)
			return
		}
		if t.followArgument(at, parent, how) {
			return
		}
	case *ast.AssignStmt, *ast.ValueSpec:
		targets, values := sides(parent)
		if i := slices.Index(values, e); i < 0 || t.followInto(targets[i], how) {
			return
		}
	case *ast.KeyValueExpr:
		if parent.Key == e || t.isStructLiteral(at.Parent().Parent()) && t.followInto(parent.Key, how) {
			return
		}
	case *ast.CompositeLit:
		fields, ok := pointee(t.typeOf(parent)).Underlying().(*types.Struct)
		if ok && t.followVariable(fields.Field(slices.Index(parent.Elts, e)), how) {
			return
		}
	case *ast.ReturnStmt:
		t.followResult(at, slices.Index(parent.Results, e), how)
		return
	}
	t.escape(at, how)
}

func (t *tracer) canHold(v *types.Var) bool {
	return t.anyType || is[*types.Signature](v.Type().Underlying())
}

func (t *tracer) escape(at node, how use) {
	how.at, how.escapes = at, true
	t.found = append(t.found, how)
}

func (t *tracer) isStructLiteral(at node) bool {
	return isStruct(pointee(t.typeOf(at.Node().(ast.Expr))))
}

func (t *tracer) followInto(target ast.Expr, how use) bool {
	if name, ok := target.(*ast.Ident); ok && name.Name == "_" {
		return true
	}
	v, ok := t.object(target).(*types.Var)
	return ok && t.followVariable(v, how)
}

// followVariable follows every read of v, and reports whether those are all in the analysed source.
func (t *tracer) followVariable(v *types.Var, how use) bool {
	v = v.Origin()
	// An embedded field has no name that declares it.
	if _, named := t.definition(v); !named && (!v.Embedded() || t.fileAt(v.Pos()) == nil) || !t.canHold(v) || v.Kind() == types.ResultVar {
		return false
	}
	if !t.seen[v] {
		t.seen[v], how.indirect = true, true
		for _, ref := range t.references(v) {
			t.follow(whole(ref), how)
		}
	}
	return true
}

func (t *tracer) followArgument(at node, call *ast.CallExpr, how use) bool {
	info := t.info(call)
	if typed := info.Types[call.Fun]; typed.IsType() {
		// A func type with methods is called through them.
		if types.IsInterface(typed.Type) || types.NewMethodSet(typed.Type).Len() > 0 {
			return false
		}
		t.follow(at.Parent(), how)
		return true
	}
	callee := typeutil.StaticCallee(info, call)
	if callee == nil {
		return false
	}
	decl, ok := t.declaration(callee)
	if !ok {
		return false
	}
	i := slices.Index(call.Args, at.Node().(ast.Expr))
	if t.passesReceiver(t.direct(decl, call)) {
		i--
	}
	params := t.signature(decl).Params()
	return 0 <= i && i < params.Len() && t.followVariable(params.At(i), how)
}

// followResult follows a value that is returned in place i.
func (t *tracer) followResult(at node, i int, how use) {
	fn, _ := enclosingFunction(at)
	results := t.signature(fn).Results()
	result := results.At(i)
	if t.seen[result] {
		return
	}
	if !t.canHold(result) {
		t.escape(at, how)
		return
	}
	t.seen[result], how.indirect = true, true
	for _, caller := range t.usesOf(fn) {
		targets, _ := sides(caller.at.Parent().Node())
		switch {
		case caller.escapes:
			t.escape(caller.at, how)
		case results.Len() == 1:
			t.follow(caller.at, how)
		case len(targets) != results.Len() || !t.followInto(targets[i], how):
			t.escape(caller.at, how)
		}
	}
}
