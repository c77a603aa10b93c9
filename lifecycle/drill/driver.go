package drill

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/watch"
)

// A real attempt gets its declared timeout, within these bounds: the lower is for
// a busy machine, and the upper fits eagerTimeout.
const (
	shortestAttempt = time.Second
	longestAttempt  = 3 * time.Second
)

var errRefused = errors.New("connection refused by the drill")

// noClient is opened for a dependency that counts as Up without a server. Its
// handle refuses calls.
var noClient *watch.Client

// driver stands between one dependency and its real driver.
type driver struct {
	*injector
	spec *watch.Spec
	real *watch.Driver
	// reached is set once the server has answered a check or a fetch.
	reached atomic.Bool
	// newFailed is set once New has failed, which is then not tried again.
	newFailed atomic.Bool
}

// Wrap puts the scenario's fault, and the stand-in for a missing server, around a driver.
func (in *injector) Wrap(spec *watch.Spec, declared *watch.Driver) (*watch.Driver, error) {
	if declared.Off {
		return declared, nil
	}
	d := &driver{injector: in, spec: spec, real: declared}
	wrapped := *declared.Unwatched()
	wrapped.Open, wrapped.Check, wrapped.Close, wrapped.Fetch = d.open, d.check, d.close, d.fetch
	return &wrapped, nil
}

// injectFault takes the place of an attempt under a fault at boot.
func (d *driver) injectFault() error {
	d.locked(func() { d.injected[d.spec.Name] = true })
	switch d.fault {
	case Hanging:
		<-d.over
	case Panicking:
		panic("the drill made this driver panic")
	}
	return errRefused
}

func (d *driver) open(ctx context.Context) (*watch.Client, error) {
	// The graph may hold the client of a critical or guarded New, or of an Eager
	// Dial, so noClient will not do. A New takes no I/O, and so no fault.
	builtInGraph := (d.spec.Critical || d.spec.Guarded) && !d.real.Dials
	switch {
	case d.missesAtBoot(d.spec.Name) && !builtInGraph:
		return nil, d.injectFault()
	case builtInGraph, d.spec.Eager && d.spec.Handle != nil:
		return d.openForGraph(ctx)
	case d.real.Dials && d.hasNoServer(), d.newFailed.Load():
		return noClient, nil
	}
	var client *watch.Client
	opened := d.try(ctx, func(ctx context.Context) (err error) {
		client, err = d.openReal(ctx)
		return err
	}, func() { _ = d.close(context.Background(), client) }) // close records its own error.
	if !opened {
		d.newFailed.Store(!d.real.Dials && ctx.Err() == nil)
		return noClient, nil
	}
	return client, nil
}

// openForGraph lets the watcher retry, since there is no way around a failure.
func (d *driver) openForGraph(ctx context.Context) (*watch.Client, error) {
	d.trying.Add(1)
	defer d.trying.Add(-1)
	client, err := d.openReal(ctx)
	if err != nil || d.real.Dials {
		d.setNoServer(err)
	}
	return client, err
}

// openReal counts the client as open until close is called for it.
func (d *driver) openReal(ctx context.Context) (*watch.Client, error) {
	client, err := d.real.Open(ctx)
	if err == nil {
		d.locked(func() { d.unclosed[d.spec.Name]++ })
	}
	return client, err
}

func (d *driver) check(ctx context.Context, client *watch.Client) error {
	if d.missesAtBoot(d.spec.Name) {
		return d.injectFault()
	}
	check := func(ctx context.Context) error { return d.real.Check(ctx, client) }
	if !d.hasNoServer() && d.try(ctx, check, func() {}) {
		d.reached.Store(true)
	}
	return nil
}

func (d *driver) close(ctx context.Context, client *watch.Client) error {
	err := bounded.Call(context.WithoutCancel(ctx), 0, func(context.Context) error { return d.real.Close(ctx, client) }, nil)
	if _, panicked := errs.As[*bounded.PanicError](err); !panicked && !d.reached.Load() {
		err = nil // A client cannot flush to a server that is not there.
	}
	d.locked(func() {
		d.unclosed[d.spec.Name]--
		if err != nil {
			d.closeErrs[d.spec.Name] = redact.Error(err)
		}
	})
	return err
}

// fetch keeps the current value if there is no server.
func (d *driver) fetch(ctx context.Context) (any, error) {
	if d.missesAtBoot(d.spec.Name) {
		return nil, d.injectFault()
	}
	var fetched any
	fetch := func(ctx context.Context) (err error) {
		fetched, err = d.real.Fetch(ctx)
		return err
	}
	if d.hasNoServer() || !d.try(ctx, fetch, func() {}) {
		return nil, nil
	}
	d.reached.Store(true)
	return fetched, nil
}

// try makes one real call, and notes a failure as a missing server. It calls
// undo for a success that comes too late.
func (d *driver) try(ctx context.Context, call func(context.Context) error, undo func()) (ok bool) {
	if !d.reached.Load() {
		d.trying.Add(1)
		defer d.trying.Add(-1)
	}
	timeout := min(max(d.spec.AttemptTimeout-headroom, shortestAttempt), longestAttempt)
	attempt, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := bounded.Call(attempt, 0, call, func(err error) {
		if err == nil {
			undo()
		}
	})
	if errors.Is(err, bounded.ErrAbandoned) {
		err = fmt.Errorf("no answer within %v", timeout)
	}
	if err != nil && ctx.Err() == nil && !d.reached.Load() {
		d.setNoServer(err)
	}
	return err == nil
}

func (d *driver) hasNoServer() (is bool) {
	d.locked(func() { is = d.noServer[d.spec.Name] != nil })
	return is
}

func (d *driver) setNoServer(cause error) {
	d.locked(func() { d.noServer[d.spec.Name] = redact.Error(cause) })
}
