package driverkit

import (
	"context"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// Checkout is a guarded pool's call. It lasts from when the service takes a connection until it
// gives it back, so a transaction is admitted once. Its first fault is its outcome. It is not safe
// for concurrent use.
type Checkout struct {
	call    *admission.Call
	replied bool
}

// Admit begins a checkout, which has no timeout of its own. Unless it fails, End or Abandon must follow.
func Admit(ctx context.Context, gate admission.Admitter) (Checkout, error) {
	call, err := gate.Begin(ctx, admission.Unscoped)
	return Checkout{call: call}, err
}

// Running reports whether the checkout has been admitted, and has not ended.
func (c *Checkout) Running() bool { return c.call != nil }

// Replied notes the server's reply to a statement.
func (c *Checkout) Replied() {
	if c.replied = true; c.call != nil && c.call.IsTrial() {
		c.call.Settle(admission.Succeeded, nil) // The circuit must not wait for a long transaction.
	}
}

// Failed notes the fault of a step that began at began, under ctx.
func (c *Checkout) Failed(ctx context.Context, began time.Time, timeout time.Duration, err error) {
	if c.call == nil {
		return
	}
	outcome := admission.Judge(ctx, began, timeout, false, nil, err)
	if outcome == admission.Failed && ctx.Err() == nil && c.call.Judge(err) == admission.Succeeded {
		outcome = admission.Succeeded // The breaker's own Benign says so.
	}
	c.call.Settle(outcome, err)
}

// Lost notes that the connection has failed in a step that was not seen, unless the server has replied.
func (c *Checkout) Lost(err error) {
	if c.call != nil && !c.replied {
		c.call.Settle(admission.Judge(c.call, c.call.Began(), 0, true, nil, err), err)
	}
}

// End ends the checkout, if it is running. One that has had neither a reply nor a fault counts as
// a success, but shows nothing about the server.
func (c *Checkout) End() {
	if c.replied {
		c.end(admission.Succeeded)
	} else {
		c.end(admission.Cancelled)
	}
}

// Abandon is End for a checkout whose connection turned out stale, and which the pool will repeat.
func (c *Checkout) Abandon() { c.end(admission.Discounted) }

func (c *Checkout) end(outcome admission.Outcome) {
	if c.call != nil {
		c.call.EndAs(outcome, nil)
	}
	*c = Checkout{}
}
