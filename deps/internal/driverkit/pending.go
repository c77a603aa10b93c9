package driverkit

import (
	"context"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/watch"
)

// Pending is a call that may outlast the attempt that began it, so that a later one can take its
// result. A late answer tells a slow server from a dead one. It is safe for concurrent use.
type Pending struct {
	done chan struct{}
	err  error
}

// Begin runs call on a goroutine of its own. A panic becomes its error.
func Begin(call func() error) *Pending {
	p := &Pending{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = bounded.Call(context.Background(), 0, func(context.Context) error { return call() }, nil)
	}()
	return p
}

// Ended reports whether the call has returned.
func (p *Pending) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait reports whether the call has returned by the time that ctx ends.
func (p *Pending) Wait(ctx context.Context) bool {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	return p.Ended()
}

// Err waits for the call, and returns its error.
func (p *Pending) Err() error {
	<-p.done
	return p.err
}

// Lifetime returns the context for what an attempt under ctx leaves running. During the drain, and
// outside a watcher, nothing may be left, so that is ctx itself.
func Lifetime(ctx context.Context) context.Context {
	if lifetime := watch.Lifetime(ctx); lifetime.Done() != nil && lifetime.Err() == nil {
		return lifetime
	}
	return ctx
}
