package lifecycle

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// orchestrator orders one application's start and stop. It stands in for
// fx.Lifecycle: fx still calls each hook, but through the orchestrator.
type orchestrator struct {
	*state
	line      moduleLine
	registry  *watch.Registry
	testHooks testHooks

	// These are set in fx.New.
	inner        fx.Lifecycle
	shutdowner   fx.Shutdowner
	app          fxcompat.App
	service      *Service
	graph        *fxcompat.Graph
	construction *construction
	observers    observers
	provided     map[*watch.Dependency]int // It says how many hooks there were when each client was built.

	// hooks grows under state.mu, and only while the phase is building.
	hooks []*hook
	// abortStart is set before any other goroutine can interrupt the start.
	abortStart context.CancelCauseFunc

	// step is held for each step of the start and the stop, which a context that
	// ends can set off from another goroutine. It guards the fields below.
	step         chanMutex
	startBudget  *budget
	stopBudget   *budget
	began        time.Time
	barriers     startBarriers
	signals      *signals
	hooksStarted int
	// depsClosed is set once every dependency has been closed.
	depsClosed bool

	logOnStop  sync.Once
	shutdownMu sync.Mutex // fx's Shutdowner keeps its exit code without a lock.
}

// chanMutex is a mutex that may be held across a wait: unlike sync.Mutex, it lets the
// clock of a testing/synctest bubble run on.
type chanMutex chan struct{}

func (m chanMutex) Lock()   { m <- struct{}{} }
func (m chanMutex) Unlock() { <-m }

func newOrchestrator(declared declarations, line moduleLine) *orchestrator {
	o := &orchestrator{line: line, state: new(state), graph: new(fxcompat.Graph), step: make(chanMutex, 1), provided: map[*watch.Dependency]int{}}
	o.registry = watch.NewRegistry(declared.Specs, declared.Only, declared.Decorator, watch.Events{
		MissingType: fxcompat.MissingType,
		Waiting:     o.beginEarly,
		Provided: func(d *watch.Dependency) {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.provided[d] = len(o.hooks)
		},
	})
	o.testHooks = testHooks{declared.TestHooks}
	o.testHooks.attach(o.registry)
	return o
}

func (o *orchestrator) log() *slog.Logger { return o.registry.Log() }

type decorateParams struct {
	fx.In
	Orchestrator *orchestrator `optional:"true"` // A failed provide ends all that follow it.
	Inner        fx.Lifecycle
	Shutdowner   fx.Shutdowner
}

// decorate appends the orchestrator's own hooks, the first to start and the last to
// stop. The wait has a hook to itself, since fx stops only what has started, and
// a Stop must be able to end the wait.
func decorate(p decorateParams) fx.Lifecycle {
	o := p.Orchestrator
	if o == nil || o.inner != nil { // fx.New is about to fail, on a provide or on a second Module.
		return p.Inner
	}
	o.inner, o.shutdowner, o.app = p.Inner, p.Shutdowner, fxcompat.AppOf(p.Shutdowner)
	o.app.OnInvokeError(o.failNew)
	o.inner.Append(fx.Hook{OnStart: o.start, OnStop: o.stop})
	o.inner.Append(fx.Hook{OnStart: o.awaitDependencies})
	return o
}

// setLogger is called when the graph has built the loggers and little else. If
// they use no dependency, the dependencies close before the loggers' own OnStop
// hooks, so that the last lines are not lost.
func (o *orchestrator) setLogger(logger *slog.Logger) {
	o.registry.SetLogger(o.testHooks.logger(logger))
	if len(o.hooks) > 0 && !o.registry.Resolved() {
		o.add(fx.Hook{OnStop: o.stop}, &hook{closesDependencies: true})
	}
}

func (o *orchestrator) provideService(cfg Config) (*Service, serviceBuilt, error) {
	service, err := newService(o.testHooks.config(cfg), o.state, o.registry, func(err error) {
		o.log().Error("shutting down, because a server died", "error", redact.Error(err))
		o.shutDown(fx.ExitCode(1))
	})
	if o.service = service; err == nil {
		o.testHooks.describe(o, cfg)
	}
	return service, serviceBuilt{}, err
}

// serviceBuilt has the Service built without asking for it, which drill.Manifest would
// take for the application's own use of it.
type serviceBuilt struct{}

type portParams struct {
	fx.In
	Service   serviceBuilt
	Observers []status.Observer `group:"readyfx.observers"`
}

// provideProbes has all the library's ports built, so that an Eager dependency's wait
// opens them, whichever module asks for its client first.
func (o *orchestrator) provideProbes(p portParams) watch.Probes {
	o.observers.waiting = p.Observers
	return watch.Probes{}
}

// shutDown asks main to stop the application.
func (o *orchestrator) shutDown(opts ...fx.ShutdownOption) {
	o.shutdownMu.Lock()
	defer o.shutdownMu.Unlock()
	_ = o.shutdowner.Shutdown(opts...) // It fails only if a shutdown is pending already.
}

// failNew closes what was opened in an fx.New that has failed, and logs the
// remedy if it knows one.
func (o *orchestrator) failNew(err error) {
	for _, remedy := range append(advise(err.Error(), o.registry.All()), o.adviseReplaced(err.Error())...) {
		o.log().Error("fx.New failed", "remedy", remedy)
	}
	deadline := o.stopDeadline(context.Background(), 0)
	defer o.registry.FlushLog(deadline)
	defer o.move(aborted)
	o.registry.Drain() // An invoke may have started a consumer.
	if s := o.service; s != nil {
		if s.beginDrain(); s.port.Load() != nil || o.registry.Consumers() > 0 {
			_ = s.finishWork(context.Background(), bounded.BeforeTail(deadline)) // No attached server has started.
		}
	}
	o.move(aborting)
	_ = o.registry.Close(context.Background(), deadline, true) // Each failure is logged.
	o.observers.closeAll(deadline)
}

// beginEarly is called before an Eager dependency is waited for, inside fx.New, so
// that the probes are answered during that wait and a constructor's migration. If
// a port cannot be opened, the start tries again and reports the error.
func (o *orchestrator) beginEarly() {
	o.construction.noteWait()
	_ = o.observers.openAll()
	if o.service != nil {
		_ = o.service.listen()
	}
}

type probesParams struct {
	fx.In
	// Probes has a member for each Eager declaration, and each of those needs the ports.
	Probes []watch.Probes `group:"readyfx.probes"`
}

type vetParams struct {
	fx.In
	Probes    watch.Probes      // Asking for it builds the Service and the other ports.
	Unmanaged []watch.Unmanaged `group:"readyfx.unmanaged"`
}

// vet fails fx.New for what is wrong with the declarations.
func (o *orchestrator) vet(p vetParams) error {
	if err := o.registry.Refusal(); err != nil {
		return err
	}
	return o.checkUndeclared(p.Unmanaged)
}
