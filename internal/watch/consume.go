package watch

import (
	"context"
	"time"
)

// Consume runs fn whenever the dependency is Up, until ctx ends or the drain
// begins.
func (d *Dependency) Consume(ctx context.Context, fn func(context.Context, *Session) error) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(d.registry.checks, stop)()

	pace := newPace(d.Spec)
	failing := false
	for running.Err() == nil && d.registry.checks.Err() == nil {
		v := d.view.Load()
		if v.State != Up || !v.session.enter() {
			select {
			case <-v.changed:
			case <-running.Done():
			}
			continue
		}
		began := time.Now()
		err := v.consume(running, fn)
		if time.Since(began) > d.MaxBackoff {
			pace, failing = newPace(d.Spec), false
		}
		if err != nil && !failing && running.Err() == nil && !isClosed(v.changed) {
			failing = true
			d.Warn("a consumer failed, and is started again with backoff", err)
		}
		select {
		case <-time.After(pace.retry()):
		case <-running.Done():
		}
	}
	return ctx.Err()
}

// consume runs fn on an entered session, and cancels it when the state changes.
func (v *view) consume(ctx context.Context, fn func(context.Context, *Session) error) error {
	defer v.session.Leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-v.changed:
			cancel()
		case <-ctx.Done():
		}
	}()
	return fn(ctx, v.session)
}
