package admission

import (
	"context"
	"errors"
	"time"
)

const (
	// minRunTime is how long a call must have run before reaching its caller's
	// deadline counts as the dependency's failure.
	minRunTime = 100 * time.Millisecond
	// longWait is how long a caller must have waited before hanging up says anything.
	longWait = 250 * time.Millisecond
)

// Outcome is what a call says about its dependency.
type Outcome int

// The outcomes. The circuit does not count the first four.
const (
	// Discounted is for a call that failed through its caller's own fault.
	Discounted Outcome = iota
	// Cancelled is for a call that its caller cancelled.
	Cancelled
	// Rushed is for a call whose caller's deadline left it no fair chance.
	Rushed
	// Refused is for a call that returned a refusal by some breaker or handle.
	Refused
	// GivenUp is for a call that its caller cancelled after a long wait.
	GivenUp
	// Succeeded includes benign errors.
	Succeeded
	// Failed is the dependency's fault.
	Failed
)

// Judge applies the rules in the doc of package breaker to a call that began at
// began, and has just returned err under ctx. Timeout is the breaker's, or zero.
// A lasting call is a stream or a blocking command, and benign may be nil.
func Judge(ctx context.Context, began time.Time, timeout time.Duration, lasting bool, benign func(error) bool, err error) Outcome {
	ranFor := func(least time.Duration) bool {
		if timeout > 0 {
			least = min(least, timeout)
		}
		return time.Since(began) >= least
	}
	over := ctx.Err()
	switch {
	case err == nil && over != context.Canceled:
		return Succeeded
	case errors.Is(err, ErrRefused):
		return Refused
	case over == context.Canceled && err != nil && !lasting && ranFor(longWait):
		return GivenUp
	case over == context.Canceled:
		return Cancelled
	}
	if isPastDeadline(ctx) {
		if !ranFor(minRunTime) {
			return Rushed
		}
		return Failed
	}
	switch {
	case benign == nil || !benign(err):
		return Failed
	case errors.Is(err, context.Canceled):
		return Cancelled // The call has cancelled a context of its own, and the server said nothing.
	}
	return Succeeded
}

// isPastDeadline reads the clock, since a socket deadline copied from ctx can fire
// before ctx's own timer does.
func isPastDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && (ctx.Err() == context.DeadlineExceeded || time.Until(deadline) <= 0)
}
