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

// driver stands between one dependency and its real driver.
type driver struct {
	*rig
	spec    *watch.Spec
	real    *watch.Connector
	reached atomic.Bool // its server has answered a check or a fetch
}

func (r *rig) Drive(spec *watch.Spec, c *watch.Connector) *watch.Connector {
	d := &driver{rig: r, spec: spec, real: c}
	rigged := *c
	if spec.Refreshed {
		rigged.Fetch = d.fetch
	} else {
		rigged.Open = d.open
	}
	return &rigged
}

// strike is an attempt under a fault at boot.
func (d *driver) strike() error {
	d.locked(func() { d.struck[d.spec.Name] = true })
	switch d.fault {
	case Hanging:
		<-d.over
	case Panicking:
		panic("the drill made this driver panic")
	}
	return errRefused
}

func (d *driver) open(ctx context.Context) (watch.Client, error) {
	// The graph may hold the client of a critical New or an Eager Dial, so a
	// hollow one will not do. The first takes no I/O, and so no fault.
	builtInGraph := d.spec.Critical && !d.real.Dials
	switch {
	case d.missesAtBoot(d.spec.Name) && !builtInGraph:
		return nil, d.strike()
	case builtInGraph, d.spec.Eager && d.spec.Handle != nil:
		return d.openForGraph(ctx)
	case d.real.Dials && d.isServerless():
		return watch.Hollow{}, nil
	}
	var client watch.Client
	opened := d.try(ctx, func(ctx context.Context) (err error) {
		client, err = d.openReal(ctx)
		return err
	}, func() { _ = client.Close(context.Background()) }) // the ledger has the result
	if !opened {
		return watch.Hollow{}, nil
	}
	return client, nil
}

// openForGraph lets the watcher retry, since there is no way around a failure.
func (d *driver) openForGraph(ctx context.Context) (watch.Client, error) {
	d.trying.Add(1)
	defer d.trying.Add(-1)
	client, err := d.openReal(ctx)
	if err != nil || d.real.Dials {
		d.setServerless(err)
	}
	return client, err
}

// openReal keeps the ledger of open clients.
func (d *driver) openReal(ctx context.Context) (watch.Client, error) {
	client, err := d.real.Open(ctx)
	if err != nil {
		return nil, err
	}
	d.locked(func() { d.unclosed[d.spec.Name]++ })
	watch.Intercept(client, d.check, d.close)
	return client, nil
}

func (d *driver) check(ctx context.Context, check func(context.Context) error) error {
	if d.missesAtBoot(d.spec.Name) {
		return d.strike()
	}
	if !d.isServerless() && d.try(ctx, check, func() {}) {
		d.reached.Store(true)
	}
	return nil
}

func (d *driver) close(ctx context.Context, closeClient func(context.Context) error) error {
	err := bounded.Call(context.WithoutCancel(ctx), 0, func(context.Context) error { return closeClient(ctx) }, nil)
	if _, panicked := errs.As[*bounded.PanicError](err); !panicked && !d.reached.Load() {
		err = nil // a client cannot flush to a server that is not there
	}
	d.locked(func() {
		d.unclosed[d.spec.Name]--
		if err != nil {
			d.closeErrs[d.spec.Name] = redact.Error(err)
		}
	})
	return err
}

func (d *driver) fetch(ctx context.Context) (func(), error) {
	if d.missesAtBoot(d.spec.Name) {
		return nil, d.strike()
	}
	var keep func()
	fetch := func(ctx context.Context) (err error) {
		keep, err = d.real.Fetch(ctx)
		return err
	}
	if d.isServerless() || !d.try(ctx, fetch, func() {}) {
		return func() {}, nil
	}
	d.reached.Store(true)
	return keep, nil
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
		d.setServerless(err)
	}
	return err == nil
}

func (d *driver) isServerless() (is bool) {
	d.locked(func() { is = d.serverless[d.spec.Name] != nil })
	return is
}

func (d *driver) setServerless(cause error) {
	d.locked(func() { d.serverless[d.spec.Name] = redact.Error(cause) })
}
