package properties

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"
)

const (
	ms              = time.Millisecond
	migration       = 12 * time.Second // long enough for a dependency to go Down
	shortestAttempt = 200 * ms
)

// A plan is an application and all that happens to it.
type plan struct {
	Deps  []depPlan
	Hooks []hookPlan
	Order []int // of the options of fx.New

	DrainDelay, StartTimeout, StopTimeout time.Duration
	MaxInFlight                           int
	Admin                                 bool
	LogBlocked                            bool // from the beginning
	InvokeFails                           bool // so that fx.New does

	Steps []step
}

type (
	opener string // what makes a client
	route  string // how a driver reaches the registry
)

const (
	byNew   opener = "New"
	byDial  opener = "Dial"
	byGraph opener = "Provided"

	direct  route = "direct"
	viaFrom route = "From"
	viaAdd  route = "Add"
)

type depPlan struct {
	Name     string
	Critical bool
	Opener   opener
	Route    route
	After    []int // earlier dependencies

	Eager, FailsReadiness, Breaker, Recovers, Off bool
	InModule                                      bool
	FaultyNew                                     bool // a critical New fails, and an optional one shares its server's faults

	Timeout, CheckEvery, Attempt, MaxBackoff time.Duration
	DownAfter                                int

	Fault, CloseFault fault // at first
	Hook              hookPlan
}

type hookPlan struct {
	Start, Stop fault
	StopOnly    bool
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// chance is true about once in n draws, and shrinks to false. Booleans are the
// one thing that rapid draws without favouring the ends of a range.
func chance(t *rapid.T, label string, n int) bool {
	for ; n > 1; n /= 2 {
		if !rapid.Bool().Draw(t, label) {
			return false
		}
	}
	return true
}

func drawPlan(t *rapid.T) plan {
	p := plan{
		DrainDelay:   oneOf(t, "drain delay", 2*time.Second, -1, 300*ms, 5*time.Second),
		StartTimeout: oneOf(t, "start timeout", 15*time.Second, time.Minute, 2*time.Second),
		StopTimeout:  oneOf(t, "stop timeout", 15*time.Second, 8*time.Second, time.Minute),
		MaxInFlight:  oneOf(t, "max in flight", 0, 2),
		Admin:        chance(t, "admin", 8),
		LogBlocked:   chance(t, "log blocked", 16),
		InvokeFails:  chance(t, "invoke fails", 32),
	}
	mayBeEager := chance(t, "eager", 2)
	for range oneOf(t, "dependencies", 3, 2, 4, 1, 5) {
		p.Deps = append(p.Deps, drawDep(t, p.Deps, mayBeEager))
	}
	p.Hooks = rapid.SliceOfN(rapid.Custom(drawHook), 0, 3).Draw(t, "hooks")
	if i := slices.IndexFunc(p.Deps, func(d depPlan) bool { return d.Critical }); i >= 0 && chance(t, "relapse", 8) {
		p.StartTimeout, p.Steps = time.Minute, drawRelapse(t, i)
		p.Hooks = append(p.Hooks, hookPlan{Start: fault{Kind: slow, Takes: migration}})
	}
	places := make([]int, len(p.Deps)+len(p.Hooks)+2) // and Module, and the invoke that may fail
	for i := range places {
		places[i] = i
	}
	p.Order = rapid.Permutation(places).Draw(t, "order")
	p.Steps = append(p.Steps, slices.Concat(rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(drawStep), 0, 12), 4, 4).Draw(t, "steps")...)...)
	return p
}

// drawRelapse takes a critical dependency away before the service is first ready, during
// a migration or the hold that follows it. Steps that are drawn one by one seldom do.
func drawRelapse(t *rapid.T, dep int) []step {
	outage := step{Gap: time.Second, Action: breakServer, Dep: dep, Fault: fault{Kind: refuses}}
	mend := step{Gap: oneOf(t, "outage", migration, 3*migration), Action: mendServer, Dep: dep}
	if chance(t, "during a hold", 2) {
		outage.Gap += migration
		return []step{{Action: hold}, outage, {Gap: migration, Action: release}, mend}
	}
	return []step{outage, mend}
}

