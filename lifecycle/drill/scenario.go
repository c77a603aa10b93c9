package drill

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle"
)

// scenario is one run of the application: under one fault or, as the control, none.
// Its own fields belong to the test's goroutine, unless they say otherwise.
type scenario struct {
	*injector
	drill *drill
	label label
	build buildLog

	// The boot's goroutine sets these, and then closes built or started.
	application    *fx.App
	service        *lifecycle.Service
	bootErr        error
	built, started chan struct{}

	turnedReady bool
	problems    []string
	suspects    []string // These are the optional dependencies that a failed boot has asked for.

	// The control leaves these for the other scenarios.
	off                []string
	bootTook, stopTook time.Duration
	lasting            map[string]bool // The goroutines of these functions outlive the application.
}

var scenarios atomic.Uint64

func (d *drill) newScenario(fault Fault, faulted []string) *scenario {
	sc := &scenario{
		injector: newInjector(fault, faulted, d.within), drill: d, label: label(fmt.Sprint(scenarios.Add(1))),
		built: make(chan struct{}), started: make(chan struct{}),
	}
	if control := d.control; control != nil {
		// A server that is not there is waited for once.
		control.locked(func() { sc.noServer = maps.Clone(control.noServer) })
	}
	return sc
}

func (sc *scenario) failed() bool { return len(sc.problems) > 0 }

func (sc *scenario) failf(format string, args ...any) {
	if problem := fmt.Sprintf(format, args...); !slices.Contains(sc.problems, problem) {
		sc.problems = append(sc.problems, problem)
	}
}

// run calls ready if the service turns ready, as it should.
func (sc *scenario) run(t *testing.T, ready func(*testing.T)) {
	t.Helper()
	options := sc.drill.app()
	if options == nil {
		t.Fatal("the function given to drill.Run returned nil: return the application's options")
	}
	defer sc.report(t) // It is deferred, as a Check may end the goroutine.
	abort, err := sc.boot(options)
	defer sc.finish(abort)

	switch missing := sc.missingCritical(); {
	case sc.failed():
	case missing != nil:
		sc.wantFailedStart(missing, err)
	case err != nil:
		sc.explainFailure(err)
	case sc.awaitStates():
		ready(t)
		if sc.service != nil && slices.ContainsFunc(sc.heartbeats(), isLong) {
			sc.drill.hasLongHeartbeat = true
		}
	}
}

func (sc *scenario) missingCritical() *watch.Dependency {
	for _, dep := range sc.dependencies() {
		if dep.Critical && sc.missesAtBoot(dep.Name) {
			return dep
		}
	}
	return nil
}

func (sc *scenario) wantFailedStart(missing *watch.Dependency, err error) {
	switch {
	case err == nil:
		sc.failf("the service started all the same: check that it is in use in each run")
	case !strings.Contains(err.Error(), fmt.Sprintf("%q", missing.Name)):
		sc.failf("the start failed without naming it: %v\nWrap the library's error, and do not replace it.", err)
	}
}

// findDependencies finds what there is to drill.
func (sc *scenario) findDependencies() {
	all := sc.dependencies()
	sc.off = namesOf(all, func(dep *watch.Dependency) bool { return dep.State() == watch.Off })
	switch {
	case sc.service == nil:
		sc.failf("the application has no lifecycle.Module, and so nothing to drill: return all the options that main gives to fx.New")
	case len(all) == 0:
		sc.failf("the application declares no dependencies, and so has nothing to drill: declare them with deps.Critical or deps.Optional")
	case len(sc.off) == len(all):
		sc.failf("every dependency is off (%s), so there is nothing to drill: configure one, or give it a drill.Stub", watch.Names(all))
	}
	for _, dep := range all {
		if err := ignoresFaults(dep); err != nil {
			sc.failf("%v", err)
		}
	}
}

// serve holds a service that has turned ready to its promises.
func (sc *scenario) serve(t *testing.T) {
	t.Helper()
	wantReady, ok := sc.takeDown()
	if !ok || !sc.observe(wantReady) {
		return
	}
	for _, check := range sc.drill.checks {
		check(t, Scene{Faulted: slices.Clone(sc.faulted), Fault: sc.fault, URL: sc.url()})
	}
	if len(sc.drill.checks) > 0 {
		sc.probe(wantReady)
	}
}

// takeDown breaks the dependencies that are to die.
func (sc *scenario) takeDown() (wantReady, ok bool) {
	wantReady = true
	for _, name := range sc.faulted {
		dep := sc.registry.Load().Find(name)
		if dep == nil || dep.State() == watch.Off {
			sc.failf("%q is off or undeclared, unlike in the run with no fault: return the same application each time", name)
			return false, false
		}
		if sc.fault == Dying {
			breakDependency(dep)
			wantReady = wantReady && !dep.FailsReadiness
		}
	}
	return wantReady, true
}

func (sc *scenario) url() string {
	switch addr := sc.service.Addr(); {
	case addr == nil:
		return ""
	case sc.servesTLS.Load():
		return "https://" + addr.String()
	default:
		return "http://" + addr.String()
	}
}

func (sc *scenario) report(t *testing.T) {
	t.Helper()
	for _, problem := range sc.problems {
		t.Errorf("with %s, %s", sc.situation(), problem)
	}
	if sc.isControl() && !sc.failed() || !t.Failed() {
		return
	}
	for _, hint := range sc.serverHints() {
		t.Log(hint)
	}
	if log := sc.logged.String(); log != "" {
		t.Logf("the library's log:\n%s", log)
	}
}

func (sc *scenario) situation() string {
	if sc.isControl() {
		return "no fault"
	}
	return sc.describe(sc.faulted) + " " + sc.fault.String()
}

// describe gives each name its class and its declaring line, where it has them.
func (sc *scenario) describe(names []string) string {
	described := make([]string, len(names))
	for i, name := range names {
		described[i] = fmt.Sprintf("dependency %q", name)
		if registry := sc.registry.Load(); registry != nil && registry.Find(name) != nil {
			described[i] = registry.Find(name).String()
		}
	}
	return strings.Join(described, " and ")
}

func (sc *scenario) serverHints() (hints []string) {
	var noServer map[string]error
	sc.locked(func() { noServer = maps.Clone(sc.noServer) })
	for _, name := range slices.Sorted(maps.Keys(noServer)) {
		if cause := noServer[name]; cause != nil && !sc.missesAtBoot(name) {
			hints = append(hints, fmt.Sprintf("%s has no server (%v): if the service or a Check needs its answers, start one, or add drill.Stub(%q, client) to the application",
				sc.describe([]string{name}), cause, name))
		}
	}
	if !sc.isControl() || sc.turnedReady {
		return hints
	}
	for _, dep := range sc.dependencies() {
		if dep.Provided && dep.Status().LastCheck.IsZero() {
			hints = append(hints, fmt.Sprintf("%v is Provided, and was not checked yet: if its client's constructor or OnStart hook connects or pings, leave that to the declaration", dep.Spec))
		}
	}
	return hints
}
