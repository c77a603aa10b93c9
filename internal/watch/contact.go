package watch

import (
	"context"
	"time"
)

// FirstContact is how long calls wait for a dependency's first attempt, from when
// that began. A healthy optional dependency is still connecting when the service
// turns ready, and must not refuse the first requests of every new replica.
const FirstContact = time.Second

// LaunchBeforeStart begins the first attempt of an optional dependency that
// constructors use. One that comes After another has to wait for the start.
func (d *Dependency) LaunchBeforeStart() {
	if len(d.After) == 0 && d.registry.Refusal() == nil {
		d.launch()
	}
}

// AwaitFirstContact is for a call that does not go through Begin.
func (d *Dependency) AwaitFirstContact(ctx context.Context) {
	if v := d.view.Load(); v.State == Connecting {
		d.awaitFirstAttempt(ctx, v)
	}
}

// awaitFirstAttempt returns the view once the first attempt has ended, or has had
// its time, or ctx has ended. It returns at once unless that attempt is under way,
// or only waits for the first attempts of those that the dependency comes After.
func (d *Dependency) awaitFirstAttempt(ctx context.Context, v *view) *view {
	began := v.firstAttempt
	if began.IsZero() {
		if !d.awaitsTurn() {
			return v
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, FirstContact) // A whole chain costs a call no more than one link.
		defer cancel()
		for _, before := range d.Before() {
			if b := before.view.Load(); b.State == Connecting {
				before.awaitFirstAttempt(ctx, b)
			}
			if !before.available() {
				return d.view.Load()
			}
		}
		began = time.Now() // The watcher is about to begin.
	}
	left := FirstContact - time.Since(began)
	if left <= 0 || !v.LastCheck.IsZero() {
		return v
	}
	timer := time.NewTimer(left)
	defer timer.Stop()
	select {
	case <-v.changed:
	case <-timer.C:
	case <-ctx.Done():
	}
	return d.view.Load()
}

// awaitReplacement gives the dial that replaces a lost client as long as a first attempt gets.
func (d *Dependency) awaitReplacement(ctx context.Context, v *view) *view {
	if lostAt := d.lostAt.Load(); lostAt != nil {
		select {
		case <-v.changed:
		case <-time.After(FirstContact - time.Since(*lostAt)):
		case <-ctx.Done():
		}
	}
	return d.view.Load()
}

// awaitsTurn reports whether only those that the dependency comes After can keep its
// watcher from the first attempt.
func (d *Dependency) awaitsTurn() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.launched && isClosed(d.released) && d.registry.serving.Err() == nil
}
