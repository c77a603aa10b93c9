package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

const (
	upAfterBoot    = 10 * time.Second
	healedAfter    = 20 * time.Second
	slack          = 4 * time.Second // for jitter, backoff and a loaded machine
	bufferedWrites = 100
)

// A testCase is one clean fault, on a setup of its own.
type testCase[T any] struct {
	*testing.T
	Setup[T]
}

func (r *testCase[T]) inflict(fault func(*faultproxy.Proxy)) {
	for _, proxy := range r.Proxies {
		fault(proxy)
	}
}

func (r *testCase[T]) graph() fx.Option {
	if r.Graph == nil {
		return fx.Options()
	}
	return r.Graph
}

// healthy returns a dependency that has carried a call, and its client.
func (r *testCase[T]) healthy() (handle *deps.Handle[T], client T, service *Service) {
	handle, service = Watch(r.T, r.Source, r.graph())
	r.wantCalls(handle, Patience)
	Must(r.T, handle.Do(r.Context(), func(_ context.Context, c T) error { client = c; return nil }))
	return handle, client, service
}

// wantCalls waits for several calls in a row to succeed, since a pool may hold
// a half-open connection as well as a good one.
func (r *testCase[T]) wantCalls(handle *deps.Handle[T], limit time.Duration) {
	r.Helper()
	inARow := 0
	var last error
	if !poll(limit, func() bool {
		inARow++
		if err := handle.Do(Within(r.T, limit), r.Call); err != nil {
			inARow, last = 0, err
		}
		return inARow >= 5
	}) {
		r.Fatalf("calls still fail after %v: %v", limit, last)
	}
}

// wantHealed is wantCalls, and logs the time since the server could be reached again.
func (r *testCase[T]) wantHealed(handle *deps.Handle[T], since time.Time, limit time.Duration) {
	r.Helper()
	r.wantCalls(handle, limit)
	r.Logf("healed in %.2fs", time.Since(since).Seconds())
}

func (r *testCase[T]) wantOutage(status deps.Status) {
	r.Helper()
	WantError(r.T, status.Err)
	if status.Misconfigured {
		r.Errorf("an outage reads as Misconfigured: %v", status.Err)
	}
}

func (r *testCase[T]) outAtBoot(outage func(*faultproxy.Proxy)) {
	r.inflict(outage)
	handle, _ := Watch(r.T, r.Source, r.graph()) // returns, though the server is away
	r.wantFailedStart()
	r.wantOutage(Await(r.T, handle, deps.Down))
	r.inflict((*faultproxy.Proxy).Restore)
	restored := time.Now()
	awaitWithin(r.T, handle, deps.Up, upAfterBoot)
	r.wantHealed(handle, restored, upAfterBoot)
}

// wantFailedStart requires a critical start to fail on time, and to name the server. A machine that
// stalls can make a check's own error too late for that, so the name gets three tries.
func (r *testCase[T]) wantFailedStart() {
	p, server := currentPace(), cmp.Or(r.ServerName, "127.0.0.1")
	timeout := 2 * p.attempt
	var err error
	for range 3 {
		critical := NewService(r.T, r.graph(), deps.Critical("store", timeout, r.Source, p.options...))
		began := time.Now()
		err = critical.Start()
		WantError(r.T, err, `"store"`, fmt.Sprint("not up within ", timeout))
		if took := time.Since(began); took < timeout || took > timeout+p.attempt+slack {
			r.Errorf("a critical start of %v failed after %v", timeout, took)
		}
		if strings.Contains(err.Error(), server) {
			return
		}
	}
	r.Errorf("the error does not name %s: %v", server, err)
}

func (r *testCase[T]) frozen() {
	handle, _, _ := r.healthy()
	r.inflict((*faultproxy.Proxy).Freeze)
	r.wantOutage(awaitWithin(r.T, handle, deps.Down, currentPace().toDown()+slack))
	err := handle.Do(r.Context(), func(context.Context, T) error { return errors.New("the call reached the client") })
	if !errors.Is(err, deps.ErrUnavailable) {
		r.Errorf("a call while Down: %v", err)
	}
	r.inflict((*faultproxy.Proxy).Restore)
	r.wantHealed(handle, time.Now(), healedAfter)
}

func (r *testCase[T]) restart() {
	handle, _, _ := r.healthy()
	r.Restart(func() { r.wantOutage(Await(r.T, handle, deps.Down)) })
	r.wantHealed(handle, time.Now(), healedAfter)
}

