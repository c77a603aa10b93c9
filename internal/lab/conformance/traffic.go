package conformance

import (
	"bytes"
	"cmp"
	"context"
	"time"
)

// Traffic is a series of calls, each made on every twin at one instant. A call does not wait for
// the one before it. The zero value is the library's Call, at its usual pace, with no end.
type Traffic[T any] struct {
	// Call replaces the library's.
	Call func(context.Context, T, Request) error
	// Every is the time between calls. If it is negative, all of Count are made at once.
	Every time.Duration
	// Count ends the series after that many calls.
	Count int
	// Deadline is each call's. The default is 10s.
	Deadline time.Duration
	// HangUp makes the caller cancel at Deadline, so that its context has no deadline to read.
	HangUp bool
	// Size is the length of the payload. The default is 16.
	Size int
	// Nested makes each call inside another on the same handle.
	Nested bool
	// Uncompared leaves the calls out of every verdict. It is for those that are the fault.
	Uncompared bool
}

// Send starts traffic, and returns a function that ends it. The script's end does so too. Calls
// in flight go on.
func (tw *Twins[T]) Send(traffic Traffic[T]) (end func()) {
	ctx, cancel := context.WithCancel(tw.sending)
	every := cmp.Or(traffic.Every, tw.every())
	payload := bytes.Repeat([]byte("x"), cmp.Or(traffic.Size, 16))
	if traffic.Call == nil {
		traffic.Call = tw.Library.Call
	}
	if every < 0 {
		for range traffic.Count {
			tw.launch(traffic, payload)
		}
		return cancel
	}
	ended := make(chan struct{})
	tw.launch(traffic, payload)
	tw.senders.Go(func() {
		defer close(ended)
		for sent := 1; sent != traffic.Count; sent++ {
			if sleep(ctx, every); ctx.Err() != nil {
				return
			}
			tw.launch(traffic, payload)
		}
	})
	return func() { cancel(); <-ended }
}

func (tw *Twins[T]) every() time.Duration { return cmp.Or(tw.Library.Every, 500*time.Millisecond) }

// launch makes one call on every twin.
func (tw *Twins[T]) launch(traffic Traffic[T], payload []byte) {
	tw.mu.Lock()
	defer tw.mu.Unlock()
	c := call{began: time.Now(), mustAdmit: !tw.faulty && time.Now().After(tw.backBy)}
	if !traffic.Uncompared {
		tw.calls++
		c.number = tw.calls
	}
	for _, twin := range tw.All {
		twin.running.Add(1)
		tw.callers.Go(func() {
			defer twin.running.Add(-1)
			twin.make(tw.alive, traffic, c, payload)
		})
	}
}

// make makes one call of traffic, and records how it ended.
func (w *Twin[T]) make(ctx context.Context, traffic Traffic[T], c call, payload []byte) {
	deadline := cmp.Or(traffic.Deadline, 10*time.Second)
	var cancel context.CancelFunc
	if traffic.HangUp {
		ctx, cancel = context.WithCancel(ctx)
		defer time.AfterFunc(deadline, cancel).Stop()
	} else {
		ctx, cancel = context.WithTimeout(ctx, deadline)
	}
	// A buffered write may be tied to its context, which must then outlive a call that returns at once.
	if w.library.Stored == nil {
		defer cancel()
	} else {
		w.T.Cleanup(cancel)
	}
	request := Request{Route: w.Route, Number: c.number, Payload: payload}
	if traffic.Nested {
		c.err = w.Do(ctx, func(ctx context.Context, _ T) error { return w.call(ctx, traffic.Call, request) })
	} else {
		c.err = w.call(ctx, traffic.Call, request)
	}
	c.ended, c.overdue = time.Now(), time.Since(c.began) >= deadline
	if !traffic.Uncompared {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.history.calls = append(w.history.calls, c)
	}
}
