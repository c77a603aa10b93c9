package deps

import (
	"context"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/watch"
)

// Guarded puts the handle's rules inside the bare client, so that code which takes
// the client itself, such as an ORM, is protected with no change. While the
// dependency is Down or Off, or its circuit is open or its breaker full, a call
// fails with an error that matches [ErrUnavailable]. A transaction, stream or
// subscription is admitted once, and its later steps are never refused.
//
// It implies a breaker, but sets no deadline and shortens none. A Timeout given to
// [Breaker] applies to the client's calls that have no deadline.
//
// An optional declaration then provides the bare T too. That client exists from
// fx.New on, even with a malformed address, and stays the same across outages and
// [Registry.Switch]. fx.New fails if the driver has no Guard.
func Guarded() Option {
	return option(func(p *watch.Policy) { p.Guarded = true })
}

// Admit is what [Driver.Guard] has the client call before each of its calls. If it
// fails, the client must return its error, wrapped or not, without making the call or
// retrying it. Otherwise make the call under the returned context, and give done its
// error once the whole reply has been read; calls of done after the first do nothing.
//
// A call under the context of a check, of Close, or of another admitted call is
// neither refused nor counted.
func (c *Calls) Admit(ctx context.Context) (_ context.Context, done func(error), _ error) {
	return c.admit(ctx, admission.Scoped)
}

// AdmitStream is [Calls.Admit] for a stream, a subscription or a command that blocks by
// design. It gets no timeout, and its length says nothing about the server.
func (c *Calls) AdmitStream(ctx context.Context) (_ context.Context, done func(error), _ error) {
	return c.admit(ctx, admission.Stream)
}

func (c *Calls) admit(ctx context.Context, kind admission.Kind) (context.Context, func(error), error) {
	call, err := (*watch.Calls)(c).Begin(ctx, kind)
	if err != nil {
		return ctx, func(error) {}, err
	}
	return call, func(err error) {
		defer call.Close()
		call.End(err)
	}, nil
}
