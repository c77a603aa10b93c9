package drill

import (
	"strconv"
	"testing"
	"time"
)

// Fault is what the drill does to a dependency.
type Fault int

const (
	// Refusing fails each attempt at once, from the boot on.
	Refusing Fault = iota + 1
	// Hanging answers no attempt and ignores its context, from the boot on.
	Hanging
	// Panicking panics in each attempt, from the boot on.
	Panicking
	// Dying lets the dependency come Up, and takes it Down once the service is ready.
	Dying
)

var faults = []Fault{Refusing, Hanging, Panicking, Dying}

// String returns the fault's name in lower case, which is also its subtest's.
func (f Fault) String() string {
	if f < Refusing || f > Dying {
		return "Fault(" + strconv.Itoa(int(f)) + ")"
	}
	return [...]string{"refusing", "hanging", "panicking", "dying"}[f-Refusing]
}

// Scene is a running service under a fault. Each [Check] gets a copy of its own.
type Scene struct {
	// Faulted names the dependencies under the fault, sorted: one, or all the
	// optional ones. Their handles and guarded clients refuse calls.
	Faulted []string
	// Fault is what is done to them.
	Fault Fault
	// URL is the listener's base URL, such as "http://127.0.0.1:41234". It is
	// empty if lifecycle.Config.Addr is.
	URL string
}

// Option adjusts [Run]. One may serve several drills at once.
type Option interface{ apply(*settings) }

type settings struct {
	checks []func(*testing.T, Scene)
	within time.Duration
	outage time.Duration
}

type option func(*settings)

func (o option) apply(s *settings) { o(s) }

// Check calls assert in each subtest in which the service runs, once the fault
// is injected: that is all but those with a critical dependency missing at boot.
// Several run in the order given. assert must not call t.Parallel.
//
// To reach values in the graph, add fx.Populate to the application. Subtests run
// one at a time, so the targets hold the values of the current one.
func Check(assert func(t *testing.T, scene Scene)) Option {
	return option(func(s *settings) { s.checks = append(s.checks, assert) })
}

// Within sets how long the service may take to turn ready, and to stop. By
// default it has 5s for each with no fault; under a fault it has 2s more than
// three times what it took then. Zero means the default, and a negative limit
// fails the drill. The application's fx.StartTimeout and fx.StopTimeout apply too.
// A limit over a minute is also the longest heartbeat that is sat out.
func Within(limit time.Duration) Option {
	return option(func(s *settings) { s.within = limit })
}
