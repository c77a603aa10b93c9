package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/bounded"
)

// Begin admits one call of a guarded client, and so implements admission.Admitter.
// A Scoped call has a timeout only if the declaration gives one and ctx has no deadline.
func (c *Calls) Begin(ctx context.Context, kind admission.Kind) (*admission.Call, error) {
	d := c.dep
	if IsCheck(ctx) || d.State() != Up && d.letsCallsPass() {
		return admission.Unrecorded(ctx), nil
	}
	if _, hasDeadline := ctx.Deadline(); kind == admission.Scoped && (hasDeadline || !d.timesGuardedCalls) {
		kind = admission.Unscoped
	}
	call, _, err := d.begin(ctx, kind, bareCall)
	return call, err
}

// Refuse counts and returns a refusal if the dependency is Down or Off or its circuit is open,
// and otherwise nil. It is for a call that would make no useful trial.
func (c *Calls) Refuse(ctx context.Context) error {
	d, v := c.dep, c.dep.view.Load()
	switch {
	case IsCheck(ctx), v.session != nil && v.session.gate.Nested(ctx) != nil:
	case v.State == Down, v.State == Off:
		return d.Unavailable(d.refuse(v), nil)
	case v.State == Up && v.session != nil:
		if err := v.session.gate.Refusal(); err != nil {
			d.counts.notAdmitted(err)
			return d.Unavailable(Up, err)
		}
	}
	return nil
}

// Timeout returns the limit on a guarded client's calls that have no deadline, or 0 if
// there is none. It is for a driver that applies it to each step of an Unscoped call.
func (c *Calls) Timeout() time.Duration {
	if !c.dep.timesGuardedCalls {
		return 0
	}
	return c.dep.Breaker.Timeout
}

// Bound gives a step that has no deadline that limit. Otherwise its cancel is nil, as it is if c is.
func (c *Calls) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if c != nil && c.Timeout() > 0 && !IsCheck(ctx) {
		if _, hasDeadline := ctx.Deadline(); !hasDeadline {
			return context.WithTimeout(ctx, c.Timeout())
		}
	}
	return ctx, nil
}

// letsCallsPass reports whether a guarded client that is not Up acts as the plain
// one does, because nothing is known against it. That is so for the constructors
// and hooks that set it up, and after the stop, when its owner may still use it.
func (d *Dependency) letsCallsPass() bool {
	switch state := d.State(); {
	case state == Stopped:
		return true
	case state != Connecting:
		return false
	case d.Critical || !isClosed(d.released):
		return true
	}
	// A constructor's call must not hang on an optional dependency, so it gets the
	// first contact.
	d.LaunchBeforeStart()
	return false
}

// guard calls the driver's Guard, if the declaration asks for that.
func (d *Dependency) guard(driver *Driver, c *Client) error {
	if !d.Guarded || driver.Guard == nil {
		return nil
	}
	calls := &Calls{dep: d, client: c}
	err := bounded.Call(context.Background(), 0, func(context.Context) error { return driver.Guard(c, calls) }, nil)
	if err != nil && driver.Substitute {
		c.unguarded.Store(&err)
		d.Warn("the client that stands in for a guarded one cannot be guarded, so only its handle refuses calls", err)
		return nil
	}
	return err
}

// Unguarded returns why the client of a Guarded declaration has no guard, if it has none.
func (d *Dependency) Unguarded() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var client *Client
	if d.session != nil {
		client = d.session.client
	} else if d.baseDriver != nil {
		client = d.baseDriver.Given
	}
	if client == nil || client.unguarded.Load() == nil {
		return nil
	}
	return *client.unguarded.Load()
}

// guardProblem says why the driver cannot serve a Guarded declaration, if it cannot.
func (s *Spec) guardProblem(driver *Driver) string {
	switch {
	case !s.Guarded:
		return ""
	case driver.Guard == nil && driver.Off:
		return "is Guarded, so it needs a client that refuses calls while it is Off: keep the driver's other fields, and set Off beside them"
	case driver.Guard == nil && s.Provided:
		return fmt.Sprintf("cannot be Guarded, since a %v takes no guard once it is built: let a driver build it and add deps.Replaces(), or call it through its *deps.Handle[%[1]v]", s.Type)
	case driver.Guard == nil:
		return fmt.Sprintf("cannot be Guarded, since its driver has no Guard: drop deps.Guarded, and call it through its *deps.Handle[%v]", s.Type)
	case !s.needsPlaceholder(driver):
		return ""
	case driver.Dials && !driver.Off:
		return "cannot be Guarded, since an optional client must then exist in fx.New, and this one is dialled: give the driver a New"
	case driver.Placeholder == nil:
		return "is Guarded, so it needs a client even if New fails or it is Off: set the driver's Placeholder"
	}
	return ""
}

// needsPlaceholder reports whether the graph must have a client whatever New does.
func (s *Spec) needsPlaceholder(driver *Driver) bool {
	return s.Guarded && s.Handle != nil && !s.Provided && (!s.Critical || driver.Off)
}

// orPlaceholder returns a driver whose Open does not fail: where New does, it gives
// the placeholder, whose checks fail with the cause.
func (s *Spec) orPlaceholder(declared *Driver) *Driver {
	driver := *declared
	driver.Dials = false
	driver.Open = func(ctx context.Context) (*Client, error) {
		opened, err := s.newWithin(ctx, declared)
		if err != nil {
			opened = declared.Placeholder()
			opened.unusable = Misconfigured(Unfit(err))
		}
		return opened, nil
	}
	ifUsable := func(step func(context.Context, *Client) error) func(context.Context, *Client) error {
		return func(ctx context.Context, c *Client) error {
			if c.unusable != nil || step == nil {
				return c.unusable
			}
			return step(ctx, c)
		}
	}
	driver.Check, driver.Recover = ifUsable(declared.Check), ifUsable(declared.Recover)
	return &driver
}

func (s *Spec) newWithin(ctx context.Context, driver *Driver) (*Client, error) {
	if driver.Problem != "" || driver.Dials {
		return nil, errors.New("this configuration gives it nothing to connect to: configure it and restart")
	}
	ctx, cancel := context.WithTimeout(ctx, s.AttemptTimeout)
	defer cancel()
	var opened *Client
	err := bounded.Call(ctx, 0, func(ctx context.Context) (err error) {
		opened, err = driver.Open(ctx)
		return err
	}, func(err error) {
		if err == nil { // The client has come too late, and was never used.
			ctx, cancel := context.WithTimeout(context.Background(), s.AttemptTimeout)
			defer cancel()
			_ = bounded.Call(ctx, 0, func(ctx context.Context) error { return driver.Close(ctx, opened) }, nil)
		}
	})
	if errors.Is(err, bounded.ErrAbandoned) {
		err = fmt.Errorf("the driver's New did not return within %v, and must do no I/O", s.AttemptTimeout)
	}
	if err != nil {
		return nil, err
	}
	return opened, nil
}
