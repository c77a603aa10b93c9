// Package status holds a service's health as plain data. The status page and
// the metrics are views of it.
//
// The JSON names are those of the admin port's /status, and are a promise to users.
package status

import "time"

// Phase is where a service stands. It only moves down this list.
type Phase string

// The phases.
const (
	Starting Phase = "starting"
	Serving  Phase = "serving"
	Draining Phase = "draining"
)

// Seconds is a duration as JSON and metrics give it.
type Seconds float64

// In converts a duration.
func In(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Duration converts back.
func (s Seconds) Duration() time.Duration { return time.Duration(s * Seconds(time.Second)) }

// Snapshot is a service at one moment. A zero time means "not yet". Credentials
// in its texts are masked, but the texts are otherwise users' own.
type Snapshot struct {
	Taken    time.Time `json:"time"`
	Revision string    `json:"revision"`
	Phase    Phase     `json:"phase"`
	Ready    bool      `json:"ready"`
	Live     bool      `json:"live"`
	NotReady []string  `json:"not_ready_because"`
	NotLive  []string  `json:"not_live_because"`

	Started    time.Time `json:"started,omitzero"`
	FirstReady time.Time `json:"first_ready,omitzero"`

	InFlight int64 `json:"requests_in_flight"`
	Shed     int64 `json:"requests_shed"`

	Dependencies []Dependency `json:"dependencies"` // by name
	Heartbeats   []Heartbeat  `json:"heartbeats"`
	Flags        *Flags       `json:"flags,omitempty"` // nil without flags.Module
	Start        []Step       `json:"start"`           // in the order that they began
	Changes      []Change     `json:"changes"`         // the latest, oldest first
}

// Dependency is one declaration.
type Dependency struct {
	Name          string `json:"name"`
	Declared      string `json:"declared"`
	Class         string `json:"class"` // critical or optional
	Severity      string `json:"severity"`
	State         string `json:"state"`   // a deps.State
	Breaker       string `json:"breaker"` // a breaker.State
	Misconfigured bool   `json:"misconfigured"`
	Error         string `json:"error,omitempty"`

	Since     time.Time `json:"since"`
	LastUp    time.Time `json:"last_success,omitzero"`
	LastCheck time.Time `json:"last_check,omitzero"`
	CheckTook Seconds   `json:"check_duration_seconds"`
	// CheckWithin is the longest that a working checker leaves between two results.
	CheckWithin Seconds `json:"check_within_seconds"`

	Calls Calls `json:"calls"`
}

// Calls counts the calls through a handle, by outcome.
type Calls struct {
	Success   uint64 `json:"success"` // benign errors too
	Failure   uint64 `json:"failure"`
	Cancelled uint64 `json:"cancelled"` // by the caller
	Refused   uint64 `json:"refused"`   // not Up, circuit open, or full
}

// Heartbeat is one loop that liveness watches.
type Heartbeat struct {
	Name     string    `json:"name"`
	Within   Seconds   `json:"within_seconds"`
	LastBeat time.Time `json:"last_beat,omitzero"`
	Stalled  bool      `json:"stalled"`
}

// Flags is what the pinning provider has served.
type Flags struct {
	Answers map[string]uint64 `json:"answers"` // by source, each of them from the start
	Pins    []Pin             `json:"pins"`    // by key
}

// Pin is one pinned flag. Its values are JSON, cut short if they are long.
type Pin struct {
	Key    string `json:"key"`
	Value  string `json:"pin"`
	Static bool   `json:"static"`
	Reason string `json:"reason,omitempty"`
	Source string `json:"source,omitempty"` // of the latest answer, if there has been one
	Drifts bool   `json:"drift"`            // the latest live answer that held for everybody differs
	Live   string `json:"live,omitempty"`   // that answer, unless it is a string or an object
}

// StepKind is what a step of the start is.
type StepKind string

// The kinds. Readiness waits for all but Optional.
const (
	Critical StepKind = "critical"
	Optional StepKind = "optional"
	Hook     StepKind = "hook"
	Hold     StepKind = "hold"
)

// Step is a dependency's first connection, an OnStart hook, or a hold that was
// placed before the service was first ready.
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
	Name  string     `json:"name,omitempty"` // empty for the service
	To    string     `json:"to"`
	Cause string     `json:"cause,omitempty"`
}

// ChangeKind is what has changed.
type ChangeKind string

// The kinds.
const (
	OfService    ChangeKind = "service"
	OfDependency ChangeKind = "dependency"
	OfCircuit    ChangeKind = "breaker" // as the dependency's field and the metric are named
	OfHeartbeat  ChangeKind = "heartbeat"
	OfHold       ChangeKind = "hold"
)
