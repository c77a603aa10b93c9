package callsites

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
)

// climb takes f to the callers of the function whose parameters it waits for.
func (c *climber) climb(f *flow) {
	waitsFor := f.key
	if !waitsFor.open() {
		waitsFor = f.def
	}
	if !waitsFor.open() {
		c.finished = append(c.finished, f)
		return
	}
	if loop := c.loopOf(innermost(waitsFor)); loop != nil {
		for _, bind := range c.iterations(loop) {
			next := f.with(bind, f.at)
			next.from = f.from
			c.admit(next)
		}
		return
	}
	fn := c.owner(waitsFor)
	if decl, ok := fn.Node().(*ast.FuncDecl); ok && f.key.open() && isProviderMethod(c.object(decl.Name).(*types.Func)) {
		return
	}
	uses := c.usesOf(fn)
	for _, u := range uses {
		if u.escapes {
			c.abandon(f, fn, u.at, escaped(u))
		} else {
			c.arrive(c.through(f, fn, u))
		}
	}
	switch name := functionName(fn); {
	case c.calledByLibrary(fn):
		c.abandon(f, fn, f.at, unknownBecause("it is passed to %s by a library", name))
	case !f.key.open():
		// Stands in if no caller anywhere gives a default.
		last := *f
		last.def, last.uncalled = unknownBecause("it is passed to %s, and no call gives it a value", name), true
		c.finished = append(c.finished, &last)
	case len(uses) == 0 && c.directives.at(c.program, f.at).keys != nil:
		c.abandon(f, fn, f.at, unknownBecause("no call of %s is in sight", name))
	}
}

// owner returns the innermost function that t waits for a parameter of.
func (p *program) owner(t *term) node {
	fn, _ := enclosingFunction(p.defs[innermost(t)])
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
func (c *climber) through(f *flow, fn node, u use) *flow {
	call := u.at.Node().(*ast.CallExpr)
	bind := c.arguments(fn, call, u)
	var guards []guard
	if u.indirect {
		callee, passed := c.eval(call.Fun), bind
		var name *types.Func
		if u.selector != nil {
			name = c.object(u.selector).(*types.Func)
		}
		guards = append(guards, calls(callee, fn.Node(), name))
		bind = func(v *types.Var) *term {
			value := passed(v)
			switch owner, _ := enclosingFunction(c.nameOf(v)); {
			case owner == fn && v.Kind() == types.RecvVar && !c.passesReceiver(u):
				return capturedBy(callee, v, value)
			case owner != fn && owner.Contains(fn):
				return capturedBy(callee, v, parameterOf(v))
			}
			return value
		}
	}
	if recv := c.signature(fn).Recv(); u.dynamic && f.needs(recv) {
		value, passed := c.asReceiver(bind(recv), c.object(fn.Node().(*ast.FuncDecl).Name)), bind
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

// abandon goes on without the arguments of fn, which is called out of sight.
func (c *climber) abandon(f *flow, fn, at node, why *term) {
	if f.key.carried || at == fn {
		at = f.at
	}
	next := f.with(func(v *types.Var) *term {
		if owner, _ := enclosingFunction(c.nameOf(v)); owner == fn {
			return why.typed(v.Type())
		}
		return nil
	}, at)
	if at == f.at {
		next.from = f.from
	}
	c.admit(next)
}

func (f *flow) with(bind binding, at node) *flow {
	next := &flow{
		typ: f.typ, key: substitute(f.key, bind), def: substitute(f.def, bind),
		at: at, site: f.site, from: f, untyped: f.untyped,
	}
	for _, g := range f.guards {
		next.guards = append(next.guards, guard{substitute(g.holds, bind), g.choosesType})
	}
	return next
}
