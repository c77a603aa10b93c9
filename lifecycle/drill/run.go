package drill

import (
	"slices"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// controlLimit is for the start, and for the stop, with no fault.
	controlLimit = 5 * time.Second
	// Under a fault, each gets slack more than slowdown times what it took without.
	slack    = 2 * time.Second
	slowdown = 3
	// shortLimit is for a step that is known to wait in vain.
	shortLimit = 300 * time.Millisecond
)

// Run drills the application that app returns. It first runs it with no fault,
// to find its declarations. Then it runs it anew in a subtest for each
// dependency and [Fault], such as "events/hanging", and for all the optional ones
// at once, as "all_optional/hanging". One that is Off is skipped. An application
// that cannot be built, or has nothing to fault, fails the test.
//
// If a heartbeat's limit is over 2s, a last subtest, "heartbeats", keeps every
// dependency Down until each loop has beaten twice or liveness fails.
//
// A dependency that is not under the fault uses its server if that answers, and
// otherwise counts as Up without one. Only a client that fx.New cannot do without
// needs a server or a [Stub].
//
// The ports of lifecycle, admin and grpchealth become free ones on loopback, and
// there is no drain delay. The library's log is shown only if a subtest fails,
// and fx's is dropped. Subtests run one at a time. Drills of different
// applications may run in parallel, given a flags.Config.Domain each.
func Run(t *testing.T, app func() fx.Option, opts ...Option) {
	t.Helper()
	d := &drill{settings: settings{outage: longestOutage}, app: app, knownBlocking: map[string]bool{}}
	for _, opt := range opts {
		if opt != nil {
			opt.apply(&d.settings)
		}
	}
	switch {
	case app == nil:
		t.Fatal("drill.Run got a nil function: pass one that returns the application's options")
	case d.within < 0:
		t.Fatalf("drill.Within got %v: give a positive limit, or zero for the default", d.within)
	case slices.ContainsFunc(d.checks, func(check func(*testing.T, Scene)) bool { return check == nil }):
		t.Fatal("drill.Check got a nil function: pass the assertion to make under each fault")
	}

	control := d.newScenario(0, nil)
	control.run(t, func(*testing.T) { control.findDependencies() })
	d.control = control
	if control.failed() {
		// Any other subtest would only repeat the failure.
		for _, name := range control.suspects {
			d.runFaults(t, name, []string{name}, []Fault{Refusing, Hanging, Panicking})
		}
		return
	}

	var inUse, optional []string
	for _, dep := range control.dependencies() {
		if slices.Contains(control.off, dep.Name) {
			t.Run(dep.Name, func(t *testing.T) { t.Skipf("%v is off: configure it, or give it a drill.Stub", dep.Spec) })
			continue
		}
		d.runFaults(t, dep.Name, []string{dep.Name}, faults)
		inUse = append(inUse, dep.Name)
		if !dep.Critical {
			optional = append(optional, dep.Name)
		}
	}
	if len(optional) > 1 {
		d.runFaults(t, "all optional", optional, faults)
	}
	if d.hasLongHeartbeat {
		t.Run("heartbeats", func(t *testing.T) {
			t.Helper()
			sc := d.newScenario(Dying, inUse)
			sc.run(t, sc.checkHeartbeats)
		})
	}
}

// drill is one call of Run.
type drill struct {
	settings
	app           func() fx.Option
	control       *scenario       // It is the scenario with no fault, once that is over.
	knownBlocking map[string]bool // These steps have held up a start or a stop.

	hasLongHeartbeat bool // It is set once any scenario has seen one.
}

func (d *drill) runFaults(t *testing.T, title string, names []string, faults []Fault) {
	t.Helper()
	t.Run(title, func(t *testing.T) {
		t.Helper()
		for _, fault := range faults {
			t.Run(fault.String(), func(t *testing.T) {
				t.Helper()
				sc := d.newScenario(fault, names)
				sc.run(t, sc.serve)
			})
		}
	})
}

// limit returns the time for a start or a stop that took so long with no fault.
func (d *drill) limit(took func(control *scenario) time.Duration) time.Duration {
	switch {
	case d.within > 0:
		return d.within
	case d.control == nil || d.control.failed():
		return controlLimit
	}
	return (slack + slowdown*took(d.control)).Round(100 * time.Millisecond)
}

// namesOf returns the names of the dependencies for which keep holds.
func namesOf(all []*watch.Dependency, keep func(*watch.Dependency) bool) (names []string) {
	for _, dep := range all {
		if keep(dep) {
			names = append(names, dep.Name)
		}
	}
	return names
}
