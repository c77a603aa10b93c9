package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// Calls is what a driver reports one client's calls to. Package deps documents it.
// Record and CheckSoon do nothing on nil, since a client's hooks may run before Watch.
type Calls struct {
	dep    *Dependency
	client *Client
}

type checkKey struct{}

// IsCheck reports whether ctx is that of a driver's Dial, Check, Recover or Close.
func IsCheck(ctx context.Context) bool { return ctx.Value(checkKey{}) != nil }

// forCheck marks a driver's own calls, which are no evidence about the service's.
func forCheck(ctx context.Context) context.Context {
	return context.WithValue(ctx, checkKey{}, struct{}{})
}

type lifetimeKey struct{}

// Lifetime returns the context for what a Check leaves running for the next one. It
// ends at a Switch off and when the drain begins, since an OnStop hook may wait for
// the client to be unused. Outside a watcher it never ends.
func Lifetime(ctx context.Context) context.Context {
	if lifetime, ok := ctx.Value(lifetimeKey{}).(context.Context); ok {
		return lifetime
	}
	return context.WithoutCancel(ctx)
}

// attach calls the driver's Watch and Guard, once for each client.
func (d *Dependency) attach(driver *Driver, c *Client) error {
	if c == nil || c.attached.Swap(true) {
		return nil
	}
	if driver.Watch != nil {
		c.seesReplies.Store(driver.Watch(c, &Calls{dep: d, client: c}))
	}
	return d.guard(driver, c)
}

// openClient opens a client and attaches to it.
func (d *Dependency) openClient(ctx context.Context, driver *Driver) (*Client, error) {
	c, err := driver.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.attach(driver, c); err != nil {
		d.discard(driver, c)
		return nil, Misconfigured(fmt.Errorf("it cannot be Guarded: %w", err))
	}
	return c, nil
}

// Record notes the outcome of a call that began at began, under ctx.
func (c *Calls) Record(ctx context.Context, began time.Time, err error) {
	switch {
	case c == nil, IsCheck(ctx):
	case err == nil:
		c.dep.endDenials(c.client)
		c.dep.noteReply(c.client, time.Since(c.dep.evidence.epoch))
	case IsWarning(err), hasMark[denied](err):
		c.dep.noteRefusal(c.client, err)
		c.dep.noteReply(c.client, time.Since(c.dep.evidence.epoch))
	default:
		outcome := admission.Judge(ctx, began, 0, false, nil, err)
		if s := c.dep.sessionOf(c.client); s != nil && (outcome == admission.Failed || outcome == admission.GivenUp) {
			if call := s.gate.CallOf(ctx); call == nil || call.FirstToReport() {
				c.dep.noteFailure(c.client, began, outcome, err)
			}
		}
	}
}

// CheckSoon brings the next check forward.
func (c *Calls) CheckSoon() {
	if c != nil && c.dep.uses(c.client) {
		c.dep.CheckSoon()
	}
}

// Resumed is for a client whose own backoff can hold calls up after checks pass again. It says
// that they are moving, so an open circuit admits its trial at once.
func (c *Calls) Resumed() {
	if s := c.dep.sessionOf(c.client); s != nil {
		s.gate.AdmitTrialNow()
	}
}

// ExplainHandleErrors is for a driver that cannot see its client's errors at a seam.
// explain is given each benign error that a handle's call returns, and returns a
// Warning if that is the server's refusal of one kind of command, a [Denied] error, or else nil.
func (c *Calls) ExplainHandleErrors(explain func(error) error) { c.client.explain.Store(&explain) }

// IgnoresContext is for a driver that learns only from its client that it must set
// Driver.IgnoresContext.
func (c *Calls) IgnoresContext() { c.client.ignoresContext.Store(true) }

// SetSharded says whether the client's calls go to several servers that fail apart, and its check
// passes while one serves. Failures then count against the circuit only while checks fail too.
func (c *Calls) SetSharded(sharded bool) {
	if c != nil {
		c.client.sharded.Store(sharded)
	}
}

// uses reports whether c is the current client. What others say is out of date.
func (d *Dependency) uses(c *Client) bool { return d.sessionOf(c) != nil }

// sessionOf returns the current session if c is its client, and otherwise nil.
func (d *Dependency) sessionOf(c *Client) *Session {
	if s := d.view.Load().session; s != nil && s.client == c {
		return s
	}
	return nil
}
