// Package status holds a service's health as plain data. The status page and
// the metrics are views of it.
//
// The JSON names are those of the admin port's /status, and are a promise to users.
package status

import "time"

// Phase is the stage of a service's life. A service never returns to an earlier one.
type Phase string

// These are the phases, in order.
const (
	Starting Phase = "starting"
	Serving  Phase = "serving"
	Draining Phase = "draining"
)

// Seconds is a duration as JSON and metrics give it.
type Seconds float64

// In converts a duration to Seconds.
func In(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Duration converts s to a time.Duration.
func (s Seconds) Duration() time.Duration { return time.Duration(s * Seconds(time.Second)) }

// Snapshot is a service at one moment. A zero time means "not yet". Credentials
// in its texts are masked, but the texts are otherwise users' own.
type Snapshot struct {
	Taken time.Time `json:"time"`
	// Service and Replica come from admin.Module.
	Service  string   `json:"service"`
	Replica  string   `json:"replica"`
	Revision string   `json:"revision"`
	Phase    Phase    `json:"phase"`
	Ready    bool     `json:"ready"`
	Live     bool     `json:"live"`
	NotReady []string `json:"not_ready_because"`
	NotLive  []string `json:"not_live_because"`

	Started    time.Time `json:"started,omitzero"`
	FirstReady time.Time `json:"first_ready,omitzero"`

	InFlight int64 `json:"requests_in_flight"`
	Shed     int64 `json:"requests_shed"`

	// Dependencies are sorted by name.
	Dependencies []Dependency `json:"dependencies"`
	Heartbeats   []Heartbeat  `json:"heartbeats"`
	// Flags is nil without flags.Module.
	Flags *Flags `json:"flags,omitempty"`
	// Start has the steps of the start, in the order in which they began.
	Start []Step `json:"start"`
	// Changes has the most recent changes, oldest first.
	Changes []Change `json:"changes"`
}

// Heartbeat is one loop that liveness watches.
type Heartbeat struct {
	Name     string    `json:"name"`
	Within   Seconds   `json:"within_seconds"`
	LastBeat time.Time `json:"last_beat,omitzero"`
	Stalled  bool      `json:"stalled"`
}

// StepKind is what a step of the start is.
type StepKind string

// These are the kinds of step. Readiness waits for all but Optional.
const (
	Critical StepKind = "critical"
	Optional StepKind = "optional"
	Hook     StepKind = "hook"
	Hold     StepKind = "hold"
	// Constructor and Invoke are functions that fx.New calls, and Setup is the time around them.
	Constructor StepKind = "constructor"
	Invoke      StepKind = "invoke"
	Setup       StepKind = "setup"
)

// Step is a dependency's first connection, an OnStart hook, a slow part of fx.New,
// or a hold that was placed before the service was first ready.
type Step struct {
	Kind  StepKind  `json:"kind"`
	Name  string    `json:"name"`
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended,omitzero"`
	Error string    `json:"error,omitempty"`
	// HeldReadiness marks the steps that readiness is waiting for or, once there
	// are none, the one that it waited for longest.
	HeldReadiness bool `json:"held_readiness"`
}

// Change is a change of state.
type Change struct {
	At    time.Time  `json:"time"`
	Kind  ChangeKind `json:"kind"`
	Name  string     `json:"name,omitempty"` // It is empty for the service itself.
	To    string     `json:"to"`
	Cause string     `json:"cause,omitempty"`
}

// ChangeKind is what has changed.
type ChangeKind string

// These are the kinds of change.
const (
	OfService    ChangeKind = "service"
	OfDependency ChangeKind = "dependency"
	OfCircuit    ChangeKind = "breaker" // The JSON field and the metric use this word too.
	OfWarning    ChangeKind = "warning"
	OfHeartbeat  ChangeKind = "heartbeat"
	OfHold       ChangeKind = "hold"
)
