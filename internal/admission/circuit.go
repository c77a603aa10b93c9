package admission

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
)

// errFailure stands in for a call's error, so that gobreaker runs no foreign
// code under its lock.
var errFailure = errors.New("call failed")

// A phase is one stay in a state. Its address tells it from earlier
// stays in the same state.
type phase struct {
	state State
	since time.Time
	// trialDue is set if an open circuit need not wait out OpenFor.
	trialDue atomic.Bool
}

// A trial is a call admitted while half-open.
type trial struct {
	expires time.Time
	// shared is set once every call may join it.
	shared atomic.Bool
}

// A ticket says under what terms a call was admitted.
type ticket struct {
	phase *phase
	trial *trial
	call  uint64 // Calls are numbered in the order that they began.
}

// A circuit lets gobreaker make the transitions, but keeps the counts and the
// trial itself. gobreaker's window drops the result of any call that outlasts
// it and lets failures in a row fade, and gobreaker waits forever for a lost
// trial. This also keeps its lock off the path of an ordinary success.
type circuit struct {
	name     string
	failures int
	ratio    float64
	openFor  time.Duration
	changes  notifier

	phase atomic.Pointer[phase] // It is written under mu.
	calls atomic.Uint64

	mu      sync.Mutex
	machine *gobreaker.CircuitBreaker[struct{}]
	tally   tally
	trial   *trial // It is the one that keeps others out, if any.
}

func newCircuit(name string, cfg Config) *circuit {
	c := &circuit{name: name, failures: cfg.Failures, ratio: cfg.FailureRatio, openFor: cfg.OpenFor}
	c.changes.onChange = cfg.OnChange
	c.phase.Store(&phase{state: Closed, since: time.Now()})
	c.machine = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		// The circuit decides when the trial is due, and asks gobreaker only then.
		Timeout:       time.Nanosecond,
		ReadyToTrip:   c.shouldOpen,
		OnStateChange: c.enter,
	})
	return c
}

// current returns the phase and, if it is open, the time that it has left.
// It takes no lock unless that time is up.
func (c *circuit) current() (*phase, time.Duration) {
	p := c.phase.Load()
	if p.state != Open {
		return p, 0
	}
	if left := c.openFor - time.Since(p.since); left > 0 && !p.trialDue.Load() {
		return p, left
	}
	c.mu.Lock()
	c.machine.State() // This makes the transition that is due.
	c.mu.Unlock()
	c.changes.deliver()

	p = c.phase.Load()
	return p, max(c.openFor-time.Since(p.since), time.Nanosecond)
}

// admit decides on a call. Unless it fails, record must follow.
func (c *circuit) admit() (ticket, error) {
	for {
		p, left := c.current()
		switch p.state {
		case Closed:
			return ticket{phase: p, call: c.calls.Add(1)}, nil
		case Open:
			return ticket{}, c.refusal(left)
		}
		if t, err := c.admitTrial(p); t != nil || err != nil {
			return ticket{phase: p, trial: t}, err
		}
	}
}

// admitTrial returns neither a trial nor an error if the half-open phase p is over.
func (c *circuit) admitTrial(p *phase) (*trial, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase.Load() != p {
		return nil, nil
	}
	if c.trial != nil && c.trial.shared.Load() {
		return c.trial, nil
	}
	now := time.Now()
	if c.trial != nil && now.Before(c.trial.expires) {
		return nil, c.refusal(min(c.trial.expires.Sub(now), busyRetry))
	}
	c.trial = &trial{expires: now.Add(c.openFor)}
	return c.trial, nil
}

func (c *circuit) refusal(retryAfter time.Duration) error {
	return &refusedError{name: c.name, reason: ErrOpen, retryAfter: retryAfter}
}

// record counts the result of a call. It reports whether the state changed,
// in which case the caller must deliver the change.
func (c *circuit) record(t ticket, now time.Time, result Outcome) (changed bool) {
	counts := result == Succeeded || result == Failed || result == GivenUp && t.trial == nil
	if !counts && t.trial == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase.Load() != t.phase {
		return false
	}
	// A trial that was replaced leaves the verdict to its successor, unless it
	// succeeded: else calls slower than OpenFor could never close the circuit.
	if t.trial != c.trial && result != Succeeded {
		return false
	}
	if !counts {
		// A caller who has given up suggests that calls hang after all.
		if !c.trial.shared.Load() || result == GivenUp {
			c.trial = nil
		}
		return false
	}
	c.tally.add(now.Sub(t.phase.since), t.call, result)
	var err error
	if result != Succeeded {
		err = errFailure
	} else if t.phase.state == Closed {
		return false
	}
	// Execute cannot refuse: the circuit is closed, or this is the first result
	// since it turned half-open.
	_, _ = c.machine.Execute(func() (struct{}, error) { return struct{}{}, err })
	return c.phase.Load() != t.phase
}

// shouldOpen is called by gobreaker after each failure while closed, under mu.
func (c *circuit) shouldOpen(gobreaker.Counts) bool {
	return (c.failures > 0 && c.tally.inARow >= c.failures) ||
		(c.ratio > 0 && c.tally.failedShare() >= c.ratio)
}

// enter is called by gobreaker at each transition, under mu.
func (c *circuit) enter(_ string, _, to gobreaker.State) {
	next := &phase{since: time.Now()}
	switch to {
	case gobreaker.StateClosed:
		next.state = Closed
	case gobreaker.StateHalfOpen:
		next.state = HalfOpen
	case gobreaker.StateOpen:
		next.state = Open
	}
	c.tally, c.trial = tally{}, nil
	c.phase.Store(next)
	c.changes.add(next.state)
}
