package admission

import (
	"context"
	"sync/atomic"
	"time"
)

// Observer is told what becomes of a call.
type Observer interface {
	// Ended is called once, before the circuit counts the call.
	Ended(c *Call, now time.Time, outcome Outcome, err error)
	// Closed is called once, after Ended.
	Closed()
}

// A call only ever moves down this list.
const (
	running int32 = iota
	ended         // Its outcome is recorded, but it still holds its slot.
	freed         // It still runs, without a slot.
	closed
)

// Call is an admitted call, and the context to make it with. A call that is begun
// through the same gate under this context is part of it.
type Call struct {
	context.Context
	gate     *Gate // It is nil in a nested call, which holds and records nothing.
	cancel   context.CancelFunc
	observer Observer
	ticket   ticket
	share    share
	began    time.Time
	lasting  atomic.Bool
	// blocks is set if the call has made a command that waits by design, for as long as it may.
	blocks   atomic.Bool
	oneShard atomic.Bool
	reported atomic.Bool
	progress atomic.Int32
}

// Unrecorded returns a call that no gate has admitted, and that records nothing.
func Unrecorded(ctx context.Context) *Call { return &Call{Context: ctx} }

type innermostKey struct{}

// Value finds the call by its gate, or as the innermost one.
func (c *Call) Value(key any) any {
	if c.gate != nil && (key == c.gate || key == innermostKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// MarkLasting makes a Stream of the call that ctx belongs to, if there is one. A
// driver calls it for a command that blocks by design.
func MarkLasting(ctx context.Context) {
	if c, ok := ctx.Value(innermostKey{}).(*Call); ok {
		c.lasting.Store(true)
		c.blocks.Store(true)
		c.gate.load.leave(&c.share)
	}
}

// MarkOneShard is [Gate.SetShardsServe] for this call alone.
func (c *Call) MarkOneShard() { c.oneShard.Store(true) }

// FirstToReport reports true once, so that a failure which both a driver and a handle
// see is evidence only once.
func (c *Call) FirstToReport() bool { return !c.reported.Swap(true) }

// Began returns when the call was admitted. For a nil or nested call, that is now.
func (c *Call) Began() time.Time {
	if c == nil || c.gate == nil {
		return time.Now()
	}
	return c.began
}

// Bounds reports whether the call's context can end before its caller's does.
func (c *Call) Bounds() bool { return c.cancel != nil }

// IsNested reports whether the call is part of another.
func (c *Call) IsNested() bool { return c.gate == nil }

// IsTrial reports whether the call decides if a half-open circuit closes.
func (c *Call) IsTrial() bool { return c.ticket.trial != nil }

// ShareTrial has a trial keep no other call out. The first of them all to succeed or fail then decides.
func (c *Call) ShareTrial() { c.ticket.trial.shared.Store(true) }

// Judge returns the outcome that err would have now.
func (c *Call) Judge(err error) Outcome {
	if c.gate == nil || c.observer == nil && c.ticket.phase == nil && !c.share.held.Load() { // Nothing would count it.
		return Discounted
	}
	if err != nil && c.blocks.Load() && isPastDeadline(c.Context) {
		return Cancelled
	}
	return Judge(c.Context, c.began, c.gate.timeout, c.lasting.Load(), c.gate.benign, err)
}

// End records the outcome of err and frees the call's slot, unless the call has
// ended already. Its context stays as it is until Close.
func (c *Call) End(err error) {
	outcome := Failed // This stands if Benign does not return.
	defer func() { c.EndAs(outcome, err) }()
	if c.progress.Load() == running {
		outcome = c.Judge(err)
	}
}

// EndAs is End for a caller who knows the outcome better.
func (c *Call) EndAs(outcome Outcome, err error) {
	if c.gate == nil || c.progress.Load() == closed {
		return
	}
	was := c.progress.Swap(closed)
	if was == closed {
		return
	}
	changed := was == running && c.record(outcome, err)
	// The slot is freed before OnChange runs, which may need it or may panic.
	if was == freed {
		c.gate.withoutSlot.Add(-1)
	} else {
		c.gate.releaseSlot()
	}
	c.gate.load.leave(&c.share)
	if c.observer != nil {
		c.observer.Closed()
	}
	if changed {
		c.gate.circuit.changes.deliver()
	}
}

// Settle records the outcome of a call that goes on running, and so keeps its slot
// until End. Only the first outcome of a call counts.
func (c *Call) Settle(outcome Outcome, err error) {
	if c.gate != nil && c.progress.CompareAndSwap(running, ended) && c.record(outcome, err) {
		c.gate.circuit.changes.deliver()
	}
}

// FreeSlot has a settled call run on without its slot, unless limit others do so already.
func (c *Call) FreeSlot(limit int64) {
	g := c.gate
	if g.withoutSlot.Add(1) > limit || !c.progress.CompareAndSwap(ended, freed) {
		g.withoutSlot.Add(-1)
		return
	}
	g.releaseSlot()
	g.load.leave(&c.share)
}

func (c *Call) record(outcome Outcome, err error) (changed bool) {
	// A call that was lost to a pause or a queue has failed all the same, and the status says so.
	forCircuit := outcome
	now := c.began.Add(time.Since(c.began)) // This reads one clock, where time.Now reads two.
	switch load := &c.gate.load; {
	case outcome == Succeeded:
		load.noteAnswer(&c.share, c.began, now)
	case c.gate.observesOnly || c.lasting.Load():
	case outcome == GivenUp, outcome == Failed && isPastDeadline(c.Context):
		if load.wasPaused(&c.share, c.began, now) ||
			c.share.held.Load() && load.shedder.noteLoss(c.share.place, c.began, now, outcome == GivenUp) {
			forCircuit = Discounted
		}
	}
	if (outcome == Failed || outcome == GivenUp) && (c.oneShard.Load() || c.gate.shardsServe.Load()) {
		if forCircuit = Discounted; c.IsTrial() {
			forCircuit = Succeeded // Else the other shards' calls would wait for one of theirs to be the trial.
		}
	}
	if c.observer != nil {
		c.observer.Ended(c, now, outcome, err)
	}
	return c.ticket.phase != nil && c.gate.circuit.record(c.ticket, now, forCircuit)
}

// Close ends the context of a Scoped call. Defer it: a call that has not ended by
// then has panicked, and is a failure.
func (c *Call) Close() {
	if c.cancel != nil {
		defer c.cancel()
	}
	c.EndAs(Failed, errPanicked)
}
