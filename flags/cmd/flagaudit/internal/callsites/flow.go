package callsites

import (
	"cmp"
	"context"
	"go/ast"
	"go/types"
	"slices"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// mostFlowsPerCall bounds the keys and defaults that one call can stand for, which
// nested wrappers could otherwise multiply without end.
const mostFlowsPerCall = 500

// A flow is one evaluation, seen from a call that leads to it. It starts at the
// SDK's method and climbs to callers for as long as it depends on their arguments.
type flow struct {
	typ      flagvalue.Type
	key, def *term
	guards   []guard

	at       node  // the call that it has climbed to
	site     node  // the call that supplied the key, once one has
	from     *flow // as it was before that call
	untyped  bool  // a type switch could not be decided
	uncalled bool  // its default would come from callers, and there are none
}

type flowID struct {
	at, site         node
	typ              flagvalue.Type
	key, def, guards string
	untyped          bool
	literal          ast.Expr
}

type climber struct {
	*program
	directives directives
	queue      []*flow
	seen       map[flowID]bool
	perCall    map[[2]node]int
	finished   []*flow
}

// flows returns every evaluation, each with its site.
func (p *program) flows(ctx context.Context, directives directives) ([]*flow, error) {
	c := &climber{program: p, directives: directives, seen: map[flowID]bool{}, perCall: map[[2]node]int{}}
	for _, method := range p.evaluations {
		typ, _ := evaluationType(method)
		for _, u := range p.usesOfName(method) {
			c.start(typ, method, u)
		}
	}
	for len(c.queue) > 0 {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		next := c.queue[0]
		c.queue = c.queue[1:]
		c.climb(next)
	}
	return c.finished, nil
}

func (c *climber) start(typ flagvalue.Type, method *types.Func, u use) {
	f := &flow{typ: typ, at: u.at}
	if u.escapes {
		f.key = escaped(u)
		f.def = f.key
	} else {
		call := u.at.Node().(*ast.CallExpr)
		f.key, f.def = c.argument(call, keyParam, u), c.argument(call, defaultParam, u)
		if u.indirect {
			f.guards = []guard{calls(c.eval(call.Fun), nil, method)}
		}
	}
	c.arrive(f)
}

func escaped(u use) *term {
	what := short(u.at.Node().(ast.Expr))
	if is[*ast.FuncLit](u.at.Node()) {
		what = "a function literal"
	}
	return unknownBecause("%s is used as a value, and its calls cannot be followed", what)
}

// arrive takes in a flow that has just reached a call.
func (c *climber) arrive(f *flow) {
	f.guards = append(f.guards, c.typeGuards(f.at, f.def)...)
	if f.key.open() {
		f.guards = append(f.guards, c.valueGuards(f.at)...)
	}
	c.admit(f)
}

// admit queues f, unless its call is not reached or it has been seen before.
func (c *climber) admit(f *flow) {
	if f.key.kind == impossible || f.def.kind == impossible || slices.ContainsFunc(f.guards, guard.fails) {
		return
	}
	f.untyped = f.untyped || slices.ContainsFunc(f.guards, func(g guard) bool { return g.choosesType && g.holds.kind == unknown })
	f.guards = slices.DeleteFunc(f.guards, func(g guard) bool { return !g.holds.open() })
	slices.SortFunc(f.guards, func(a, b guard) int { return cmp.Compare(a.holds.id, b.holds.id) })
	f.guards = slices.CompactFunc(f.guards, func(a, b guard) bool { return a.holds.id == b.holds.id })

	if f.key.open() && f.key.input && c.loopOf(innermost(f.key)) == nil {
		f.key = unknownBecause("it is read from the input of %s", functionName(c.owner(f.key)))
	}
	if c.isNew(f) && (!c.bound(f) || c.isNew(f)) {
		if !f.key.open() && !f.site.Valid() {
			f.site = f.at
		}
		c.queue = append(c.queue, f)
	}
}

// isNew reports whether no flow like f has been seen, and notes that one has.
func (c *climber) isNew(f *flow) bool {
	id := f.id()
	seen := c.seen[id]
	c.seen[id] = true
	return !seen
}

func (f *flow) id() flowID {
	id := flowID{f.at, f.site, f.typ, f.key.id, f.def.id, "", f.untyped, f.def.origin.literal}
	for _, g := range f.guards {
		id.guards += g.holds.id
	}
	return id
}

// bound gives up on a key or default that recursion, or sheer number, keeps
// changing, and reports whether it did.
func (c *climber) bound(f *flow) bool {
	before := f.id()
	for earlier := f.from; earlier != nil; earlier = earlier.from {
		if earlier.at != f.at {
			continue
		}
		recursive := unknownBecause("it is changed by recursion")
		if f.key.id != earlier.key.id {
			f.key = recursive
		}
		if f.def.id != earlier.def.id {
			f.def = recursive
		}
		f.guards = nil
	}
	where := [2]node{f.at, f.site}
	if c.perCall[where]++; c.perCall[where] > mostFlowsPerCall {
		f.def, f.guards = unknownBecause("the call stands for more than %d evaluations", mostFlowsPerCall), nil
		if !f.site.Valid() {
			f.key = f.def
		}
	}
	return f.id() != before
}
