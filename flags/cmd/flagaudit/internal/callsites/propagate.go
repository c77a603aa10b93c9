package callsites

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
)

// propagate moves f one step, to each caller of the function whose parameters
// its key or default depends on. If they depend on none, f is finished.
func (pr *propagator) propagate(f *flow) {
	if f.failing {
		pr.handOnError(f)
		return
	}
	waitsFor := f.key
	if !waitsFor.open() {
		waitsFor = f.def
	}
	if !waitsFor.open() {
		pr.finished = append(pr.finished, f)
		return
	}
	if loop := pr.loopOf(innermost(waitsFor)); loop != nil {
		pr.iterate(f, loop)
		return
	}
	fn := pr.owner(waitsFor)
	if decl, ok := fn.Node().(*ast.FuncDecl); ok && f.key.open() && isProviderMethod(pr.object(decl.Name).(*types.Func)) {
		return
	}
	if f.key.open() && f.by.sdk == openFeature {
		pr.noteWrapper(fn, f.key)
	}
	uses := pr.usesOf(fn)
	for _, u := range uses {
		if u.escapes {
			pr.abandon(f, fn, u.at, escaped(u))
		} else {
			pr.arrive(pr.through(f, fn, u))
		}
	}
	switch name := functionName(fn); {
	case pr.calledByLibrary(fn):
		pr.abandon(f, fn, f.at, unknownBecause("it is passed to %s by a library", name))
	case !f.key.open():
		// This placeholder keeps the key in the results if no caller gives a default.
		last := *f
		last.def, last.uncalled = unknownBecause("it is passed to %s, and no call gives it a value", name), true
		pr.finished = append(pr.finished, &last)
	case len(uses) == 0 && pr.directives.at(pr.program, f.at).keys != nil:
		pr.abandon(f, fn, f.at, unknownBecause("no call of %s is in sight", name))
	}
}

// handOnError moves f to the callers of the function that returns its error.
func (pr *propagator) handOnError(f *flow) {
	fn, _ := enclosingFunction(f.at)
	for _, t := range []*term{f.key, f.def} {
		if t.open() && pr.loopOf(innermost(t)) != nil {
			pr.iterate(f, pr.loopOf(innermost(t)))
			return
		}
	}
	uses := pr.usesOf(fn)
	for _, u := range uses {
		if !u.escapes {
			pr.arrive(pr.through(f, fn, u))
		} else if f.chosen == nil && !f.key.open() {
			lost := *f
			lost.def, lost.chosen, lost.failing, lost.guards = escaped(u), u.at.Node(), false, slices.Clone(f.guards)
			pr.admit(&lost)
		}
	}
	// Callers that are out of sight may use the value that comes with the error.
	if f.chosen != nil && (len(uses) == 0 || slices.ContainsFunc(uses, func(u use) bool { return u.escapes })) {
		last := *f
		last.failing, last.guards = false, slices.Clone(f.guards)
		pr.admit(&last)
	}
}

// iterate continues f once for each turn of a loop over a literal.
func (pr *propagator) iterate(f *flow, loop *ast.RangeStmt) {
	for _, bind := range pr.iterations(loop) {
		next := f.with(bind, f.at)
		next.from = f.from
		pr.admit(next)
	}
}

// owner returns the innermost of the functions whose parameters t depends on.
func (p *program) owner(t *term) node {
	fn, _ := enclosingFunction(p.nameOf(innermost(t)))
	return fn
}

func innermost(t *term) *types.Var {
	return slices.MaxFunc(t.free, func(a, b *types.Var) int { return cmp.Compare(a.Pos(), b.Pos()) })
}

func functionName(fn node) string {
	if decl, ok := fn.Node().(*ast.FuncDecl); ok {
		return decl.Name.Name
	}
	return "a function literal"
}

// through returns f as it is at a call of fn.
func (pr *propagator) through(f *flow, fn node, u use) *flow {
	call := u.at.Node().(*ast.CallExpr)
	bind := pr.arguments(fn, call, u)
	var guards []guard
	if u.indirect {
		callee, passed := pr.eval(call.Fun), bind
		var name *types.Func
		if u.selector != nil {
			name = pr.object(u.selector).(*types.Func)
		}
		guards = append(guards, calls(callee, fn.Node(), name))
		bind = func(v *types.Var) *term {
			value := passed(v)
			switch owner, _ := enclosingFunction(pr.nameOf(v)); {
			case owner == fn && v.Kind() == types.RecvVar && !pr.passesReceiver(u):
				return capturedBy(callee, v, value)
			case owner != fn && owner.Contains(fn):
				return capturedBy(callee, v, parameterOf(v))
			}
			return value
		}
	}
	if recv := pr.signature(fn).Recv(); u.dynamic && f.needs(recv) {
		value, passed := pr.asReceiver(bind(recv), pr.object(fn.Node().(*ast.FuncDecl).Name)), bind
		bind = func(v *types.Var) *term {
			if v == recv {
				return value
			}
			return passed(v)
		}
	}
	next := f.with(bind, u.at)
	next.guards = append(next.guards, guards...)
	return next
}

func (f *flow) needs(v *types.Var) bool {
	return slices.Contains(f.key.free, v) || slices.Contains(f.def.free, v)
}

// abandon continues f with the parameters of fn unknown, because fn is called
// from code that is not analysed.
func (pr *propagator) abandon(f *flow, fn, at node, why *term) {
	if f.key.carried || at == fn {
		at = f.at
	}
	next := f.with(func(v *types.Var) *term {
		if owner, _ := enclosingFunction(pr.nameOf(v)); owner == fn {
			return why.typed(v.Type())
		}
		return nil
	}, at)
	if at == f.at {
		next.from = f.from
	}
	pr.admit(next)
}

func (f *flow) with(bind binding, at node) *flow {
	next := &flow{
		by: f.by, client: f.client, key: substitute(f.key, bind), def: substitute(f.def, bind),
		at: at, site: f.site, from: f, untyped: f.untyped,
		second: f.second, skipped: f.skipped, chosen: f.chosen, failing: f.failing, result: f.result,
	}
	for _, g := range f.guards {
		next.guards = append(next.guards, guard{substitute(g.holds, bind), g.choosesType})
	}
	return next
}
