package conformance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// commonScenarios returns the scenarios that apply to any client.
func commonScenarios[T any](library *Library[T]) []Scenario[T] {
	// Clients reconnect with jitter, so the calls around the end of an outage may go either way.
	jitter := int(backWithin / (&Twins[T]{Library: *library}).every())
	scenarios := []Scenario[T]{
		{Name: "round trips of 1s", Long: true, StaysUp: true, Script: slowRoundTrips[T](time.Second)},
		{Name: "round trips of 3s", Long: true, Script: slowRoundTrips[T](3 * time.Second)},
		{Name: "round trips of 6s", Long: true, Script: slowRoundTrips[T](6 * time.Second)},
		{Name: "narrow link", Long: true, Script: narrowLink[T]},
		{Name: "stall of 4s", Long: true, StaysUp: true, Script: stall[T](4 * time.Second)},
		{Name: "stall of 16s", Long: true, Script: stall[T](16 * time.Second)},
		{Name: "slow logins", Long: true, StaysUp: true, Script: slowLogins[T](false)},
		{Name: "slow logins after a disconnect", Long: true, Tolerance: jitter, Script: slowLogins[T](true)},
		{Name: "blip of 1s", StaysUp: true, Tolerance: jitter, Script: blip[T]},
		{Name: "long outage", Long: true, Tolerance: jitter, Script: longOutage[T]},
		{Name: "stop before an outage ends", Long: true, Tolerance: jitter, Script: stopBeforeAnOutageEnds[T]},
	}
	if library.Consume != nil {
		// A subscriber has no callers, and takes nothing in once the drain has begun.
		return scenarios[:len(scenarios)-1]
	}
	scenarios = append(scenarios, []Scenario[T]{
		{Name: "back within 2s", Long: true, Tolerance: jitter, Script: outageUnder(Traffic[T]{})},
		{Name: "nested calls", Long: true, Tolerance: jitter, Script: outageUnder(Traffic[T]{Nested: true})},
		{Name: "recovery during the drain", Long: true, Tolerance: jitter, Script: recoveryDuringTheDrain[T]},
		{Name: "callers who hang up", Long: true, Tolerance: jitter, Script: callersWhoHangUp[T]},
		{Name: "errors of the callers", StaysUp: true, StaysClosed: true, Script: errorsOfTheCallers[T]},
	}...)
	if library.Slow != nil {
		scenarios = append(scenarios, Scenario[T]{Name: "one slow tenant", Long: true, StaysUp: true, StaysClosed: true, Script: oneSlowTenant[T]})
	}
	return scenarios
}

func slowRoundTrips[T any](roundTrip time.Duration) func(*Twins[T]) {
	return func(tw *Twins[T]) {
		tw.Start()
		tw.Inflict(func(p *faultproxy.Proxy) { p.Delay(roundTrip) })
		tw.Send(Traffic[T]{Every: 2 * tw.every(), Deadline: Patience})
		tw.Wait(22 * time.Second)
	}
}

// narrowLink keeps the link full: with one burst if the client buffers, and otherwise with a second's
// backlog. A longer one would run into the client's own timeouts, where chance picks the calls to fail.
func narrowLink[T any](tw *Twins[T]) {
	const bytesPerSecond, seconds = 48 << 10, 16
	tw.Start()
	tw.Inflict(func(p *faultproxy.Proxy) { p.Narrow(bytesPerSecond) })
	traffic := Traffic[T]{Size: int(bytesPerSecond * tw.every().Seconds()), Deadline: 2 * Patience}
	if tw.Library.countsAtServer() {
		traffic.Every, traffic.Count, traffic.Size = -1, 6*seconds, bytesPerSecond/6
	} else {
		tw.Send(Traffic[T]{Size: bytesPerSecond, Count: 1, Deadline: traffic.Deadline})
	}
	end := tw.Send(traffic)
	tw.Wait(seconds * time.Second)
	end()
	tw.Finish()
}

func stall[T any](length time.Duration) func(*Twins[T]) {
	return func(tw *Twins[T]) {
		tw.Start()
		tw.Send(Traffic[T]{Every: 2 * tw.every(), Deadline: Patience})
		tw.Inflict((*faultproxy.Proxy).Freeze)
		tw.Wait(length)
		tw.Restore()
		tw.Wait(2 * backWithin)
		tw.WantHealthy()
	}
}

