package callsites

import (
	"cmp"
	"context"
	"go/ast"
	"slices"
)

// maxFlowsPerCall bounds the keys and defaults that one call can stand for, which
// nested wrappers could otherwise multiply without end.
const maxFlowsPerCall = 500

// A flow is one evaluation, seen from a call that leads to it. It starts at the
// SDK's method and moves to callers for as long as it depends on their arguments.
type flow struct {
	by       *evaluator
	key, def *term
	guards   []guard
	// client names the method of OpenFeature's that is called, if the clients of the source are not all alike.
	client *ast.SelectorExpr

	// at is the call that the flow has reached, and from is the flow before that call.
	at   node
	from *flow
	// site is the call that supplied the key, once one has.
	site node
	// untyped is set if a type switch on the way could not be decided.
	untyped bool
	// uncalled is set if the default would come from callers, and there are none.
	uncalled bool

	// second is set if the flow follows a failed evaluation. Then def is what takes the
	// value's place, and chosen is where the code chooses that.
	second bool
	chosen ast.Node
	// skipped is set if it follows one that is not made, for want of a ready client.
	skipped bool
	// failing is set while the error is handed on, with def as result number result.
	failing bool
	result  int
}

// A flowID tells apart the flows that have reached one call from one site.
type flowID struct {
	by                       *evaluator
	client                   *ast.SelectorExpr
	chosen                   ast.Node
	key, def, guards         string
	untyped, second, failing bool
	literal                  ast.Expr
}

// arrivals are the flows that have reached one call from one site. The list is
// short, since bound makes those beyond maxFlowsPerCall alike.
type arrivals struct {
	seen  []flowID
	count int
}

// A propagator moves flows from the SDK's methods up to their callers, until none
// depends on a parameter.
type propagator struct {
	*program
	directives directives
	byClient   bool
	queue      []*flow
	arrived    map[[2]node]*arrivals
	finished   []*flow
}

// flows returns every evaluation, each with its site. With byClient, it keeps apart
// those that differ only in the call of the SDK.
func (p *program) flows(ctx context.Context, directives directives, byClient bool) ([]*flow, error) {
	pr := &propagator{program: p, directives: directives, byClient: byClient, arrived: map[[2]node]*arrivals{}}
	p.wrappers = map[string][]wrapper{}
	for _, fn := range p.functions {
		if e := p.evaluatorOf(fn); e != nil {
			for _, u := range p.usesOfName(fn) {
				pr.start(e, u)
			}
		}
	}
	for len(pr.queue) > 0 {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		next := pr.queue[0]
		pr.queue = pr.queue[1:]
		pr.propagate(next)
	}
	return pr.finished, nil
}

func (pr *propagator) start(e *evaluator, u use) {
	f := &flow{by: e, at: u.at}
	if pr.byClient && e.sdk == openFeature {
		f.client = u.selector
	}
	if u.escapes {
		f.key = escaped(u)
		f.def = f.key
	} else {
		call := u.at.Node().(*ast.CallExpr)
		f.key, f.def = pr.argument(call, e.key, u), pr.defaultOf(e, call, u)
		if u.indirect {
			f.guards = []guard{calls(pr.eval(call.Fun), nil, e.fn)}
		}
		if endsInError(e.fn.Signature().Results()) {
			failed := *f
			failed.second, failed.failing, failed.guards = true, true, slices.Clone(f.guards)
			pr.arrive(&failed)
		}
		for _, r := range pr.withoutClient(u.at) {
			skipped := *f
			skipped.second, skipped.skipped, skipped.def, skipped.chosen, skipped.guards = true, true, r.value, r.at, slices.Clone(f.guards)
			pr.arrive(&skipped)
		}
	}
	pr.arrive(f)
}

func escaped(u use) *term {
	what := short(u.at.Node().(ast.Expr))
	if is[*ast.FuncLit](u.at.Node()) {
		what = "a function literal"
	}
	return unknownBecause("%s is used as a value, and its calls cannot be followed", what)
}

// arrive adds the conditions around the call that f has just reached, and queues f.
func (pr *propagator) arrive(f *flow) {
	f.guards = append(f.guards, pr.typeGuards(f.at, f.def)...)
	if f.key.open() {
		f.guards = append(f.guards, pr.valueGuards(f.at)...)
	}
	if !f.failing {
		pr.admit(f)
		return
	}
	for _, r := range pr.recoveries(f.at, recovery{f.def, f.chosen, f.result}) {
		next := *f
		next.def, next.chosen, next.result, next.failing = r.value, r.at, r.result, r.result != handled
		if next.guards = slices.Clone(f.guards); next.failing || next.chosen != nil {
			pr.admit(&next)
		}
	}
}

// admit queues f, unless its call is not reached or it has been seen before.
func (pr *propagator) admit(f *flow) {
	if f.key.kind == impossible || f.def.kind == impossible || slices.ContainsFunc(f.guards, guard.fails) {
		return
	}
	f.untyped = f.untyped || slices.ContainsFunc(f.guards, func(g guard) bool { return g.choosesType && g.holds.kind == unknown })
	f.guards = slices.DeleteFunc(f.guards, func(g guard) bool { return !g.holds.open() })
	slices.SortFunc(f.guards, func(a, b guard) int { return cmp.Compare(a.holds.id, b.holds.id) })
	f.guards = slices.CompactFunc(f.guards, func(a, b guard) bool { return a.holds.id == b.holds.id })

	if f.key.open() && f.key.input && pr.loopOf(innermost(f.key)) == nil {
		f.key = unknownBecause("it is read from the input of %s", functionName(pr.owner(f.key)))
	}
	here := pr.arrived[[2]node{f.at, f.site}]
	if here == nil {
		here = &arrivals{}
		pr.arrived[[2]node{f.at, f.site}] = here
	}
	if here.isNew(f) && (!here.bound(f) || here.isNew(f)) {
		if !f.key.open() && !f.site.Valid() {
			f.site = f.at
		}
		pr.queue = append(pr.queue, f)
	}
}

// isNew reports whether no flow like f has been seen, and notes that one has.
func (a *arrivals) isNew(f *flow) bool {
	id := f.id()
	if slices.Contains(a.seen, id) {
		return false
	}
	a.seen = append(a.seen, id)
	return true
}

func (f *flow) id() flowID {
	id := flowID{f.by, f.client, f.chosen, f.key.id, f.def.id, "", f.untyped, f.second, f.failing, f.def.origin.literal}
	for _, g := range f.guards {
		id.guards += g.holds.id
	}
	return id
}

// bound makes a key or default unknown if recursion keeps changing it, or its call
// has more than maxFlowsPerCall flows. It reports whether that changed f.
func (a *arrivals) bound(f *flow) bool {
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
	if a.count++; a.count > maxFlowsPerCall {
		f.def, f.guards = unknownBecause("the call stands for more than %d evaluations", maxFlowsPerCall), nil
		if !f.site.Valid() {
			f.key = f.def
		}
	}
	return f.id() != before
}
