package breaker

import (
	"cmp"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// Config sets the limits of a [Breaker]. In each duration and limit, zero means
// the default and a negative value means none. Fields may be added, so name them
// in a literal.
type Config struct {
	// Timeout bounds each call of [Breaker.Do], through its context.
	// The default is 2s.
	Timeout time.Duration

	// MaxConcurrent is a hard cap on the calls that run at once, streams included.
	// Further calls do not queue: they get [ErrFull]. By default there is no cap, and
	// only a call that could not finish in time is refused, as the package doc says.
	// If it is negative, no call is refused for the load.
	MaxConcurrent int

	// Failures is how many failures in a row open the circuit, however far
	// apart they are, if no call that began after the first of them has succeeded.
	// The default is 5.
	Failures int

	// FailureRatio opens the circuit when a failure leaves this share or more
	// of the calls that ended in the last 10s failed, provided that at least 20
	// were counted. A share above 1 is never reached. The default is 0.5.
	FailureRatio float64

	// OpenFor is how long an open circuit waits before a trial call, and how
	// long a trial call keeps out the next. The default is 5s. If it is
	// negative the circuit never opens, as when Failures and FailureRatio both
	// are.
	OpenFor time.Duration

	// Benign reports whether an error came from a healthy server, such as "no
	// rows" or "not found". Such a call counts as a success, and its caller
	// still gets the error. By default no error is benign.
	//
	// Benign is never given nil, runs under no lock, and must be safe for
	// concurrent use. If it panics, the call is a failure and the panic goes on.
	Benign func(error) bool

	// OnChange, if set, is told of changes of state, in order and one at a
	// time. It runs under no lock and may call the breaker, whose state may
	// have moved on by then.
	//
	// It runs on the goroutine of one of the breaker's callers, which it delays
	// and which gets its panic. Other callers do not wait for it. If it falls
	// 64 changes behind, round trips to the same state are left out.
	OnChange func(from, to State)
}

func (c Config) withDefaults() admission.Config {
	filled := admission.Config{
		Timeout:       cmp.Or(c.Timeout, 2*time.Second),
		MaxConcurrent: c.MaxConcurrent,
		Failures:      cmp.Or(c.Failures, 5),
		FailureRatio:  cmp.Or(c.FailureRatio, 0.5),
		OpenFor:       cmp.Or(c.OpenFor, 5*time.Second),
		Benign:        c.Benign,
	}
	if c.OnChange != nil {
		filled.OnChange = func(from, to admission.State) { c.OnChange(State(from), State(to)) }
	}
	return filled
}
