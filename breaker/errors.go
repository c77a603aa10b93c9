package breaker

import "github.com/readyfx/readyfx/internal/admission"

// The reasons for refusing a call, to be matched with [errors.Is]. The error
// that a caller gets also names the breaker, and says when to try again through
// a method that [errors.As] can reach:
//
//	RetryAfter() time.Duration // always positive
var (
	// ErrOpen means that the circuit is open, or half-open with a trial call under way.
	ErrOpen = admission.ErrOpen
	// ErrFull means that the call could not finish in time behind those that are
	// running, or that MaxConcurrent are.
	ErrFull = admission.ErrFull
)