func drawDep(t *rapid.T, earlier []depPlan, mayBeEager bool) depPlan {
	d := depPlan{
		Name:       fmt.Sprint("dep", len(earlier)),
		Critical:   chance(t, "critical", 2),
		Opener:     oneOf(t, "opener", byDial, byNew, byGraph),
		Route:      direct,
		Breaker:    chance(t, "breaker", 2),
		Recovers:   chance(t, "recovers", 4),
		Off:        chance(t, "off", 32),
		InModule:   chance(t, "in a module", 4),
		Timeout:    oneOf(t, "timeout", 10*time.Second, 3*time.Second, 500*ms),
		CheckEvery: oneOf(t, "check every", time.Second, 5*time.Second),
		Attempt:    oneOf(t, "attempt timeout", shortestAttempt, time.Second, 3*time.Second),
		MaxBackoff: oneOf(t, "max backoff", time.Second, 5*time.Second),
		DownAfter:  oneOf(t, "down after", 1, 2, 3),
	}
	odds := 2
	if d.Critical {
		odds = 8 // or too few starts would succeed
		d.FailsReadiness = chance(t, "fails readiness", 2)
		d.Eager = mayBeEager && d.Opener != byGraph && chance(t, "eager", 2)
	}
	d.Fault, d.CloseFault = drawRareFault(t, odds), drawStopFault(t)
	d.FaultyNew = d.Opener == byNew && chance(t, "faulty New", odds*odds/2)
	if d.Opener == byGraph {
		d.Hook = drawHook(t)
	} else {
		d.Route = oneOf(t, "route", direct, viaFrom, viaAdd)
	}
	for i, other := range earlier {
		if d.mayFollow(other, earlier, mayBeEager) && chance(t, "after", 2) {
			d.After = append(d.After, i)
		}
	}
	if d.Eager { // it must name each driver that the graph has to build first
		d.After = allBefore(d, earlier)
	}
	return d
}

// mayFollow leaves out the orders that the library refuses.
func (d depPlan) mayFollow(other depPlan, earlier []depPlan, mayBeEager bool) bool {
	if (d.Critical && !other.Critical) || (mayBeEager && other.Route == viaAdd) {
		return false
	}
	return !d.Eager || !other.anyInChain(earlier, func(link depPlan) bool {
		return link.Opener == byGraph || (d.Route == viaAdd && link.Route != direct)
	})
}

// anyInChain reports whether is holds for d, or for one that it comes after.
func (d depPlan) anyInChain(all []depPlan, is func(depPlan) bool) bool {
	return is(d) || slices.ContainsFunc(allBefore(d, all), func(i int) bool { return is(all[i]) })
}

func (d depPlan) provided() bool { return d.Opener == byGraph }

func allBefore(d depPlan, all []depPlan) []int {
	before := slices.Clone(d.After)
	for _, i := range d.After {
		before = append(before, allBefore(all[i], all)...)
	}
	slices.Sort(before)
	return slices.Compact(before)
}

func drawHook(t *rapid.T) hookPlan {
	h := hookPlan{Start: drawRareFault(t, 16), Stop: drawStopFault(t), StopOnly: chance(t, "stop only", 8)}
	if h.Start.Kind == none && chance(t, "takes time", 2) {
		h.Start = fault{Kind: slow, Takes: 100 * ms}
		if chance(t, "migrates", 4) {
			h.Start = fault{Kind: oneOf(t, "migration", slow, cleansUp), Takes: oneOf(t, "takes", 6*time.Second, migration, 30*time.Second)}
		}
	}
	return h
}

// drawStopFault is for an OnStop hook or a Close, which may have much to flush.
func drawStopFault(t *rapid.T) fault {
	if chance(t, "flushes", 8) {
		return fault{Kind: slow, Takes: oneOf(t, "takes", 5*time.Second, longestFlush, 2*time.Second)}
	}
	return drawRareFault(t, 4)
}

func drawRareFault(t *rapid.T, odds int) fault {
	if chance(t, "faulty", odds) {
		return drawFault(t)
	}
	return fault{}
}

func drawFault(t *rapid.T) fault {
	f := fault{Kind: oneOf(t, "fault", refuses, stuck, late, hangs, slow, panics, misconfigured)}
	if f.Kind == slow || f.Kind == late {
		f.Takes = oneOf(t, "takes", 205*ms, longestDelay, time.Second, 30*ms, 200*ms)
	}
	return f
}
