package watch

import (
	"context"
	"time"
)

// firstContact is how long calls wait for a dependency's first attempt, from when
// that began. A healthy optional dependency is still connecting when the service
// turns ready, and must not refuse the first requests of every new replica.
const firstContact = time.Second

// awaitFirstAttempt returns the view once the first attempt has ended, or has had
// its time, or ctx has ended. It returns at once if that attempt is not under way.
func (d *Dependency) awaitFirstAttempt(ctx context.Context, v *view) *view {
	began := v.firstTried
	if began.IsZero() && d.turnHasCome() {
		began = time.Now() // The watcher is about to begin.
	}
	left := firstContact - time.Since(began)
	if began.IsZero() || left <= 0 || !v.LastCheck.IsZero() {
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

// turnHasCome reports whether nothing keeps the watcher from its first attempt.
func (d *Dependency) turnHasCome() bool {
	d.mu.Lock()
	launched := d.launched
	d.mu.Unlock()
	for _, before := range d.Before() {
		if !before.available() {
			return false
		}
	}
	return launched && isClosed(d.released) && d.registry.checks.Err() == nil
}
