package driverkit

import (
	"context"
	"time"
)

// Hedge calls ask once a third of ctx's time has passed, as a second opinion for a check that has
// had no answer. The returned function must be called once: it ends ask, and returns its error, or
// notAsked if it had not begun.
func Hedge(ctx context.Context, notAsked error, ask func(context.Context) error) (finish func() error) {
	ctx, cancel := context.WithCancel(ctx)
	result := make(chan error, 1)
	timer := time.AfterFunc(Remaining(ctx)/3, func() { result <- ask(ctx) })
	return func() error {
		defer cancel()
		if timer.Stop() {
			return notAsked
		}
		// At the deadline it ends by itself, with a timeout that cancelling would hide.
		if deadline, ok := ctx.Deadline(); !ok || time.Now().Before(deadline) {
			cancel()
		}
		return <-result
	}
}
