package drill

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// missingTimeout is the start timeout of a critical dependency that is missing.
	missingTimeout = 100 * time.Millisecond
	// eagerTimeout is how long the control waits for a server that fx.New needs.
	eagerTimeout = 4 * time.Second
	// headroom lies between a real attempt's deadline and the watcher's, so that
	// the injector has the last word.
	headroom = time.Minute

	maxDuration = time.Duration(math.MaxInt64)
)

// injector is what a scenario puts in its application's graph, as the decorator
// of its drivers and as its TestHooks. It is called from the application's
// goroutines, some of which may outlive the test, so it never touches a testing.T.
type injector struct {
	watch.Undecorated
	fault   Fault
	faulted []string
	within  time.Duration // It is the limit given to Within, or zero.
	over    chan struct{} // It is closed at the end of the scenario, to free what hangs.
	logged  logBuffer
	log     *slog.Logger

	registry atomic.Pointer[watch.Registry]
	// hook names the OnStart hook that is running, or has failed.
	hook      atomic.Pointer[string]
	servesTLS atomic.Bool
	// trying counts the first attempts on real servers that are under way.
	trying atomic.Int32

	// mu guards the maps. All but waits are by the dependency's name.
	mu          sync.Mutex
	noServer    map[string]error      // It says why a dependency has no server.
	injected    map[string]bool       // These have met their fault.
	unclosed    map[string]int        // It counts the open clients.
	closeErrs   map[string]error      // These did not close cleanly.
	waits       map[*wait]struct{}    // These are under way.
	waitedFor   map[string]bool       // A constructor or hook has waited for these in vain.
	refusalRuns map[string]refusalRun // It has the latest of each, in the control.
}

// wait is one call of Handle.Wait.
type wait struct {
	name    string
	booting bool // It is set on the goroutine of a constructor or an OnStart hook.
	limit   time.Duration
}

func newInjector(fault Fault, faulted []string, within time.Duration) *injector {
	in := &injector{
		fault: fault, faulted: faulted, within: within, over: make(chan struct{}),
		noServer: map[string]error{}, injected: map[string]bool{}, unclosed: map[string]int{},
		closeErrs: map[string]error{}, waits: map[*wait]struct{}{}, waitedFor: map[string]bool{},
		refusalRuns: map[string]refusalRun{},
	}
	in.log = slog.New(slog.NewTextHandler(&in.logged, &slog.HandlerOptions{ReplaceAttr: shorten}))
	return in
}

func (in *injector) SetRegistry(registry *watch.Registry) { in.registry.Store(registry) }
func (in *injector) ServesTLS()                           { in.servesTLS.Store(true) }
func (in *injector) Log() *slog.Logger                    { return in.log }

// Declare follows a dependency's callers, and fits its timeouts to the scenario.
func (in *injector) Declare(spec *watch.Spec) {
	spec.OnWait = func(ctx context.Context) func() { return in.noteWait(ctx, spec) }
	spec.OnRefusal = func() { in.noteRefusal(spec) }
	switch {
	case !in.missesAtBoot(spec.Name):
		spec.AttemptTimeout += min(headroom, maxDuration-spec.AttemptTimeout)
		if spec.Eager && in.isControl() {
			spec.Timeout = max(eagerTimeout, in.within)
		} else if spec.Critical {
			spec.Timeout = max(spec.Timeout, spec.AttemptTimeout)
		}
	case spec.Critical:
		spec.Timeout = missingTimeout
	}
}

func (in *injector) RunHook(ctx context.Context, name string, hook func(context.Context) error) error {
	in.hook.Store(&name)
	err := hook(ctx)
	if err == nil {
		in.hook.CompareAndSwap(&name, nil)
	}
	return err
}

func (in *injector) noteWait(ctx context.Context, spec *watch.Spec) (done func()) {
	w := &wait{name: spec.Name, booting: stack(slices.Collect(caller.Frames())).boots(), limit: maxDuration}
	if deadline, ok := ctx.Deadline(); ok {
		w.limit = time.Until(deadline)
	}
	in.locked(func() { in.waits[w] = struct{}{} })
	return func() {
		inVain := in.registry.Load().Find(w.name).State() != watch.Up
		in.locked(func() {
			delete(in.waits, w)
			in.waitedFor[w.name] = in.waitedFor[w.name] || w.booting && inVain
		})
	}
}

func (in *injector) isControl() bool { return in.fault == 0 }

func (in *injector) missesAtBoot(name string) bool {
	return in.fault != Dying && slices.Contains(in.faulted, name)
}

// heldBack reports whether dep cannot come Up, since it or one that it comes
// After is missing.
func (in *injector) heldBack(dep *watch.Dependency) bool {
	return slices.ContainsFunc(dep.WithEarlier(), func(d *watch.Dependency) bool { return in.missesAtBoot(d.Name) })
}

// dependencies is empty until the graph has built the registry.
func (in *injector) dependencies() []*watch.Dependency {
	if registry := in.registry.Load(); registry != nil {
		return registry.All()
	}
	return nil
}

func (in *injector) locked(fn func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	fn()
}
