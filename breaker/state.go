package breaker

import "github.com/readyfx/readyfx/internal/admission"

// State is the state of a circuit.
type State int

// The states of a circuit. It begins Closed.
const (
	Closed   = State(admission.Closed)   // Calls go through.
	HalfOpen = State(admission.HalfOpen) // One trial call goes through at a time.
	Open     = State(admission.Open)     // Calls are refused.
)

// String returns "closed", "half-open" or "open".
func (s State) String() string { return admission.State(s).String() }
