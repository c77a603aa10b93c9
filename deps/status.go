package deps

import (
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/watch"
)

// State is where a dependency stands. The package overview has the diagram.
type State int

// The states of a dependency.
const (
	// Connecting is the state until the first attempt has ended.
	Connecting = State(watch.Connecting)
	// Up means that it was seen to work. A handle lets calls through.
	Up = State(watch.Up)
	// Down means that checks fail and no call succeeds. Attempts go on, with backoff.
	Down = State(watch.Down)
	// Off means switched off, or not in use in this configuration.
	Off = State(watch.Off)
	// Stopped is final: the application has closed the dependency.
	Stopped = State(watch.Stopped)
)

// String returns the state's name in lower case.
func (s State) String() string { return watch.State(s).String() }

// Status is a copy of what is known of a dependency at one moment. Fields may be
// added.
type Status struct {
	// Name is the name in the declaration.
	Name string
	// Declared is the declaration's file:line.
	Declared string
	// Severity is the label by which alerts are routed; see [Severity].
	Severity string
	// Impact is the sentence given to [Impact], and empty without one.
	Impact string
	// Critical is false for an optional dependency.
	Critical bool
	// Misconfigured says that Err is marked by [Misconfigured].
	Misconfigured bool
	// State follows the checks, unless the service's own calls succeed.
	State State
	// Breaker follows the service's own calls, so it may be open while State
	// is Up. It is Closed where there is no breaker.
	Breaker breaker.State
	// Err is why the dependency is Down, what it is waiting for, or why it
	// did not close cleanly. Credentials in its text are masked.
	Err error
	// Warning is why a dependency that is Up is in trouble, and nil otherwise: its
	// checks or its calls fail, a check has warned, or a consumer keeps failing.
	// Credentials in its text are masked.
	Warning error
	// Since is when State was entered.
	Since time.Time
	// LastUp is when it was last seen to work, and zero if it never connected.
	LastUp time.Time
	// LastCheck is when the last attempt ended, and zero before the first.
	LastCheck time.Time
}

func statusOf(s watch.Status) Status {
	return Status{
		Name: s.Spec.Name, Declared: s.Spec.Declared, Severity: s.Spec.Severity, Impact: s.Spec.Impact,
		Critical: s.Spec.Critical, Misconfigured: s.Misconfigured,
		State: State(s.State), Breaker: s.Breaker, Err: s.Err, Warning: s.Warning,
		Since: s.Since, LastUp: s.LastUp, LastCheck: s.LastCheck,
	}
}
