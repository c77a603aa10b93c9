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
	// the rig has the last word.
	headroom = time.Minute

	maxDuration = time.Duration(math.MaxInt64)
)

// rig is a trial's hold on its application. It is called from the application's
// goroutines, some of which may outlive the test, so it never touches a testing.T.
type rig struct {
	fault   Fault
	faulted []string
	within  time.Duration // as given to Within
	over    chan struct{} // closed at the end of the trial, to free what hangs
	journal journal
	log     *slog.Logger

	registry atomic.Pointer[watch.Registry]
	hook     atomic.Pointer[string] // the OnStart hook that is running, or has failed
	secure   atomic.Bool
	trying   atomic.Int32 // first attempts on real servers that are under way

	mu         sync.Mutex
	serverless map[string]error // why each has no server
	struck     map[string]bool  // those that have met their fault
	unclosed   map[string]int   // clients
	closeErrs  map[string]error
	waits      map[*wait]struct{} // those under way
	waitedFor  map[string]bool    // by a constructor or hook, in vain
	streaks    map[string]streak  // the latest of each dependency, in the control
}

// wait is one call of Handle.Wait.
type wait struct {
	name    string
	booting bool // it is on the goroutine of a constructor or an OnStart hook
	limit   time.Duration
}

func newRig(fault Fault, faulted []string, within time.Duration) *rig {
	r := &rig{
		fault: fault, faulted: faulted, within: within, over: make(chan struct{}),
		serverless: map[string]error{}, struck: map[string]bool{}, unclosed: map[string]int{},
		closeErrs: map[string]error{}, waits: map[*wait]struct{}{}, waitedFor: map[string]bool{},
		streaks: map[string]streak{},
	}
	r.log = slog.New(slog.NewTextHandler(&r.journal, &slog.HandlerOptions{ReplaceAttr: shorten}))
	return r
}

func (r *rig) Adopt(registry *watch.Registry) { r.registry.Store(registry) }
func (r *rig) ServesTLS()                     { r.secure.Store(true) }
func (r *rig) Log() *slog.Logger              { return r.log }

func (r *rig) Adjust(spec *watch.Spec) {
	switch {
	case !r.missesAtBoot(spec.Name):
		spec.AttemptTimeout += min(headroom, maxDuration-spec.AttemptTimeout)
		if spec.Eager && r.isControl() {
			spec.Timeout = max(eagerTimeout, r.within)
		} else if spec.Critical {
			spec.Timeout = max(spec.Timeout, spec.AttemptTimeout)
		}
	case spec.Critical:
		spec.Timeout = missingTimeout
	}
}

func (r *rig) RunHook(ctx context.Context, name string, hook func(context.Context) error) error {
	r.hook.Store(&name)
	err := hook(ctx)
	if err == nil {
		r.hook.CompareAndSwap(&name, nil)
	}
	return err
}

func (r *rig) Waiting(ctx context.Context, spec *watch.Spec) (done func()) {
	w := &wait{name: spec.Name, booting: stack(slices.Collect(caller.Frames())).boots(), limit: maxDuration}
	if deadline, ok := ctx.Deadline(); ok {
		w.limit = time.Until(deadline)
	}
	r.locked(func() { r.waits[w] = struct{}{} })
	return func() {
		inVain := r.registry.Load().Find(w.name).State() != watch.Up
		r.locked(func() {
			delete(r.waits, w)
			r.waitedFor[w.name] = r.waitedFor[w.name] || w.booting && inVain
		})
	}
}

func (r *rig) isControl() bool { return r.fault == 0 }

func (r *rig) missesAtBoot(name string) bool {
	return r.fault != Dying && slices.Contains(r.faulted, name)
}

// heldBack reports whether dep cannot come Up, since it or one that it comes
// After is missing.
func (r *rig) heldBack(dep *watch.Dependency) bool {
	return slices.ContainsFunc(dep.WithEarlier(), func(d *watch.Dependency) bool { return r.missesAtBoot(d.Name) })
}

// dependencies is empty until the graph has built the registry.
func (r *rig) dependencies() []*watch.Dependency {
	if registry := r.registry.Load(); registry != nil {
		return registry.All()
	}
	return nil
}

func (r *rig) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}
