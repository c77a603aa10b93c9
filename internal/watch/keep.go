package watch

import (
	"context"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// KeepContextsWhile is for a driver with IgnoresContext whose client, when one call's
// context ends, also drops the work that is queued behind that call's. The context that
// a handle gives its function then outlives the function, and ends with the call's only
// if holdsWork is false at that moment. Call it in Watch.
func (c *Calls) KeepContextsWhile(holdsWork func() bool) { c.client.kept.holdsWork = holdsWork }

// keptContexts holds the contexts of the calls that run on after their callers have left.
type keptContexts struct {
	holdsWork func() bool // It is nil unless the driver has asked for this.

	mu      sync.Mutex
	running map[*keptContext]struct{}
}

// keptContext has a call's values, and no deadline.
type keptContext struct {
	context.Context
	cancel   context.CancelCauseFunc
	call     *admission.Call
	returned bool // It is guarded by keptContexts.mu.
}

// Err tells a deadline from a cancellation, as the call's own context would.
func (k *keptContext) Err() error { return context.Cause(k.Context) }

// ContextFor returns the context for a call that is made on a goroutine of its own.
// Call returned when its function has.
func (s *Session) ContextFor(call *admission.Call) (_ context.Context, returned func()) {
	kept := &s.client.kept
	if kept.holdsWork == nil {
		return call, func() {}
	}
	k := &keptContext{call: call}
	k.Context, k.cancel = context.WithCancelCause(context.WithoutCancel(call))
	stop := context.AfterFunc(call, func() { s.keepOrCancel(k) })
	return k, func() {
		if !stop() {
			kept.mu.Lock()
			defer kept.mu.Unlock()
			k.returned = true
			delete(kept.running, k)
		}
	}
}

// keepOrCancel runs when a call's own context has ended before its function.
func (s *Session) keepOrCancel(k *keptContext) {
	kept := &s.client.kept
	holdsWork := kept.holdsWork()
	kept.mu.Lock()
	defer kept.mu.Unlock()
	if k.returned {
		return
	}
	if !holdsWork {
		k.cancel(k.call.Err())
		return
	}
	if kept.running == nil {
		kept.running = make(map[*keptContext]struct{})
	}
	kept.running[k] = struct{}{}

	// Calls that wait for one dead part of a dependency must not take every slot from
	// the parts that answer. While nothing answers, there is no better use for the slots.
	e, slots := &s.dep.evidence, s.gate.MaxHung()
	if slots > 0 && 2*len(kept.running) > slots && time.Duration(e.lastReply.Load()) > k.call.Began().Sub(e.epoch) {
		for other := range kept.running {
			other.cancel(other.call.Err())
		}
		clear(kept.running)
	}
}
