package breaker

import (
	"context"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// A Breaker guards the calls to one dependency. Create it with [New]. It is
// safe for concurrent use.
type Breaker admission.Gate

func (b *Breaker) gate() *admission.Gate { return (*admission.Gate)(b) }

// New returns a breaker whose circuit is closed. The name appears in its errors.
func New(name string, cfg Config) *Breaker {
	return (*Breaker)(admission.New(name, cfg.withDefaults()))
}

// Do calls fn once, on the caller's goroutine, and returns its error unchanged.
// It returns without calling fn if ctx is already done (with ctx.Err()) or the
// call is refused (with an error that matches [ErrOpen] or [ErrFull]).
//
// The timeout acts only through fn's context: Do waits for an fn that ignores
// it. That context is cancelled when Do returns, even with no timeout, so
// consume rows and bodies inside fn, or use [Breaker.Allow].
func (b *Breaker) Do(ctx context.Context, fn func(context.Context) error) error {
	call, err := b.gate().Begin(ctx, admission.Scoped)
	if err != nil {
		return err
	}
	defer call.Close()
	err = fn(call)
	call.End(err)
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
	call, err := b.gate().Begin(ctx, admission.Stream)
	if err != nil {
		return nil, err
	}
	return call.End, nil
}

// State returns the state of the circuit. If that turns an open circuit
// half-open, it calls OnChange.
func (b *Breaker) State() State {
	return State(b.gate().State())
}

// Timeout returns the limit that [Breaker.Do] puts on a call, or 0 if there is
// none, for callers of [Breaker.Allow] that apply it themselves.
func (b *Breaker) Timeout() time.Duration { return b.gate().Timeout() }
