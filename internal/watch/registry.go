package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/logqueue"
	"github.com/readyfx/readyfx/internal/status"
)

// Events connects a registry to its owner, for what the graph does in fx.New.
type Events struct {
	// Provided is called when the graph has built a Provided client.
	Provided func(*Dependency)
	// Waiting is called before an Eager dependency is waited for.
	Waiting func()
	// MissingType returns the error by which a constructor fails only the
	// required parameters of its result, or nil if fx has none.
	MissingType func() error
}

// Registry holds the dependencies of one application.
type Registry struct {
	events    Events
	decorator Decorator
	logger    atomic.Pointer[slog.Logger]
	feed      feed
	recorder  status.Recorder
	only      []Only
	// unready counts the FailsReadiness dependencies that are Down.
	unready atomic.Int32
	// switchOff holds the names in READYFX_OFF.
	switchOff []string
	// criticalMissing counts the critical dependencies that are neither Up nor Off.
	criticalMissing atomic.Int32
	logQueue        logqueue.Queue
	// consumers counts the functions given to Consume that are running.
	consumers *users
	// startFailed holds a token when a critical dependency has failed its start.
	startFailed chan struct{}

	// A stop ends these in turn: serving when the drain begins, working at the cutoff
	// of the work in hand, and checks when the dependencies close.
	serving, working, checks context.Context
	endServing, endChecks    context.CancelFunc
	endWorking               context.CancelCauseFunc

	mu       sync.Mutex
	all      []*Dependency
	named    map[string]*Dependency
	refusal  error
	resolved bool // It is set once the graph has asked for a handle.
	started  bool
	closed   bool
}

// NewRegistry returns a registry of the graph's declarations. What is wrong
// with them is kept for Refusal. The decorator must not be nil.
func NewRegistry(specs []*Spec, only []Only, decorator Decorator, events Events) *Registry {
	r := &Registry{
		events: events, decorator: decorator, only: only, switchOff: offList(),
		named: make(map[string]*Dependency, len(specs)), startFailed: make(chan struct{}, 1), consumers: newUsers(),
	}
	r.serving, r.endServing = context.WithCancel(context.Background())
	r.working, r.endWorking = context.WithCancelCause(context.Background())
	r.checks, r.endChecks = context.WithCancel(context.Background())
	r.recorder.Report(r.report)
	var errs []error
	for _, spec := range byName(specs) {
		_, err := r.add(spec)
		errs = append(errs, err)
	}
	// An After may name a dependency that a constructor has yet to add.
	r.refusal = errors.Join(append(errs, r.checkOrder(false))...)
	return r
}

// byName gives a value group, which comes shuffled, a steady order.
func byName(specs []*Spec) []*Spec {
	return slices.SortedFunc(slices.Values(specs), func(a, b *Spec) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Declared, b.Declared))
	})
}

// Add declares a dependency that is not in the graph.
func (r *Registry) Add(spec *Spec) (*Dependency, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.started || r.closed {
		return nil, fmt.Errorf("%v comes after the start: add it from a constructor or an invoke", spec)
	}
	r.resolved = true
	return r.add(spec)
}

func (r *Registry) add(spec *Spec) (*Dependency, error) {
	if err := spec.validate(); err != nil {
		return nil, err
	}
	if first := r.named[spec.Name]; first != nil {
		return nil, repeatedName(first.Spec, spec)
	}
	own := *spec
	r.decorator.Declare(&own)
	if own.Driver != nil {
		var err error
		if own.Driver, err = r.wrap(&own, own.Driver); err != nil {
			return nil, err
		}
	}
	d := newDependency(r, &own)
	r.all = append(r.all, d)
	r.named[spec.Name] = d
	return d, nil
}

// wrap returns the driver to use in the place of a declared one that is valid.
func (r *Registry) wrap(spec *Spec, driver *Driver) (*Driver, error) {
	if spec.needsPlaceholder(driver) {
		driver = spec.orPlaceholder(driver)
	}
	return r.decorator.Wrap(spec, driver)
}

// Resolve returns the dependency of one of the graph's declarations, unless
// the application is refused.
func (r *Registry) Resolve(spec *Spec) (*Dependency, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resolved = true
	return r.named[spec.Name], r.refusal
}

// Resolved reports whether anything has been given a handle yet.
func (r *Registry) Resolved() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.resolved
}

// Refuse adds a reason why nothing may connect.
func (r *Registry) Refuse(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusal = errors.Join(r.refusal, err)
}

// Refusal returns the reasons why nothing may connect, or nil.
func (r *Registry) Refusal() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refusal
}

// Find returns the dependency of that name, or nil.
func (r *Registry) Find(name string) *Dependency {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.named[name]
}

// All returns the dependencies, sorted by name.
func (r *Registry) All() []*Dependency {
	r.mu.Lock()
	all := slices.Clone(r.all)
	r.mu.Unlock()
	slices.SortFunc(all, func(a, b *Dependency) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Unready reports whether a dependency that fails readiness is Down.
func (r *Registry) Unready() bool { return r.unready.Load() > 0 }

// CriticalUp reports whether every critical dependency is Up or Off.
func (r *Registry) CriticalUp() bool { return r.criticalMissing.Load() == 0 }

// SetLogger sets the logger; nil means slog.Default.
func (r *Registry) SetLogger(logger *slog.Logger) { r.logger.Store(logger) }

// Log returns the logger. If its handler blocks, those who log do not.
func (r *Registry) Log() *slog.Logger { return r.logQueue.Logger(r.usersLogger()) }

// FlushLog gives a slow log a moment, before deadline, to take the last lines.
func (r *Registry) FlushLog(deadline time.Time) { r.logQueue.Flush(deadline) }

func (r *Registry) usersLogger() *slog.Logger {
	if logger := r.logger.Load(); logger != nil {
		return logger
	}
	return slog.Default()
}

// Names lists dependencies for a message, and cuts a long list short.
func Names(deps []*Dependency) string {
	const most = 20
	names := make([]string, 0, most+1)
	for _, d := range deps[:min(len(deps), most)] {
		names = append(names, d.Name)
	}
	if len(deps) > most {
		names = append(names, fmt.Sprintf("and %d more", len(deps)-most))
	}
	return strings.Join(names, ", ")
}
