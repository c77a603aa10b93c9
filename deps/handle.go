package deps

import (
	"context"
	"fmt"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/watch"
)

// Handle is the way to a dependency's client. It refuses calls, with
// [ErrUnavailable], unless the dependency is Up and its breaker lets them
// through. It is safe for concurrent use. Only a declaration makes one.
type Handle[T any] struct {
	dep     *watch.Dependency
	driver  Driver[T]
	openErr error // It is why the bare client did not open, in fx.New.
}

func newHandle[T any](dep *watch.Dependency, driver Driver[T]) *Handle[T] {
	return &Handle[T]{dep: dep, driver: driver}
}

// Do calls fn with the client, once, and returns its error. Under a breaker, the
// context has the breaker's timeout and ends when fn returns: consume rows and
// bodies inside fn, or use [Handle.Acquire]. A Do under that context, on the same
// handle, is part of this one and is never refused.
//
// A call that arrives during the dependency's first attempt waits for it, for at
// most a second from when that attempt began.
//
// If the driver sets IgnoresContext and there is a breaker, Do returns when the
// context ends, though fn may still be running. Read what fn writes only after a nil
// error, or return it through [Call]. Package kafkadep goes further, and keeps fn's
// context alive for the records that were produced under it.
func (h *Handle[T]) Do(ctx context.Context, fn func(context.Context, T) error) error {
	call, session, err := h.dep.Begin(ctx, admission.Scoped)
	if err != nil {
		return err
	}
	client := watch.InUse[T](session.Client())
	if session.IgnoresContext() && !call.IsNested() {
		_, err = callDetached(h.dep, session, call, client, func(ctx context.Context, client T) (none struct{}, _ error) { return none, fn(ctx, client) })
		return err
	}
	defer call.Close()
	err = fn(call, client)
	call.End(err)
	return err
}

// Call is [Handle.Do] for a function with a result.
func Call[T, R any](ctx context.Context, h *Handle[T], fn func(context.Context, T) (R, error)) (result R, _ error) {
	call, session, err := h.dep.Begin(ctx, admission.Scoped)
	if err != nil {
		return result, err
	}
	client := watch.InUse[T](session.Client())
	if session.IgnoresContext() && !call.IsNested() {
		return callDetached(h.dep, session, call, client, fn)
	}
	defer call.Close()
	result, err = fn(call, client)
	call.End(err)
	return result, err
}

// Acquire returns the client for work that outlives a function, such as a
// stream, and sets no timeout. Unless it fails, call done with the outcome;
// calls after the first do nothing, and any goroutine may make them. The outcome
// is judged by ctx as it is then, so call done before cancelling ctx.
func (h *Handle[T]) Acquire(ctx context.Context) (client T, done func(error), err error) {
	call, session, err := h.dep.Begin(ctx, admission.Stream)
	if err != nil {
		return client, func(error) {}, err
	}
	return watch.InUse[T](session.Client()), call.End, nil
}

// Run keeps a consumer running. It calls fn once the dependency is Up, with no
// breaker or timeout. fn takes messages until intake ends, handles each under work,
// and returns when it has handled all that it has taken.
//
// intake ends when the drain begins, at Off, when the client is to be replaced, and
// with ctx. Down alone does not end it: the client reconnects, and unsubscribing
// loses messages. work ends only at the stop's cutoff, or with ctx. The stop waits
// for fn before the OnStop hooks run.
//
// A fn that returns is called again, with backoff, once the dependency is Up. Its
// first error is logged, and while it keeps failing, that is a [Status.Warning].
//
// Run returns nil at the drain, and the context's error when ctx ends. It blocks
// until then, so give it a goroutine. fn runs on that goroutine, and a panic goes on.
func (h *Handle[T]) Run(ctx context.Context, fn func(intake, work context.Context, client T) error) error {
	return h.dep.Consume(ctx, func(intake, work context.Context, client *watch.Client) error {
		return fn(intake, work, watch.InUse[T](client))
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
		return h.dep.Unavailable(state, nil)
	}
	return nil
}

// Status returns the dependency's current status.
func (h *Handle[T]) Status() Status { return statusOf(h.dep.Status()) }
