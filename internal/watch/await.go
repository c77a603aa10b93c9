package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"
)

// ProgressEvery is how often a start says what it is still waiting for.
const ProgressEvery = 3 * time.Second

// startClock begins a critical dependency's timeout, now that it is its turn.
func (d *Dependency) startClock(watching context.Context) *time.Timer {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.startBy = time.Now().Add(d.Timeout)
	return time.AfterFunc(d.Timeout, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !isClosed(d.firstUp) && watching.Err() == nil {
			d.failStart()
		}
	})
}

// failStart is called with d.mu held. Only Replace undoes it.
func (d *Dependency) failStart() {
	d.stopWatcher() // A late success must not undo the failure.
	d.failedStart.Store(true)
	signal(d.registry.startFailed)
}

// available reports whether the dependency holds no start up at this moment.
func (d *Dependency) available() bool {
	state := d.State()
	return state == Up || state == Off
}

// Await blocks until the given critical dependencies are all Up at one moment. It
// fails as soon as any critical one has failed its start, or ctx ends.
func (r *Registry) Await(ctx context.Context, critical []*Dependency) error {
	if len(critical) == 0 {
		return nil
	}
	return r.await(ctx, critical, r.All())
}

// await is Await, but minds the failed starts of the dependencies in minded alone.
func (r *Registry) await(ctx context.Context, critical, minded []*Dependency) error {
	progress := time.NewTicker(ProgressEvery)
	defer progress.Stop()
	anyFailed := func() bool {
		return slices.ContainsFunc(minded, func(d *Dependency) bool { return d.failedStart.Load() })
	}
	for i, failed := 0, anyFailed(); i < len(critical); {
		switch {
		case isClosed(critical[i].firstUp):
			i++
			continue
		case failed:
			return r.startError(errors.New("another failed the start"), true)
		}
		select {
		case <-critical[i].firstUp:
		case <-progress.C:
			logWaiting(critical[i:])
		case <-r.startFailed:
			failed = anyFailed()
		case <-ctx.Done():
			return r.startError(context.Cause(ctx), false)
		}
	}
	return awaitRelapsed(ctx, critical, progress.C)
}

// awaitRelapsed waits for those that have been Up and are not any more. Each gets
// its timeout once again.
func awaitRelapsed(ctx context.Context, critical []*Dependency, progress <-chan time.Time) error {
	for began := time.Now(); ; {
		i := slices.IndexFunc(critical, func(d *Dependency) bool { return !d.available() })
		if i < 0 {
			return nil
		}
		d := critical[i]
		v := d.view.Load()
		if v.State == Up || v.State == Off {
			continue
		}
		cause := v.Err
		if cause == nil {
			cause = errors.New("it has not answered")
		}
		select {
		case <-v.changed:
		case <-progress:
			logWaiting(critical)
		case <-time.After(d.Timeout - time.Since(began)):
			return fmt.Errorf("%v went down during the start, and was not up again within %v: %w", d.Spec, d.Timeout, cause)
		case <-ctx.Done():
			return fmt.Errorf("%v went down during the start, and was not up again when %w: %w", d.Spec, context.Cause(ctx), cause)
		}
	}
}

func logWaiting(critical []*Dependency) {
	for _, d := range critical {
		if !d.available() {
			d.log(slog.LevelInfo, "start is waiting for a dependency", d.view.Load().Err, append(d.attrs(), slog.Duration("timeout", d.Timeout))...)
		}
	}
}

// startError names each critical dependency that is not up, those at fault first.
// The others were cut short by when, which is the error if there are none. If one
// has failed, those that have not finished an attempt are left out.
func (r *Registry) startError(when error, oneFailed bool) error {
	var atFault, others []error
	for _, d := range r.All() {
		d.mu.Lock()
		startBy, attempts := d.startBy, d.attempts
		d.mu.Unlock()
		if !d.Critical || isClosed(d.firstUp) || startBy.IsZero() {
			continue
		}
		v := d.view.Load()
		last := fmt.Errorf("after %d attempts: %w", attempts, v.Err)
		switch attempts {
		case 0:
			last = errors.New("and its first attempt had no answer")
		case 1:
			last = fmt.Errorf("after 1 attempt: %w", v.Err)
		}
		switch {
		case v.Misconfigured:
			atFault = append(atFault, fmt.Errorf("%v is misconfigured: %w", d.Spec, v.Err))
		case !time.Now().Before(startBy):
			atFault = append(atFault, fmt.Errorf("%v was not up within %v, %w", d.Spec, d.Timeout, last))
		case attempts > 0 || !oneFailed:
			others = append(others, fmt.Errorf("%v was not up when %w, %w", d.Spec, when, last))
		}
	}
	if len(atFault)+len(others) == 0 {
		return when
	}
	return errors.Join(slices.Concat(atFault, others)...)
}
