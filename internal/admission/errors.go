package admission

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrRefused is matched by each refusal of a gate or a handle.
	ErrRefused = errors.New("call was refused")
	// ErrOpen is breaker.ErrOpen.
	ErrOpen error = reason("circuit is open")
	// ErrFull is breaker.ErrFull.
	ErrFull error = reason("too many concurrent calls")

	errPanicked = errors.New("the call panicked")
)

type reason string

func (r reason) Error() string      { return string(r) }
func (reason) Is(target error) bool { return target == ErrRefused }

// busyRetry is the advice when the wait depends on calls that are still running.
const busyRetry = time.Second

// refusedError builds its text on demand, since an outage refuses calls in bulk.
type refusedError struct {
	name       string
	reason     error
	retryAfter time.Duration
}

func (e *refusedError) Error() string {
	roundedUp := e.retryAfter.Truncate(time.Millisecond)
	if roundedUp < e.retryAfter {
		roundedUp = max(roundedUp+time.Millisecond, roundedUp) // max guards against overflow.
	}
	return fmt.Sprintf("breaker %q: %v; retry in %v", e.name, e.reason, roundedUp)
}

func (e *refusedError) Unwrap() error { return e.reason }

// RetryAfter is how long after the refusal another call is worth making.
func (e *refusedError) RetryAfter() time.Duration { return e.retryAfter }
