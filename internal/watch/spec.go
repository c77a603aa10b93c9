package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

// Spec is a declaration. One fx.Option may serve several applications, so each
// registry makes a copy, which only its Decorator changes.
type Spec struct {
	Name, Declared string
	Critical       bool
	// Timeout is how long the start waits for a critical dependency.
	Timeout time.Duration
	Policy

	// Type is the client's type.
	Type reflect.Type
	// Handle is the handle's type, or nil if the declaration is not in the graph.
	Handle reflect.Type
	// Provided is set if the graph builds and closes the client.
	Provided bool
	// Refreshed is set for a value that is fetched, and has no client.
	Refreshed bool
	// Driver is nil if the graph supplies it later, through Bind.
	Driver *Driver
	// Unavailable returns the error of a call that the state rules out, or that the
	// gate has not admitted with gateErr.
	Unavailable func(state State, gateErr error) error
	// timesGuardedCalls is set if the declaration itself gives the breaker a timeout.
	timesGuardedCalls bool

	// Immediate is for a driver that needs no server. Its first round waits for
	// no hook and no other dependency, and Start returns only after that round.
	Immediate bool
	// OnWait, unless nil, is called on a goroutine that is about to wait for the
	// dependency, and done when the wait is over.
	OnWait func(context.Context) (done func())
	// OnRefusal, unless nil, is called on a goroutine whose call finds no client.
	OnRefusal func()
}

// Policy is what a declaration's options set.
type Policy struct {
	Named, Eager, FailsReadiness bool
	Guarded, Replaces            bool
	After                        []string
	CheckEvery, AttemptTimeout   time.Duration
	MinBackoff, MaxBackoff       time.Duration
	DownAfter                    int
	Breaker                      *breaker.Config
	Severity, Impact             string
}

// Probes stands in the graph for a service whose probes can be opened. An Eager
// declaration asks for it through a group, so that it is built before any invoke.
type Probes struct{}

// Unmanaged exempts a client type from the check for undeclared clients.
type Unmanaged struct {
	Type             reflect.Type
	Reason, Declared string
}

// FillDefaults replaces the zero values of the policy.
func (s *Spec) FillDefaults() {
	s.CheckEvery = cmp.Or(s.CheckEvery, 5*time.Second)
	s.AttemptTimeout = cmp.Or(s.AttemptTimeout, 3*time.Second)
	s.DownAfter = cmp.Or(s.DownAfter, 3)
	s.MaxBackoff = cmp.Or(s.MaxBackoff, max(5*time.Second, s.MinBackoff))
	s.MinBackoff = cmp.Or(s.MinBackoff, min(50*time.Millisecond, s.MaxBackoff))
	s.timesGuardedCalls = s.Breaker != nil && s.Breaker.Timeout > 0
	if s.Critical {
		s.Severity = cmp.Or(s.Severity, "page")
		if s.Guarded { // Its handle has had no timeout, and Guarded sets none.
			s.Breaker = cmp.Or(s.Breaker, &breaker.Config{Timeout: -1})
		}
		return
	}
	s.Severity = cmp.Or(s.Severity, "ticket")
	s.Breaker = cmp.Or(s.Breaker, &breaker.Config{})
}

// Class is "critical" or "optional".
func (s *Spec) Class() string {
	if s.Critical {
		return "critical"
	}
	return "optional"
}

// HasBareClient reports whether the graph holds the client itself, beside the handle.
func (s *Spec) HasBareClient() bool {
	return s.Handle != nil && (s.Critical || s.Provided || s.Guarded)
}

// Decorates reports whether the declaration is the root's decorator of its client.
func (s *Spec) Decorates() bool { return s.Replaces || s.Provided && s.Eager }

// GraphName is the name under which the graph holds the handle and the client.
func (s *Spec) GraphName() string {
	if s.Named {
		return s.Name
	}
	return ""
}

// String is how every error names a dependency.
func (s *Spec) String() string {
	return fmt.Sprintf("%s dependency %q (%s)", s.Class(), s.Name, s.Declared)
}

func (s *Spec) validate() error {
	var problem string
	switch {
	case strings.TrimSpace(s.Name) == "":
		problem = "has no name: give it one, for logs and alerts"
	case s.Critical && s.Timeout <= 0:
		problem = "has no timeout: give the longest time that start may wait for it"
	case s.Critical && s.Timeout < time.Millisecond:
		problem = fmt.Sprintf("has a timeout of %v, in which nothing connects: give it a unit, as in 10*time.Second", s.Timeout)
	case s.Eager && !s.Critical:
		problem = "cannot be Eager, since nothing waits for an optional dependency: drop deps.Eager, or use deps.Critical"
	case s.Refreshed && (s.Guarded || s.Replaces):
		problem = "is a value, and has no client to guard or replace: drop deps.Guarded and deps.Replaces"
	case s.Replaces && s.Handle == nil:
		problem = "replaces nothing, since it is not in the graph: declare it with deps.Critical or deps.Optional"
	case s.Replaces && s.Provided:
		problem = "cannot both watch the graph's client and replace it: give it a driver that builds one, or drop deps.Replaces"
	case s.Replaces && !s.HasBareClient():
		problem = "has no bare client to put in the other's place: add deps.Guarded(), or use deps.Critical"
	case s.FailsReadiness && !s.Critical:
		problem = "cannot fail readiness: drop deps.FailsReadiness, or use deps.Critical"
	case min(s.CheckEvery, s.AttemptTimeout, s.MinBackoff, s.MaxBackoff) < 0 || s.DownAfter < 0:
		problem = "has a negative CheckEvery, AttemptTimeout, DownAfter or Backoff: give a positive value, or zero for the default"
	case s.MinBackoff > s.MaxBackoff:
		problem = fmt.Sprintf("has a Backoff from %v down to %v: give the shorter one first", s.MinBackoff, s.MaxBackoff)
	case s.Driver != nil:
		return s.validateDriver(s.Driver)
	default:
		return nil
	}
	return fmt.Errorf("%v %s", s, problem)
}

func (s *Spec) validateDriver(driver *Driver) error {
	problem := s.guardProblem(driver)
	if driver.Problem != "" && !driver.Off {
		problem = driver.Problem
	}
	if problem == "" {
		return nil
	}
	return fmt.Errorf("%v %s", s, problem)
}

// Clashes explains declarations that would provide the same thing, which fx
// reports without naming either.
func Clashes(specs []*Spec) error {
	type key struct {
		client reflect.Type
		name   string
	}
	var errs []error
	seen := make(map[key]*Spec, len(specs))
	for _, spec := range byName(specs) {
		k := key{spec.Type, spec.GraphName()}
		switch first := seen[k]; {
		case first == nil:
			seen[k] = spec
		case first.Name == spec.Name:
			errs = append(errs, repeatedName(first, spec))
		default:
			errs = append(errs, fmt.Errorf("%v and %v are both of type %v: add deps.Named() to one, and ask for it with a `name:%q` tag",
				first, spec, spec.Type, spec.Name))
		}
	}
	return errors.Join(errs...)
}

func repeatedName(first, second *Spec) error {
	return fmt.Errorf("%v repeats the name declared at %s: rename or remove one", second, first.Declared)
}
