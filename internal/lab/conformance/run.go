package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// mostTries bounds the tries of a scenario, with those in which the machine stalled.
const mostTries = 4

// A Scenario is one fault, with the traffic that meets it.
type Scenario[T any] struct {
	Name string
	// Script calls [Twins.Start], and then sends traffic and inflicts faults. It may be run again.
	Script func(*Twins[T])
	// Long says that the script takes more than three seconds. It then has two tries, and not three.
	Long bool
	// Skip is why the scenario does not apply, if it does not.
	Skip string
	// StaysUp says that no twin may ever be Down.
	StaysUp bool
	// StaysClosed says that no circuit may refuse a call, unless calls have outlasted the breaker's timeout.
	StaysClosed bool
	// Tolerance is how many calls a twin may fail that the plain client keeps, where the library's
	// own jitter decides. It never covers a write that returned nil and was lost.
	Tolerance int
}

// RunTwins runs the scenarios that apply to any client, and the driver's own, all at once.
func RunTwins[T any](t *testing.T, library Library[T], own ...Scenario[T]) {
	RunScenarios(t, library, append(commonScenarios(&library), own...)...)
}

// RunScenarios runs only the given scenarios, all at once.
func RunScenarios[T any](t *testing.T, library Library[T], scenarios ...Scenario[T]) {
	var running sync.WaitGroup
	for _, scenario := range scenarios {
		if library.Adjust != nil {
			library.Adjust(&scenario)
		}
		running.Go(func() { t.Run(scenario.Name, func(t *testing.T) { scenario.run(t, library) }) })
	}
	running.Wait()
}

func (s Scenario[T]) run(t *testing.T, library Library[T]) {
	if s.Skip != "" {
		t.Skip(s.Skip)
	}
	tries := 3
	if s.Long {
		tries = 2
	}
	var forms []Form
	for try := 1; ; try++ {
		failed, stalled := s.try(t, library, forms)
		if stalled && tries < mostTries {
			tries++
		}
		forms = nil
		for _, twin := range failed {
			forms = append(forms, twin.Form)
			faults := strings.Join(twin.faults, "\n")
			if try < tries {
				t.Logf("%v will be run again: %s", twin.Form, faults)
			} else {
				t.Errorf("%v: %s\nits log:\n%s", twin.Form, faults, twin.Service.Log())
			}
		}
		if len(failed) == 0 || try == tries {
			return
		}
	}
}

// try runs the script on the given forms, or on all. It returns the twins that have failed, and
// whether the machine may be to blame.
func (s Scenario[T]) try(t *testing.T, library Library[T], forms []Form) (failed []*Twin[T], stalled bool) {
	tw := &Twins[T]{T: t, Library: library, forms: forms}
	tw.play(s.Script)
	if len(tw.All) < 2 {
		t.Fatal("the script has started no twin of readyfx")
	}
	plain := &tw.All[0].history
	rules := rules{staysUp: s.StaysUp, staysClosed: s.StaysClosed, tolerance: s.Tolerance}
	var summary []string
	for _, twin := range tw.All {
		summary = append(summary, fmt.Sprintf("%v %d", twin.Form, twin.history.keptCount()))
		if twin.Service == nil {
			continue
		}
		wantNoSecret(t, twin.Service.Log())
		twin.faults = append(twin.faults, rules.judge(twin.Form, &twin.history, plain)...)
		isOpen := func(p *faultproxy.Proxy) bool { return p.Open() > 0 }
		if !twin.Form.Provided && !poll(Patience, func() bool { return !slices.ContainsFunc(twin.Proxies, isOpen) }) {
			twin.Failf("a socket was left open after the stop")
		}
		if len(twin.faults) > 0 {
			failed = append(failed, twin)
		}
	}
	t.Logf("kept of %d calls: %s", tw.calls, strings.Join(summary, ", "))
	return failed, tw.stalled.Load()
}

// play runs script, and then ends all that it has begun, even if the test has ended.
func (tw *Twins[T]) play(script func(*Twins[T])) {
	var end context.CancelFunc
	tw.alive, end = context.WithCancel(context.Background())
	tw.sending, tw.endSending = context.WithCancel(tw.alive)
	defer func() {
		tw.endSending()
		tw.senders.Wait()
		tw.BeginStop()
		tw.stoppers.Wait()
		end()
		tw.callers.Wait()
		tw.sampler.Wait()
		for _, twin := range tw.All {
			twin.consumer.Wait()
		}
		if tw.started {
			running.Add(-1)
		}
	}()
	script(tw)
	tw.endSending()
	tw.senders.Wait()
	tw.eachProxy((*faultproxy.Proxy).Restore)
	tw.Finish()
	if !tw.stopBegun {
		tw.awaitArrivals(8 * time.Second) // This outlasts a client's wait between reconnects.
	}
	tw.BeginStop()
	tw.stoppers.Wait()
	tw.awaitArrivals(2 * time.Second)
}

// awaitArrivals notes which requests have been stored or handled. It waits for all that were
// accepted, or until none has come for quiet.
func (tw *Twins[T]) awaitArrivals(quiet time.Duration) {
	if !tw.Library.countsAtServer() {
		return
	}
	for before, progress := -1, time.Now(); ; time.Sleep(200 * time.Millisecond) {
		missing := 0
		for _, twin := range tw.All {
			arrivals := map[int]int{}
			for _, number := range twin.arrived() {
				arrivals[number]++
			}
			delete(arrivals, 0)
			twin.mu.Lock()
			twin.history.arrivals, twin.history.mayRepeat = arrivals, tw.Library.Stored == nil
			missing += twin.history.dropped()
			twin.mu.Unlock()
		}
		if missing != before {
			before, progress = missing, time.Now()
		}
		if missing == 0 || time.Since(progress) > quiet {
			return
		}
	}
}