// slowLogins makes a new connection take longer than a check may.
func slowLogins[T any](disconnect bool) func(*Twins[T]) {
	return func(tw *Twins[T]) {
		tw.Start()
		tw.Inflict(func(p *faultproxy.Proxy) {
			if p.DelayLogins(4 * time.Second); disconnect {
				p.Disconnect()
			}
		})
		tw.Send(Traffic[T]{Deadline: Patience})
		tw.Wait(18 * time.Second)
	}
}

func blip[T any](tw *Twins[T]) {
	tw.Start()
	tw.Send(Traffic[T]{})
	tw.Inflict((*faultproxy.Proxy).Refuse)
	tw.Wait(time.Second)
	tw.Restore()
	tw.Wait(1500 * time.Millisecond)
}

func longOutage[T any](tw *Twins[T]) {
	tw.Start()
	end := tw.Send(Traffic[T]{Every: 2 * tw.every(), Deadline: 2 * Patience})
	tw.Inflict((*faultproxy.Proxy).Refuse)
	over := time.Now().Add(40 * time.Second)
	tw.WantDown()
	tw.Wait(time.Until(over))
	end()
	tw.Send(Traffic[T]{})
	tw.Restore()
	tw.Wait(2 * backWithin)
	tw.WantHealthy()
}

func stopBeforeAnOutageEnds[T any](tw *Twins[T]) {
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).Refuse)
	tw.Send(Traffic[T]{Every: -1, Count: 10})
	tw.Wait(time.Second)
	tw.BeginStop()
	tw.Wait(4 * time.Second)
}

// outageUnder lasts until the waits between checks have grown to their longest.
func outageUnder[T any](traffic Traffic[T]) func(*Twins[T]) {
	return func(tw *Twins[T]) {
		tw.Start()
		tw.Send(traffic)
		tw.Inflict((*faultproxy.Proxy).Refuse)
		tw.WantDown()
		tw.Wait(7 * time.Second)
		tw.Restore()
		tw.Wait(2 * backWithin)
		tw.WantHealthy()
	}
}

func recoveryDuringTheDrain[T any](tw *Twins[T]) {
	tw.Drain = 8 * time.Second
	tw.Start()
	tw.Send(Traffic[T]{})
	tw.Inflict((*faultproxy.Proxy).Refuse)
	tw.WantDown()
	tw.BeginStop()
	tw.Wait(time.Second)
	tw.Restore()
	tw.Wait(2 * backWithin)
}

func callersWhoHangUp[T any](tw *Twins[T]) {
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).Freeze)
	end := tw.Send(Traffic[T]{HangUp: true, Deadline: 500 * time.Millisecond})
	tw.WantStatus("a sign of trouble", func(_ Form, s deps.Status) bool { return !isHealthy(s) })
	end()
	tw.Restore()
	tw.Send(Traffic[T]{})
	tw.Wait(2 * backWithin)
	tw.WantHealthy()
}

// errorsOfTheCallers makes more calls fail, in each way that is not the dependency's fault, than
// would open a circuit.
func errorsOfTheCallers[T any](tw *Twins[T]) {
	calls := map[string]func(context.Context, T, Request) error{
		"the application's error": func(context.Context, T, Request) error { return errors.New("the basket is empty") },
		"another dependency's refusal": func(context.Context, T, Request) error {
			return fmt.Errorf("reading the price: %w", &deps.UnavailableError{Name: "prices"})
		},
	}
	for name, call := range tw.Library.Benign {
		calls[name] = call
	}
	tw.Start()
	for name, call := range calls {
		for _, twin := range tw.All[1:] {
			for range 2 * enoughCalls {
				if twin.call(Within(tw.T, Patience), call, Request{Route: twin.Route, Payload: []byte("x")}) == nil {
					tw.T.Fatalf("%s: %v: the call succeeded", name, twin.Form)
				}
			}
			if status := twin.Handle.Status(); !isHealthy(status) {
				twin.Failf("after %s, the status is %s", name, describe(status))
			}
		}
		tw.Send(Traffic[T]{Count: 1})
		tw.Finish()
	}
}

func oneSlowTenant[T any](tw *Twins[T]) {
	tw.Start()
	tw.Send(Traffic[T]{Call: tw.Library.Slow, Every: -1, Count: enoughCalls, Deadline: 1500 * time.Millisecond, Uncompared: true})
	tw.Send(Traffic[T]{Every: tw.every() / 2})
	tw.Wait(4 * time.Second)
}
