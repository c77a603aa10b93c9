package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// startBarriers places the dependencies among the OnStart hooks. Most come before them
// all, but a Provided client cannot be checked until its own hooks have run.
//
// The graph tells those hooks from others that were appended before the client was
// seen. If it cannot be read, the client is checked after all of them.
type startBarriers struct {
	hooks    []*hook
	provided []providedBarrier
	waiting  []criticalBarrier
	critical []*watch.Dependency
}

type providedBarrier struct {
	dep    *watch.Dependency
	after  int // This many hooks must have run.
	inputs fxcompat.Inputs
}

type criticalBarrier struct {
	dep   *watch.Dependency
	after int
}

func (o *orchestrator) planBarriers() startBarriers {
	b := startBarriers{hooks: o.hooks}
	constructors := make(map[string]bool, len(o.graph.Constructors))
	for _, constructor := range o.graph.Constructors {
		constructors[constructor.Function()] = true
	}
	after := make(map[*watch.Dependency]int, len(o.provided))
	for dep, n := range o.provided {
		// The client was built by the time there were n hooks. Those of them
		// that are known to be somebody else's can wait for it.
		inputs := o.graph.TransitiveInputs(clientKey(dep.Spec))
		for ; n > 0; n-- {
			from := o.hooks[n-1].origin
			if !from.Invoked && (!constructors[from.InGraph()] || inputs.Functions[from.InGraph()]) {
				break
			}
		}
		after[dep] = n
		b.provided = append(b.provided, providedBarrier{dep, n, inputs})
	}
	for _, dep := range o.registry.All() {
		if dep.Critical {
			barrier := criticalBarrier{dep: dep}
			for _, earlier := range dep.WithEarlier() {
				barrier.after = max(barrier.after, after[earlier])
			}
			b.waiting, b.critical = append(b.waiting, barrier), append(b.critical, dep)
		}
	}
	return b
}

// open releases the clients whose hooks come before next, and returns the
// dependencies that must be Up before hook next runs.
func (b *startBarriers) open(next int) []*watch.Dependency {
	var starts []fxcompat.Inputs // These are the critical clients that hook next helps to start.
	for _, p := range b.provided {
		if p.after <= next {
			p.dep.Release()
		} else if p.dep.Critical && p.inputs.Functions[b.hooks[next].origin.Function] {
			starts = append(starts, p.inputs)
		}
	}
	// Critical dependencies start side by side, so such a hook waits only for
	// those that its client is built from.
	needs := func(dep *watch.Dependency) bool {
		return len(starts) == 0 || slices.ContainsFunc(starts, func(inputs fxcompat.Inputs) bool {
			return slices.ContainsFunc(keysOf(dep), func(key fxcompat.Key) bool { return inputs.Keys[key] })
		})
	}
	var due []*watch.Dependency
	b.waiting = slices.DeleteFunc(b.waiting, func(barrier criticalBarrier) bool {
		if barrier.after > next || !needs(barrier.dep) {
			return false
		}
		due = append(due, barrier.dep)
		return true
	})
	return due
}

// beforeOnStop flushes the clients that the OnStop of hook i may close, and ends their
// checks, which would fail or connect again.
func (b *startBarriers) beforeOnStop(ctx context.Context, i int, deadline time.Time) {
	for _, p := range b.provided {
		if i < p.after {
			p.dep.Flush(ctx, deadline)
			p.dep.EndChecks()
		}
	}
}

// keysOf returns the values through which a constructor can reach a dependency.
func keysOf(dep *watch.Dependency) []fxcompat.Key {
	if dep.Handle == nil {
		return []fxcompat.Key{"*deps.Registry"}
	}
	keys := []fxcompat.Key{fxcompat.KeyOf(dep.Handle, dep.GraphName())}
	if dep.HasBareClient() {
		keys = append(keys, clientKey(dep.Spec))
	}
	return keys
}
