package deps

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/readyfx/readyfx/internal/watch"
)

// Handle is the way to a dependency's client. It refuses calls, with
// [ErrUnavailable], unless the dependency is Up and its breaker lets them
// through. It is safe for concurrent use. Only a declaration makes one.
type Handle[T any] struct {
	dep      *watch.Dependency
	driver   Driver[T]
	openErr  error                          // It is why the bare client did not open, in fx.New.
	refusals [watch.States]UnavailableError // They are made ahead, so that refusing allocates nothing.
}

func newHandle[T any](dep *watch.Dependency, driver Driver[T]) *Handle[T] {
	h := &Handle[T]{dep: dep, driver: driver}
	for state := range h.refusals {
		h.refusals[state] = UnavailableError{Name: dep.Name, RetryAfter: dep.MaxBackoff, reason: watch.State(state).String()}
	}
	return h
}

// refuse counts a call for which there is no client, and returns its error.
func (h *Handle[T]) refuse(state watch.State) error {
	h.dep.Calls.Refused()
	if h.dep.OnRefusal != nil {
		h.dep.OnRefusal()
	}
	return &h.refusals[state]
}

// Do calls fn with the client, once, and returns its error. Under a breaker, the
// context has the breaker's timeout and ends when fn returns: consume rows and
// bodies inside fn, or use [Handle.Acquire].
func (h *Handle[T]) Do(ctx context.Context, fn func(context.Context, T) error) error {
	session, state := h.dep.Enter()
	if session == nil {
		return h.refuse(state)
	}
	called, returned := false, false
	defer func() {
		if called && !returned {
			h.dep.Calls.Panicked()
		}
		session.Leave()
	}()

	call := func(ctx context.Context) error {
		called = true
		err := fn(ctx, watch.Value[T](session))
		session.Report(ctx, err)
		returned = true
		return err
	}
	if session.Breaker == nil {
		return call(ctx)
	}
	err := session.Breaker.Do(ctx, call)
	if !called {
		return refusedByBreaker(h.dep, err)
	}
	return err
}

// Call is [Handle.Do] for a function with a result.
func Call[T, R any](ctx context.Context, h *Handle[T], fn func(context.Context, T) (R, error)) (R, error) {
	var result R
	err := h.Do(ctx, func(ctx context.Context, client T) (err error) {
		result, err = fn(ctx, client)
		return err
	})
	return result, err
}

// Acquire returns the client for work that outlives a function, such as a
// stream, and sets no timeout. Unless it fails, call done with the outcome;
// calls after the first do nothing, and any goroutine may make them. The outcome
// is judged by ctx as it is then, so call done before cancelling ctx.
func (h *Handle[T]) Acquire(ctx context.Context) (client T, done func(error), err error) {
	session, state := h.dep.Enter()
	if session == nil {
		return client, ignore, h.refuse(state)
	}
	record := ignore
	if session.Breaker != nil {
		if record, err = session.Breaker.Allow(ctx); err != nil {
			session.Leave()
			return client, ignore, refusedByBreaker(h.dep, err)
		}
	}
	var ended atomic.Bool
	return watch.Value[T](session), func(err error) {
		if ended.CompareAndSwap(false, true) {
			defer session.Leave()
			defer record(err) // This frees the breaker's place even if Benign panics.
			session.Report(ctx, err)
		}
	}, nil
}

func ignore(error) {}

// Run keeps a consumer running: it calls fn whenever the dependency is Up, with
// no breaker or timeout, and cancels it on Down, Off and the drain. When fn
// returns, it is started again with backoff. Run returns nil at the drain, and
// the context's error when ctx ends.
//
// Run blocks until then, so give it a goroutine. fn runs on that goroutine, and a
// panic goes on. Its error is logged once for each run of quick failures.
func (h *Handle[T]) Run(ctx context.Context, fn func(context.Context, T) error) error {
	return h.dep.Consume(ctx, func(ctx context.Context, session *watch.Session) error {
		return fn(ctx, watch.Value[T](session))
	})
}

// Wait blocks until the dependency is Up or ctx ends. It returns
// [ErrUnavailable] if the dependency is Off or Stopped, or the drain has begun
// without it.
func (h *Handle[T]) Wait(ctx context.Context) error {
	if h.dep.OnWait != nil {
		defer h.dep.OnWait(ctx)()
	}
	state, err := h.dep.Wait(ctx)
	if err != nil {
		return fmt.Errorf("%v is still %v: %w", h.dep.Spec, state, err)
	}
	if state != watch.Up {
		return &h.refusals[state]
	}
	return nil
}

// Status returns the dependency's current status.
func (h *Handle[T]) Status() Status { return statusOf(h.dep.Status()) }
