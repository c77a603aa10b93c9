package admission

import "strconv"

// State is the state of a circuit.
type State int

// The states of a circuit. It begins Closed.
const (
	Closed   State = iota // Calls go through.
	HalfOpen              // One trial call goes through at a time.
	Open                  // Calls are refused.
)

// String returns "closed", "half-open" or "open".
func (s State) String() string {
	switch s {
	case Closed:
		return "closed"
	case HalfOpen:
		return "half-open"
	case Open:
		return "open"
	}
	return "State(" + strconv.Itoa(int(s)) + ")"
}
