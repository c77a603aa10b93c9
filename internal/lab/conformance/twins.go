package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

const (
	// backWithin is how soon after a dependency's return calls must be admitted again.
	backWithin = 2 * time.Second
	// sampleEvery is how often each twin's status is read.
	sampleEvery = 200 * time.Millisecond
)

var lastID atomic.Int64

// Twins are the clients of one try of a scenario, which its script steers. Only the script's
// goroutine may call its methods.
type Twins[T any] struct {
	T *testing.T
	// Library is the scenario's own copy. Before Start, the script may change it.
	Library Library[T]
	// Drain is how long a twin goes on working once its stop has begun. Set it before Start.
	Drain time.Duration
	// All holds the plain client and then the forms of readyfx, from Start on.
	All []*Twin[T]

	forms              []Form
	alive, sending     context.Context
	endSending         context.CancelFunc
	started, stopBegun bool
	stalled            atomic.Bool // It is set if the process has stood still during the try.

	senders, callers, stoppers, sampler sync.WaitGroup

	mu     sync.Mutex // It is held to launch a call, so that no fault falls between the twins.
	calls  int
	faulty bool
	backBy time.Time
}

// Start starts the twins on the given servers, or else on the library's. It returns once each has
// carried a call and is healthy.
func (tw *Twins[T]) Start(servers ...string) {
	tw.T.Helper()
	starting <- struct{}{}
	defer func() { <-starting }()
	awaitCapacity()
	running.Add(1)
	tw.started = true
	if len(servers) == 0 {
		servers = tw.Library.Servers
	}
	for _, form := range append([]Form{{Access: Plain}}, tw.Library.forms()...) {
		if form.Access != Plain && tw.forms != nil && !slices.Contains(tw.forms, form) {
			continue
		}
		route := &Route{T: tw.T, ID: fmt.Sprint("twin", lastID.Add(1)), Form: form, Servers: servers}
		for _, server := range servers {
			route.Proxies = append(route.Proxies, faultproxy.Start(tw.T, server))
		}
		tw.All = append(tw.All, &Twin[T]{Route: route, library: &tw.Library})
	}
	errs := make([]error, len(tw.All))
	var starts sync.WaitGroup
	for i, twin := range tw.All {
		starts.Go(func() {
			if err := twin.start(tw.alive, cmp.Or(tw.Drain, -1)); err != nil {
				errs[i] = fmt.Errorf("%v: %w", twin.Form, err)
			}
		})
	}
	starts.Wait()
	Must(tw.T, errors.Join(errs...))
	tw.sampler.Go(func() {
		for tw.alive.Err() == nil {
			if lagOf(sampleEvery) > stallLag {
				tw.stalled.Store(true)
			}
			for _, twin := range tw.All[1:] {
				status := twin.Handle.Status()
				twin.mu.Lock()
				twin.history.samples = append(twin.history.samples, sample{at: time.Now(), state: status.State, healthy: isHealthy(status)})
				twin.mu.Unlock()
			}
		}
	})
}

// Wait lets the traffic run for d.
func (tw *Twins[T]) Wait(d time.Duration) { time.Sleep(d) }

// Change begins a fault, such as one on the server, between two calls. From then on a handle may
// refuse calls.
func (tw *Twins[T]) Change(fault func()) {
	tw.mu.Lock()
	defer tw.mu.Unlock()
	if !tw.faulty {
		// A call that the fault overtook on one twin alone would look like a loss.
		poll(time.Second, tw.idle)
	}
	tw.faulty = true
	fault()
}

// Inflict is [Twins.Change] for a fault of every proxy.
func (tw *Twins[T]) Inflict(fault func(*faultproxy.Proxy)) {
	tw.Change(func() { tw.eachProxy(fault) })
}

// Restore ends the proxies' faults. Calls must be admitted again within two seconds.
func (tw *Twins[T]) Restore() {
	tw.mu.Lock()
	tw.eachProxy((*faultproxy.Proxy).Restore)
	tw.mu.Unlock()
	tw.WantBackWithin(backWithin)
}

// WantBackWithin says that the fault is over. Until the next one, no call that begins more than
// limit from now may be refused if the plain client keeps it.
func (tw *Twins[T]) WantBackWithin(limit time.Duration) {
	tw.mu.Lock()
	defer tw.mu.Unlock()
	tw.faulty, tw.backBy = false, time.Now().Add(limit)
}

// WantStatus waits for each twin of readyfx to have had a status for which holds is true, and fails
// those that have not within [Patience].
func (tw *Twins[T]) WantStatus(what string, holds func(Form, deps.Status) bool) {
	waiting := slices.Clone(tw.All[1:])
	poll(Patience, func() bool { // A Down that Recover ends can be shorter than sampleEvery.
		waiting = slices.DeleteFunc(waiting, func(w *Twin[T]) bool { return holds(w.Form, w.Handle.Status()) })
		return len(waiting) == 0
	})
	for _, twin := range waiting {
		twin.Failf("waited %v for %s, and the status is %s", Patience, what, describe(twin.Handle.Status()))
	}
}

// WantDown waits for the twins to be Down, and not Misconfigured.
func (tw *Twins[T]) WantDown() {
	tw.WantStatus("Down", func(_ Form, s deps.Status) bool { return s.State == deps.Down && !s.Misconfigured })
}

// WantHealthy waits for the twins to be Up, with no Warning and a closed circuit.
func (tw *Twins[T]) WantHealthy() {
	tw.WantStatus("health", func(_ Form, s deps.Status) bool { return isHealthy(s) })
}

// WantWarning waits for the twins to have a Warning that contains says.
func (tw *Twins[T]) WantWarning(says string) {
	tw.WantStatus(fmt.Sprintf("a Warning with %q", says), func(_ Form, s deps.Status) bool {
		return s.Warning != nil && strings.Contains(s.Warning.Error(), says)
	})
}

// Finish waits for the calls in flight. End the traffic first.
func (tw *Twins[T]) Finish() {
	tw.T.Helper()
	if !poll(3*Patience, tw.idle) {
		tw.T.Fatalf("calls are still running after %v", 3*Patience)
	}
}

// BeginStop begins each twin's stop, and returns. A twin works on for Drain, lets its calls end,
// and closes its client, all within fx's default 15s.
func (tw *Twins[T]) BeginStop() {
	if tw.stopBegun {
		return
	}
	tw.stopBegun = true
	for _, twin := range tw.All {
		tw.stoppers.Go(func() { twin.stop(tw.Drain) })
	}
}

func (tw *Twins[T]) idle() bool {
	return !slices.ContainsFunc(tw.All, func(w *Twin[T]) bool { return w.running.Load() > 0 })
}

func (tw *Twins[T]) eachProxy(do func(*faultproxy.Proxy)) {
	for _, twin := range tw.All {
		for _, proxy := range twin.Proxies {
			do(proxy)
		}
	}
}