func (r *testCase[T]) failover() {
	handle, _, _ := r.healthy()
	r.inflict((*faultproxy.Proxy).FailOver)
	r.wantHealed(handle, time.Now(), healedAfter+r.HalfOpenFor)
}

func (r *testCase[T]) poolFull() {
	handle, client, _ := r.healthy()
	before, full := handle.Status(), time.Now()
	finish := r.Saturate(client)
	// Long enough to use up the checks that may fail, and those that are excused.
	for p, checks := currentPace(), 0; checks <= 2*p.downAfter && handle.Status().State == deps.Up; checks++ {
		Eventually(r.T, "a check", func() bool { return handle.Status().LastCheck.After(full) })
		full = handle.Status().LastCheck
	}
	if now := handle.Status(); now.State != deps.Up || !now.Since.Equal(before.Since) {
		r.Errorf("a busy pool read as an outage: %v, %v", now.State, now.Err)
	}
	if err := finish(); err != nil {
		r.Errorf("work in flight was cut: %v", err)
	}
}

func (r *testCase[T]) misconfigured() {
	if len(r.Misconfigured) == 0 {
		r.Fatal("the setup has no misconfigured driver")
	}
	for name, faulty := range r.Misconfigured {
		r.Run(name, func(t *testing.T) {
			source, graph := deps.Source[T](faulty.Driver), fx.Options()
			if faulty.Graph != nil {
				source, graph = r.Source, faulty.Graph
			}
			WantMisconfigured(t, source, faulty.Says, graph)
			// Only a verdict of Misconfigured ends this start within the test's patience.
			err := NewService(t, graph, deps.Critical("store", time.Hour, source)).Start()
			WantError(t, err, `"store"`, faulty.Says)
			// An error from New ends it earlier still, in fx.New.
			if text := err.Error(); !strings.Contains(text, "misconfigured") && !strings.Contains(text, "could not build its client") {
				t.Errorf("the start failed for another reason: %v", err)
			}
		})
	}
}

func (r *testCase[T]) benign() {
	if len(r.Benign) == 0 {
		r.Fatal("the setup has no benign call")
	}
	handle, _, _ := r.healthy()
	for name, call := range r.Benign {
		for range 25 { // more than either rule of the circuit needs
			if err := handle.Do(r.Context(), call); err == nil || errors.Is(err, deps.ErrUnavailable) {
				r.Fatalf("%s: got %v, want the server's error", name, err)
			}
		}
		if circuit := handle.Status().Breaker; circuit != breaker.Closed {
			r.Fatalf("%s: the circuit is %v", name, circuit)
		}
	}
}

func (r *testCase[T]) stopHealthy() {
	handle, client, service := r.healthy()
	if r.Buffer != nil {
		Must(r.T, r.Buffer(client, bufferedWrites))
	}
	Must(r.T, service.Stop())
	if status := handle.Status(); status.State != deps.Stopped || status.Err != nil {
		r.Errorf("after the stop: %v, %v", status.State, status.Err)
	}
	if r.Buffer != nil && !poll(Patience, func() bool { return r.Arrived() == bufferedWrites }) {
		r.Errorf("%d of %d buffered writes arrived", r.Arrived(), bufferedWrites)
	}
}

func (r *testCase[T]) stopFrozen() {
	handle, client, service := r.healthy()
	r.inflict((*faultproxy.Proxy).Freeze)
	if r.Buffer != nil {
		Must(r.T, r.Buffer(client, bufferedWrites))
	} else if r.CallIgnoresContext {
		Await(r.T, handle, deps.Down)
	} else if err := handle.Do(Within(r.T, Attempt), r.Call); err == nil {
		r.Fatal("a call to a frozen server succeeded")
	}
	if r.Buffer != nil && r.Graph == nil {
		// The flush takes all the time that the stop has, and its loss is the stop's error.
		WantError(r.T, service.app.Stop(Within(r.T, 4*Attempt)), fmt.Sprint(bufferedWrites))
		return
	}
	began := time.Now()
	err := service.Stop()
	if r.Graph != nil {
		return // its close is the graph's own
	}
	Must(r.T, err)
	if took := time.Since(began); took > currentPace().attempt+slack {
		r.Errorf("the stop took %v", took)
	}
	if strings.Contains(service.Log(), "abandoned") {
		r.Error("the driver's Close did not end by its deadline")
	}
}
