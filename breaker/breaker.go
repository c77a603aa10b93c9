package breaker

import (
	"context"
	"sync/atomic"
	"time"
)

// minRunTime is how long a call must have run before reaching its caller's
// deadline counts as the dependency's failure.
const minRunTime = 100 * time.Millisecond

// A Breaker guards the calls to one dependency. Create it with [New]. It is
// safe for concurrent use.
type Breaker struct {
	timeout    time.Duration
	minRunTime time.Duration
	benign     func(error) bool
	circuit    *circuit // It is nil if the circuit can never open.

	maxRunning int64
	running    atomic.Int64
	errFull    error
}

// New returns a breaker whose circuit is closed. The name appears in its errors.
func New(name string, cfg Config) *Breaker {
	cfg = cfg.withDefaults()
	b := &Breaker{
		timeout:    cfg.Timeout,
		minRunTime: minRunTime,
		benign:     cfg.Benign,
		maxRunning: int64(cfg.MaxConcurrent),
		errFull:    &refusedError{name: name, reason: ErrFull, retryAfter: busyRetry},
	}
	if cfg.Timeout > 0 {
		b.minRunTime = min(cfg.Timeout, minRunTime)
	}
	if cfg.canOpen() {
		b.circuit = newCircuit(name, cfg)
	}
	return b
}

// Do calls fn once, on the caller's goroutine, and returns its error unchanged.
// It returns without calling fn if ctx is already done (with ctx.Err()) or the
// call is refused (with an error that matches [ErrOpen] or [ErrFull]).
//
// The timeout acts only through fn's context: Do waits for an fn that ignores
// it. That context is cancelled when Do returns, even with no timeout, so
// consume rows and bodies inside fn, or use [Breaker.Allow].
func (b *Breaker) Do(ctx context.Context, fn func(context.Context) error) error {
	admitted, err := b.admit(ctx)
	if err != nil {
		return err
	}
	result := failure // This stands if fn or Benign does not return.
	defer func() { b.finish(admitted, result) }()

	var start time.Time
	var cancel context.CancelFunc
	if b.timeout > 0 {
		start = time.Now()
		ctx, cancel = context.WithDeadline(ctx, start.Add(b.timeout))
	} else {
		start = b.startOf(ctx)
		ctx, cancel = context.WithCancel(ctx)
	}
	defer cancel()

	err = fn(ctx)
	result = b.classify(ctx, start, err)
	return err
}

// Allow admits a call that does not fit in a function, such as a stream or one
// with an asynchronous result. It fails as [Breaker.Do] does, with a nil done.
// Timeout does not apply: bound the call yourself.
//
// The call holds one of the MaxConcurrent slots until done is given its
// result, even if ctx ends. Only the first call of done has an effect, and any
// goroutine may make it. The result is judged by ctx as it is at that moment,
// so call done before cancelling ctx, and use [context.WithoutCancel] for a
// result that outlives its request.
func (b *Breaker) Allow(ctx context.Context) (done func(error), err error) {
	admitted, err := b.admit(ctx)
	if err != nil {
		return nil, err
	}
	if b.circuit == nil && b.maxRunning < 0 {
		return func(error) {}, nil
	}
	start := b.startOf(ctx)
	var ended atomic.Bool
	return func(err error) {
		if ended.Swap(true) {
			return
		}
		result := failure // This stands if Benign does not return.
		defer func() { b.finish(admitted, result) }()
		result = b.classify(ctx, start, err)
	}, nil
}

// State returns the state of the circuit. If that turns an open circuit
// half-open, it calls OnChange.
func (b *Breaker) State() State {
	if b.circuit == nil {
		return Closed
	}
	current, _ := b.circuit.current()
	return current.state
}

// Timeout returns the limit that [Breaker.Do] puts on a call, or 0 if there is
// none, for callers of [Breaker.Allow] that apply it themselves.
func (b *Breaker) Timeout() time.Duration { return max(b.timeout, 0) }

// admit takes a slot for a call. Unless it fails, finish must follow.
func (b *Breaker) admit(ctx context.Context) (ticket, error) {
	var t ticket
	err := ctx.Err()
	if err == nil && b.circuit != nil {
		t, err = b.circuit.admit()
	}
	if err != nil {
		return ticket{}, err
	}
	if !b.acquireSlot() {
		if b.circuit != nil {
			b.circuit.record(t, uncounted)
		}
		return ticket{}, b.errFull
	}
	return t, nil
}

func (b *Breaker) acquireSlot() bool {
	if b.maxRunning < 0 {
		return true
	}
	for {
		n := b.running.Load()
		if n >= b.maxRunning {
			return false
		}
		if b.running.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

// finish frees the slot before OnChange runs, which may need it or may panic.
func (b *Breaker) finish(t ticket, result outcome) {
	changed := b.circuit != nil && b.circuit.record(t, result)
	if b.maxRunning > 0 {
		b.running.Add(-1)
	}
	if changed {
		b.circuit.changes.deliver()
	}
}

// startOf reads the clock only if classify can need it.
func (b *Breaker) startOf(ctx context.Context) time.Time {
	if b.circuit != nil {
		if _, ok := ctx.Deadline(); ok {
			return time.Now()
		}
	}
	return time.Time{}
}

// classify applies the rules in the package doc to a call that ran under ctx.
func (b *Breaker) classify(ctx context.Context, start time.Time, err error) outcome {
	if b.circuit == nil {
		return uncounted
	}
	ended := ctx.Err()
	if ended == context.Canceled {
		return uncounted
	}
	if err == nil {
		return success
	}
	// A socket deadline copied from ctx can fire before ctx's own timer does.
	if deadline, ok := ctx.Deadline(); ok && (ended != nil || time.Until(deadline) <= 0) {
		if time.Since(start) < b.minRunTime {
			return uncounted
		}
		return failure
	}
	if b.benign != nil && b.benign(err) {
		return success
	}
	return failure
}
