package lifecycle

import (
	"slices"

	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// gates places the dependencies among the OnStart hooks. Most come before them
// all, but a Provided client cannot be checked until its own hooks have run.
type gates struct {
	hooks    []*hook
	provided []providedGate
	waiting  []criticalGate
}

type providedGate struct {
	dep     *watch.Dependency
	after   int // how many hooks must have run
	lineage fxcompat.Lineage
}

type criticalGate struct {
	dep   *watch.Dependency
	after int
}

func (c *conductor) planGates() gates {
	g := gates{hooks: c.hooks}
	constructors := make(map[string]bool, len(c.graph.Constructors))
	for _, constructor := range c.graph.Constructors {
		constructors[constructor.Function()] = true
	}
	after := make(map[*watch.Dependency]int, len(c.provided))
	for dep, n := range c.provided {
		// The client was built by the time there were n hooks. Those of them
		// that are known to be somebody else's can wait for it.
		lineage := c.graph.Lineage(fxcompat.KeyOf(dep.Type, dep.GraphName()))
		for ; n > 0; n-- {
			from := c.hooks[n-1].origin
			if !from.invoked && (!constructors[from.inGraph()] || lineage.Functions[from.inGraph()]) {
				break
			}
		}
		after[dep] = n
		g.provided = append(g.provided, providedGate{dep, n, lineage})
	}
	for _, dep := range c.registry.All() {
		if dep.Critical {
			gate := criticalGate{dep: dep}
			for _, earlier := range dep.WithEarlier() {
				gate.after = max(gate.after, after[earlier])
			}
			g.waiting = append(g.waiting, gate)
		}
	}
	return g
}

// open releases the clients whose hooks come before next, and returns the
// dependencies that must be Up before hook next runs.
func (g *gates) open(next int) []*watch.Dependency {
	var starts []fxcompat.Lineage // the critical clients that hook next helps to start
	for _, p := range g.provided {
		if p.after <= next {
			p.dep.Release()
		} else if p.dep.Critical && p.lineage.Functions[g.hooks[next].origin.function] {
			starts = append(starts, p.lineage)
		}
	}
	// Critical dependencies start side by side, so such a hook waits only for
	// those that its client is built from.
	needs := func(dep *watch.Dependency) bool {
		return len(starts) == 0 || slices.ContainsFunc(starts, func(l fxcompat.Lineage) bool {
			return slices.ContainsFunc(keysOf(dep), func(key fxcompat.Key) bool { return l.Keys[key] })
		})
	}
	var due []*watch.Dependency
	g.waiting = slices.DeleteFunc(g.waiting, func(gate criticalGate) bool {
		if gate.after > next || !needs(gate.dep) {
			return false
		}
		due = append(due, gate.dep)
		return true
	})
	return due
}

// keysOf returns the values through which a constructor can reach a dependency.
func keysOf(dep *watch.Dependency) []fxcompat.Key {
	if dep.Handle == nil {
		return []fxcompat.Key{"*deps.Registry"}
	}
	keys := []fxcompat.Key{fxcompat.KeyOf(dep.Handle, dep.GraphName())}
	if dep.Critical || dep.Provided {
		keys = append(keys, fxcompat.KeyOf(dep.Type, dep.GraphName()))
	}
	return keys
}
