package lifecycle

import (
	"log/slog"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// conductor orders one application's start and stop. It stands in for
// fx.Lifecycle: fx still calls each hook, but through the conductor.
type conductor struct {
	line     moduleLine
	failures *newFailures
	registry *watch.Registry

	// Set in fx.New.
	inner       fx.Lifecycle
	shutdowner  fx.Shutdowner
	service     *Service
	graph       *fxcompat.Graph
	observers   observers
	openedEarly bool
	provided    map[*watch.Dependency]int // how many hooks there were when each was built

	hooksMu sync.Mutex
	hooks   []*hook
	frozen  bool // the start has begun, and fx would run no later hook

	// step is held for each step of the start and the stop, which a context
	// that ends can set off from another goroutine.
	step     turn
	starting *budget
	stopping *budget
	began    time.Time
	gates    gates
	signals  *signals
	reached  int // the hooks before this one have started
	serving  bool
	closed   bool // the dependencies are
	stopped  bool

	logOnStop  sync.Once
	shutdownMu sync.Mutex // fx's Shutdowner keeps its exit code without a lock
}

// turn is a mutex that may be held across a wait: unlike sync.Mutex, it lets the
// clock of a testing/synctest bubble run on.
type turn chan struct{}

func (t turn) Lock()   { t <- struct{}{} }
func (t turn) Unlock() { <-t }

func newConductor(declared declarations, line moduleLine, failures *newFailures) *conductor {
	c := &conductor{line: line, failures: failures, step: make(turn, 1), provided: map[*watch.Dependency]int{}}
	failures.track(c)
	c.registry = watch.NewRegistry(declared.Specs, declared.Only, watch.Rigging{Rig: declared.Rig, Stubs: declared.Stubs}, watch.Events{
		Opening: func() { c.openedEarly = true; failures.track(c) },
		Waiting: c.beginEarly,
		Provided: func(d *watch.Dependency) {
			c.hooksMu.Lock()
			defer c.hooksMu.Unlock()
			c.provided[d] = len(c.hooks)
		},
	})
	return c
}

func (c *conductor) log() *slog.Logger { return c.registry.Log() }

type decorateParams struct {
	fx.In
	Conductor  *conductor `optional:"true"` // a failed provide ends all that follow it
	Inner      fx.Lifecycle
	Shutdowner fx.Shutdowner
}

// decorate appends the conductor's own hooks, the first to start and the last to
// stop. The wait has a hook to itself, since fx stops only what has started, and
// a Stop must be able to end the wait.
func decorate(p decorateParams) fx.Lifecycle {
	c := p.Conductor
	if c == nil || c.inner != nil { // fx.New fails: on a provide, or on a second Module
		return p.Inner
	}
	c.inner, c.shutdowner = p.Inner, p.Shutdowner
	c.inner.Append(fx.Hook{OnStart: c.start, OnStop: c.stop})
	c.inner.Append(fx.Hook{OnStart: c.awaitDependencies})
	return c
}

// setLogger is called when the graph has built the loggers and little else. If
// they use no dependency, the dependencies close before the loggers' own OnStop
// hooks, so that the last lines are not lost.
func (c *conductor) setLogger(logger *slog.Logger) {
	c.registry.SetLogger(logger)
	if len(c.hooks) > 0 && !c.registry.Resolved() {
		c.add(fx.Hook{OnStop: c.stop}, &hook{closesDependencies: true})
	}
}

func (c *conductor) provideService(cfg Config) (*Service, error) {
	service, err := newService(c.rigged(cfg), c.registry, func(err error) {
		c.log().Error("shutting down, because a server died", "error", redact.Error(err))
		c.shutDown(fx.ExitCode(1))
	})
	c.service = service
	return service, err
}

// shutDown asks main to stop the application.
func (c *conductor) shutDown(opts ...fx.ShutdownOption) {
	c.shutdownMu.Lock()
	defer c.shutdownMu.Unlock()
	_ = c.shutdowner.Shutdown(opts...) // it fails only if a shutdown is pending already
}

type vetParams struct {
	fx.In
	Service   *Service
	Graph     fx.DotGraph
	Unmanaged []watch.Unmanaged `group:"readyfx.unmanaged"`
	Observers []status.Observer `group:"readyfx.observers"`
}

// vet fails fx.New for what is wrong with the declarations.
func (c *conductor) vet(p vetParams) error {
	if err := c.registry.Refusal(); err != nil {
		return err
	}
	c.graph, c.observers.waiting = fxcompat.Parse(p.Graph), p.Observers
	return c.checkUndeclared(p.Unmanaged)
}
