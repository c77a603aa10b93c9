package deps

import (
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

// ErrUnavailable matches, by errors.Is, a call that was refused because the
// dependency is not Up, or its circuit is open, or its breaker is full. The
// error itself is an [*UnavailableError].
var ErrUnavailable = errors.New("dependency is unavailable")

// UnavailableError is a refused call. Calls may share one, so do not change it.
// If the breaker refused, it also matches breaker.ErrOpen or breaker.ErrFull.
type UnavailableError struct {
	// Name is the dependency's name.
	Name string
	// RetryAfter is when another call may be worth making.
	RetryAfter time.Duration

	reason  string
	breaker error
}

// Error names the dependency and the reason. The cause, which may name hosts,
// is in the dependency's [Status].
func (e *UnavailableError) Error() string {
	text := fmt.Sprintf("dependency %q is unavailable", e.Name)
	switch {
	case e.breaker != nil:
		return text + ": " + e.breaker.Error()
	case e.reason != "":
		return text + ": it is " + e.reason
	}
	return text
}

// Is matches [ErrUnavailable].
func (e *UnavailableError) Is(target error) bool {
	return target == ErrUnavailable || target == admission.ErrRefused
}

// Unwrap returns the breaker's error, if it was the breaker that refused.
func (e *UnavailableError) Unwrap() error { return e.breaker }

// refusalsOf returns the declaration's watch.Spec.Unavailable. It leaves alone the
// error of a context that had already ended.
func refusalsOf(spec *watch.Spec) func(watch.State, error) error {
	var byState [watch.States]UnavailableError // They are made ahead, so that refusing allocates nothing.
	for state := range byState {
		byState[state] = UnavailableError{Name: spec.Name, RetryAfter: spec.MaxBackoff, reason: watch.State(state).String()}
	}
	return func(state watch.State, gateErr error) error {
		if gateErr == nil {
			return &byState[state]
		}
		if refusal, ok := errs.As[breakerRefusal](gateErr); ok {
			return &UnavailableError{Name: spec.Name, RetryAfter: refusal.RetryAfter(), breaker: gateErr}
		}
		return gateErr
	}
}

type breakerRefusal interface {
	error
	RetryAfter() time.Duration
}
