package watch

import (
	"context"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// maxWithoutSlot bounds the calls that wait without a slot, since each is a goroutine.
const maxWithoutSlot = 10_000

// KeepContextsWhile is for a driver with IgnoresContext whose client, when one call's
// context ends, also drops the work that is queued behind that call's. The context that
// a handle gives its function then outlives the function, and ends with the call's only
// if nothing is queued at that moment. Call it in Watch.
func (c *Calls) KeepContextsWhile(queued func() int64) { c.client.queued = queued }

// ExcuseOvertaken is for a driver with IgnoresContext whose dependency has shards. A call that
// times out is not counted by the circuit if overtaken reports that a later one has been
// answered, since another shard then serves. Call it in Watch.
func (c *Calls) ExcuseOvertaken(overtaken func(began time.Time) bool) { c.client.overtaken = overtaken }

// keptContext has a call's values, and no deadline.
type keptContext struct{ context.Context }

// Err tells a deadline from a cancellation, as the call's own context would.
func (k keptContext) Err() error { return context.Cause(k.Context) }

// ContextFor returns the context for a call that is made on a goroutine of its own.
// Call returned when its function has.
func (s *Session) ContextFor(call *admission.Call) (_ context.Context, returned func() bool) {
	queued := s.client.queued
	if queued == nil {
		return call, func() bool { return true }
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(call))
	return keptContext{ctx}, context.AfterFunc(call, func() {
		if queued() == 0 {
			cancel(call.Err())
		}
	})
}

// LeaveRunning settles a call whose caller waits no longer. One that the client's queue
// accounts for gives up its slot, or the calls for one dead part of a dependency would take
// every slot from the parts that answer.
func (s *Session) LeaveRunning(call *admission.Call, outcome admission.Outcome, err error) {
	if overtaken := s.client.overtaken; overtaken != nil && overtaken(call.Began()) {
		call.MarkOneShard()
	}
	call.Settle(outcome, err)
	if queued := s.client.queued; queued != nil {
		call.FreeSlot(min(queued(), maxWithoutSlot))
	}
}
