package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

// An operation returns a call for one goroutine to repeat.
type operation func() (call func())

// shared is an operation that needs no state for each goroutine.
func shared(call func()) operation { return func() func() { return call } }

// A turn does some work, and returns the nanoseconds that one unit of it took.
type turn func() float64

// A comparison holds the medians of its rounds, in nanoseconds for the two sides.
type comparison struct {
	ours, theirs float64
	ratios       []float64 // These are ours over theirs in each round, sorted.
}

func quantile(sorted []float64, q float64) float64 {
	return sorted[int(q*float64(len(sorted)-1)+0.5)]
}

// compare lets the sides take turns, and swaps their order each round. A round's
// two turns meet much the same machine, and the median drops those that did not.
func (l *lab) compare(rounds int, ours, theirs turn) comparison {
	var a, b, ratios []float64
	runtime.GC()
	for began := time.Now(); len(ratios) < rounds || time.Since(began) < l.duration; {
		var x, y float64
		if len(ratios)%2 == 0 {
			x, y = ours(), theirs()
		} else {
			y, x = theirs(), ours()
		}
		l.checkAnswers()
		a, b, ratios = append(a, x), append(b, y), append(ratios, x/y)
	}
	slices.Sort(a)
	slices.Sort(b)
	slices.Sort(ratios)
	return comparison{ours: quantile(a, 0.5), theirs: quantile(b, 0.5), ratios: ratios}
}

// A load is how many goroutines call at once, and for how long a turn.
type load struct {
	name       string
	goroutines int
	turn       time.Duration
}

func crowd() int { return 8 * runtime.GOMAXPROCS(0) }

var (
	// A turn alone is shorter than the kernel's time slice, so most are not interrupted.
	alone = load{"one goroutine", 1, 200 * time.Microsecond}
	// A crowd needs longer to spread over the cores.
	together = load{"many goroutines", crowd(), 4 * time.Millisecond}
	loads    = []load{alone, together}
)

func (ld load) of(what string) string { return fmt.Sprintf("%s, %s", what, ld.name) }

// race compares short turns, which need more rounds: one interruption outweighs a turn.
func (l *lab) race(ld load, ours, theirs operation) comparison {
	a, b := ld.batch(ours), ld.batch(theirs)
	return l.compare(10*l.rounds, ld.repeat(a, ld.fill(a)), ld.repeat(b, ld.fill(b)))
}

// raceAlike is race for two sides that take much the same time. Their turns have the same number
// of calls, since the first call of a turn is the slowest, and a turn of round trips has only a few.
func (l *lab) raceAlike(ld load, ours, theirs operation) comparison {
	a, b := ld.batch(ours), ld.batch(theirs)
	n := max(ld.fill(a), ld.fill(b))
	return l.compare(10*l.rounds, ld.repeat(a, n), ld.repeat(b, n))
}

// A batch has each goroutine make n calls, and returns the time that they took.
type batch func(n int) time.Duration

func (ld load) batch(op operation) batch {
	calls := make([]func(), ld.goroutines)
	for i := range calls {
		calls[i] = op()
	}
	return func(n int) time.Duration {
		var others sync.WaitGroup
		began := time.Now()
		for _, call := range calls[1:] {
			others.Go(func() { callTimes(call, n) })
		}
		callTimes(calls[0], n)
		others.Wait()
		return time.Since(began)
	}
}

// fill returns how many calls fill a turn.
func (ld load) fill(run batch) int {
	n := 1
	for min(run(n), run(n), run(n)) < ld.turn*2/3 {
		n *= 2
	}
	return n
}

// repeat makes a turn of n calls. Its result is elapsed time over all goroutines' calls.
func (ld load) repeat(run batch, n int) turn {
	return func() float64 { return float64(run(n)) / float64(n*ld.goroutines) }
}

func callTimes(call func(), n int) {
	for range n {
		call()
	}
}

// allocations returns how often a call allocates, in any goroutine. It takes the
// least of a few batches, since watchers allocate now and then.
func (l *lab) allocations(op operation) float64 {
	const batches, calls = 5, 200
	call := op()
	counts := make([]uint64, batches)
	for i := range counts {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		callTimes(call, calls)
		runtime.ReadMemStats(&after)
		counts[i] = (after.Mallocs - before.Mallocs + calls/2) / calls
	}
	l.checkAnswers()
	return float64(slices.Min(counts))
}
