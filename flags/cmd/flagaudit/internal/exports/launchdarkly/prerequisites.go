package launchdarkly

import (
	"cmp"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

// A verdict is the result of evaluating one flag for all users.
type verdict struct {
	tally *tally // nil if any of them runs into a cycle
	// partly says that some users may fail a prerequisite before they reach the cycle.
	partly bool
}

// A step is a flag that waits for its prerequisites' verdicts.
type step struct {
	key     string
	waiting []prerequisite
	passing audience.Share // the users who have passed so far
	// filter is the depth of the nearest step below that not everybody has passed, or -1.
	filter int
}

// A resolver evaluates each flag once. It keeps its own stack, since a chain of
// prerequisites can be as long as the input.
type resolver struct {
	flags    map[string]*flag
	matcher  *matcher
	verdicts map[string]verdict
	stack    []step
	depths   map[string]int // of the flags on the stack
}

func (p project) evaluate(opts exports.Options) exports.Flags {
	r := resolver{
		flags:    p.flags,
		matcher:  &matcher{opts: opts, segments: p.segments, members: map[string]audience.Share{}},
		verdicts: make(map[string]verdict, len(p.flags)),
		depths:   map[string]int{},
	}
	flags := make(exports.Flags, len(p.flags))
	for _, key := range sortedKeys(p.flags) {
		f := p.flags[key]
		served := exports.Flag{Outcome: exports.Caller(), Invalid: cmp.Or(f.mistake, f.invalid())}
		v := r.resolve(key)
		if v.tally == nil {
			served.Invalid = "its prerequisites form a cycle, so calls that reach it get their default"
		}
		switch {
		case v.tally != nil:
			served.Outcome = v.tally.Outcome(f.serves)
		case v.partly:
			served.Outcome = exports.Unknown("its prerequisites form a cycle for some users")
		}
		for _, value := range f.Variations {
			if value != nil {
				served.Variants = append(served.Variants, value)
			}
		}
		flags[key] = served
	}
	return flags
}

func (r *resolver) resolve(key string) verdict {
	if _, done := r.verdicts[key]; !done {
		r.push(key, -1)
	}
	for len(r.stack) > 0 {
		r.advance()
	}
	return r.verdicts[key]
}

// advance deals with the top flag's next prerequisite. Like the SDK it takes
// them in order, so a cycle behind one that everybody fails does no harm.
func (r *resolver) advance() {
	depth := len(r.stack) - 1
	top := &r.stack[depth]
	if len(top.waiting) == 0 || top.passing.IsNobody() {
		r.pop(verdict{tally: r.flags[top.key].divide(top.passing, r.matcher)})
		return
	}
	next := top.waiting[0]
	parent := r.flags[next.Key]
	if parent == nil || !parent.On {
		top.passing = audience.Share{}
		return
	}
	filter := top.filter
	if !top.passing.IsEverybody() {
		filter = depth
	}
	if start, cycle := r.depths[next.Key]; cycle {
		r.pop(verdict{partly: filter >= start})
		return
	}
	switch v, done := r.verdicts[next.Key]; {
	case !done:
		r.push(next.Key, filter)
	case v.tally == nil:
		r.pop(verdict{partly: v.partly || filter == depth})
	case parent.index(&next.Variation) == noVariation:
		top.passing = audience.Share{}
	default:
		top.passing = top.passing.And(v.tally.Of(next.Variation))
		top.waiting = top.waiting[1:]
	}
}

func (r *resolver) push(key string, filter int) {
	f := r.flags[key]
	s := step{key: key, waiting: f.Prerequisites, filter: filter}
	if f.On {
		s.passing = audience.Everybody()
	}
	r.depths[key] = len(r.stack)
	r.stack = append(r.stack, s)
}

func (r *resolver) pop(v verdict) {
	last := len(r.stack) - 1
	key := r.stack[last].key
	r.verdicts[key] = v
	delete(r.depths, key)
	r.stack = r.stack[:last]
}
