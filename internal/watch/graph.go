package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
)

// Bind gives the dependency the driver that the graph has built for it.
func (d *Dependency) Bind(driver *Driver) error {
	if err := d.validateDriver(driver); err != nil {
		return err
	}
	driver, err := d.registry.wrap(d.Spec, driver)
	if err != nil {
		return err
	}
	// A hook is added to a Provided client now, before anything else uses it.
	if err := d.attach(driver, driver.Given); err != nil {
		return fmt.Errorf("%v cannot be Guarded: %w", d.Spec, redact.Error(err))
	}
	d.mu.Lock()
	d.setDriver(driver)
	if driver.Off {
		d.moveTo(Off, nil)
	}
	d.mu.Unlock()
	if d.Provided && d.Eager {
		d.Release() // Its hooks have yet to run, but Eager says that it needs none.
	} else if d.Provided {
		d.registry.events.Provided(d)
	}
	return nil
}

// Dials reports whether opening a client takes I/O.
func (d *Dependency) Dials() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.baseDriver.Dials
}

// OpenEarly builds the client inside fx.New and, for an
// Eager one, waits until Up.
func (d *Dependency) OpenEarly() error {
	if err := d.build(); err != nil || !d.Eager || d.State() == Off {
		return err
	}
	return d.registry.connectEagerly(d)
}

// Bare returns the dependency's session for good, so that the
// graph can hold its client. For an Eager one it waits until Up.
func (d *Dependency) Bare() (*Session, error) {
	if err := d.OpenEarly(); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.session == nil {
		return nil, fmt.Errorf("%v was closed before the graph asked for its client", d.Spec)
	}
	d.keepClient, d.inGraph = true, true
	return d.session, nil
}

// MissingType returns the result of Events.MissingType.
func (d *Dependency) MissingType() error { return d.registry.events.MissingType() }

// InGraph returns the session that Bare returned, or nil.
func (d *Dependency) InGraph() *Session {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.inGraph {
		return nil
	}
	return d.session
}

// Replace starts over with another driver, for a client that fx.Replace has
// put in the place of ours.
func (d *Dependency) Replace(driver *Driver) error {
	driver.Substitute = true
	driver, err := d.registry.decorator.Wrap(d.Spec, driver)
	if err != nil {
		return err
	}
	_ = d.attach(driver, driver.Given) // A substitute that takes no guard is only logged.
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopWatcher()
	d.failedStart.Store(false)
	d.attempts, d.startBy = 0, time.Time{}
	d.retire(d.AttemptTimeout)
	d.setDriver(driver)
	d.moveTo(Connecting, nil)
	d.startWatcher()
	return nil
}

func (d *Dependency) buildTimeout(driver *Driver) time.Duration {
	if d.needsPlaceholder(driver) {
		return 2 * d.AttemptTimeout // That is one for New, and one for Placeholder.
	}
	return d.Timeout
}

// build calls the New of a dependency whose client the graph holds, ahead of its watcher.
func (d *Dependency) build() error {
	d.mu.Lock()
	driver, built := d.baseDriver, d.session != nil
	d.mu.Unlock()
	if built || driver.Dials || d.State() == Off && !d.Guarded {
		return nil
	}

	ctx, cancel := context.WithTimeout(context.Background(), d.buildTimeout(driver))
	defer cancel()
	var opened *Client
	err := bounded.Call(ctx, 0, func(ctx context.Context) (err error) {
		opened, err = d.openClient(ctx, driver)
		return err
	}, func(err error) {
		if err == nil {
			d.discard(driver, opened)
		}
	})
	if err != nil {
		return fmt.Errorf("%v could not build its client: %w", d.Spec, redact.Error(err))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session = d.newSession(driver, opened)
	return nil
}
