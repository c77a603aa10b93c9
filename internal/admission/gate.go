// Package admission admits the calls to one dependency and records their outcomes.
//
// Breakers, handles, guarded clients, the HTTP and gRPC guards and flags all make
// their calls as a [Call] through a [Gate], so that one set of rules holds for them.
// Package breaker documents those rules. All of it is safe for concurrent use.
package admission

import (
	"context"
	"sync/atomic"
	"time"
)

// Config has the fields of breaker.Config, with the defaults filled in.
type Config struct {
	Timeout       time.Duration
	MaxConcurrent int
	Failures      int
	FailureRatio  float64
	OpenFor       time.Duration
	Benign        func(error) bool
	OnChange      func(from, to State)
}

// Kind says how a call is bounded, and what it means if its caller cancels it.
type Kind int

// The kinds of call.
const (
	// Scoped has the gate's timeout, and its context ends with [Call.Close].
	Scoped Kind = iota
	// Unscoped is bounded by its caller's context alone.
	Unscoped
	// Stream may last for long by design, so being cancelled late says nothing.
	Stream
)

// Admitter is a [Gate], or something that decides before it whether to call at all.
type Admitter interface {
	Begin(context.Context, Kind) (*Call, error)
}

// Gate applies a timeout, a limit and a circuit to calls.
type Gate struct {
	// observesOnly is set where no breaker is wanted, and every call is admitted.
	observesOnly bool
	timeout      time.Duration
	benign       func(error) bool
	circuit      *circuit // It is nil if the circuit can never open.
	shardsServe  atomic.Bool

	load load
	// maxRunning is a hard cap on running, if it is positive.
	maxRunning int64
	running    atomic.Int64
	// withoutSlot counts the calls that run on after FreeSlot.
	withoutSlot atomic.Int64
	errFull     error
}

// New returns a gate whose circuit is closed. The name appears in its errors.
func New(name string, cfg Config) *Gate {
	g := &Gate{
		timeout:    max(cfg.Timeout, 0),
		benign:     cfg.Benign,
		maxRunning: int64(cfg.MaxConcurrent),
		errFull:    &refusedError{name: name, reason: ErrFull, retryAfter: busyRetry},
	}
	g.load.unlimited, g.load.capped = cfg.MaxConcurrent < 0, cfg.MaxConcurrent > 0
	if cfg.OpenFor > 0 && (cfg.Failures > 0 || cfg.FailureRatio > 0) {
		g.circuit = newCircuit(name, cfg)
	}
	return g
}

// Unlimited returns a gate that judges calls, and neither refuses nor bounds any.
func Unlimited(benign func(error) bool) *Gate {
	return &Gate{observesOnly: true, benign: benign}
}

// Begin admits a call, or returns the error of a context that has ended, or one that
// matches ErrOpen or ErrFull. Unless it fails, [Call.Close] must follow.
func (g *Gate) Begin(ctx context.Context, kind Kind) (*Call, error) {
	if nested := g.Nested(ctx); nested != nil {
		return nested, nil
	}
	return g.Admit(ctx, kind, nil)
}

// Nested returns a call that is part of the one that ctx belongs to, if this gate
// has admitted that one and it is still running. Otherwise it returns nil.
func (g *Gate) Nested(ctx context.Context) *Call {
	if outer := g.CallOf(ctx); outer == nil || outer.progress.Load() == closed {
		return nil
	}
	return Unrecorded(ctx)
}

// CallOf returns the call that this gate has admitted and ctx belongs to, or nil.
func (g *Gate) CallOf(ctx context.Context) *Call {
	call, _ := ctx.Value(g).(*Call)
	return call
}

// Admit is Begin for a call that is known not to be nested. The observer may be nil.
func (g *Gate) Admit(ctx context.Context, kind Kind, observer Observer) (*Call, error) {
	return g.admit(ctx, kind, observer, g.circuit)
}

// AdmitPastCircuit is Admit for a call that the circuit neither refuses nor counts.
func (g *Gate) AdmitPastCircuit(ctx context.Context, kind Kind, observer Observer) (*Call, error) {
	return g.admit(ctx, kind, observer, nil)
}

func (g *Gate) admit(ctx context.Context, kind Kind, observer Observer, circuit *circuit) (*Call, error) {
	err := ctx.Err()
	if err != nil && !g.observesOnly {
		return nil, err
	}
	var admitted ticket
	if circuit != nil {
		if admitted, err = circuit.admit(); err != nil {
			return nil, err
		}
	}
	c := &Call{Context: ctx, gate: g, observer: observer, ticket: admitted, began: time.Now()}
	if !g.makeRoom(c, kind) {
		if circuit != nil {
			circuit.record(admitted, c.began, Discounted)
		}
		return nil, g.errFull
	}
	if kind == Stream {
		c.lasting.Store(true)
	}
	switch {
	case kind != Scoped || g.observesOnly:
	case g.timeout > 0:
		c.Context, c.cancel = context.WithDeadline(ctx, c.began.Add(g.timeout))
	default:
		c.Context, c.cancel = context.WithCancel(ctx)
	}
	return c, nil
}

// makeRoom gives a call its slot under the cap, and its share of the load.
func (g *Gate) makeRoom(c *Call, kind Kind) bool {
	if !g.acquireSlot() {
		return false
	}
	if kind == Stream || g.observesOnly {
		return true
	}
	budget := noDeadline
	if deadline, ok := c.Deadline(); ok {
		budget = deadline.Sub(c.began)
	}
	if kind == Scoped && g.timeout > 0 {
		budget = min(budget, g.timeout)
	}
	admitted := g.load.enter(&c.share, c.began, budget)
	if !admitted {
		g.releaseSlot()
	}
	return admitted
}

func (g *Gate) acquireSlot() bool {
	if g.maxRunning <= 0 {
		return true
	}
	for {
		n := g.running.Load()
		if n >= g.maxRunning {
			return false
		}
		if g.running.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (g *Gate) releaseSlot() {
	if g.maxRunning > 0 {
		g.running.Add(-1)
	}
}

// State returns the state of the circuit. If that turns an open circuit half-open,
// it calls OnChange.
func (g *Gate) State() State {
	if g.circuit == nil {
		return Closed
	}
	current, _ := g.circuit.current()
	return current.state
}

// Refusal returns the error for a call if the circuit is open, and otherwise nil.
func (g *Gate) Refusal() error {
	if g.circuit != nil {
		if current, left := g.circuit.current(); current.state == Open {
			return g.circuit.refusal(left)
		}
	}
	return nil
}

// Timeout returns the limit on a Scoped call, or 0 if there is none.
func (g *Gate) Timeout() time.Duration { return g.timeout }

// AdmitTrialNow lets an open circuit admit its trial call without waiting out
// OpenFor. It calls nothing and takes no lock.
func (g *Gate) AdmitTrialNow() {
	if g.circuit != nil {
		g.circuit.phase.Load().trialDue.Store(true)
	}
}

// SetShardsServe says whether some of the dependency's shards are known to serve. While they are,
// a failure may be one shard's alone, so it neither opens the circuit nor keeps it open.
func (g *Gate) SetShardsServe(serve bool) { g.shardsServe.Store(serve) }
