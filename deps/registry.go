package deps

import (
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

// Registry holds an application's dependencies. lifecycle.Module puts a
// *Registry in the graph, and nothing else makes one. It is safe for concurrent
// use.
type Registry watch.Registry

func (r *Registry) watch() *watch.Registry { return (*watch.Registry)(r) }

// Snapshot returns the status of each dependency, sorted by name.
func (r *Registry) Snapshot() []Status {
	all := r.watch().All()
	statuses := make([]Status, len(all))
	for i, dep := range all {
		statuses[i] = statusOf(dep.Status())
	}
	return statuses
}

// Subscribe calls fn with each later change of a dependency's State, Breaker,
// Warning or Misconfigured, one at a time and in order, until cancel is called. It cannot
// stall the checks: a subscriber that falls 4,096 changes behind is left with
// the latest one of each dependency.
//
// fn runs on a goroutine of the registry's, where a panic is logged. cancel does
// not wait for a call of fn that is under way, so fn may call it.
func (r *Registry) Subscribe(fn func(Status)) (cancel func()) {
	return r.watch().Subscribe(func(s watch.Status) { fn(statusOf(s)) })
}

// Switch turns an optional dependency on or off, before the start or at any
// time. Off refuses calls at once, and closes the client after its last call or
// 30s. Asking for what already holds, or after the stop, does nothing.
//
// It fails for a name that is unknown or critical, and when asked to turn on a
// dependency whose driver is Off and incomplete.
func (r *Registry) Switch(name string, on bool) error {
	dep := r.watch().Find(name)
	if dep == nil {
		return fmt.Errorf("dependency %q is unknown, and cannot be switched: name one of %s", name, watch.Names(r.watch().All()))
	}
	return dep.Switch(on)
}

// AddCritical is [Critical] for a list that only the configuration knows. Call
// it from a constructor or an invoke. It puts nothing in the graph, so [Named]
// does nothing; with [Eager] it returns once the dependency is Up.
func AddCritical[T any](r *Registry, name string, timeout time.Duration, d Driver[T], opts ...Option) (*Handle[T], error) {
	h, err := add(r, newSpec[T](name, true, timeout, opts), d)
	if err != nil || !h.dep.Eager || h.dep.State() == watch.Off {
		return h, err
	}
	if err := h.dep.OpenEarly(); err != nil {
		return nil, err
	}
	return h, nil
}

// AddOptional is [Optional] for a list that only the configuration knows. Call
// it from a constructor or an invoke. It puts nothing in the graph.
func AddOptional[T any](r *Registry, name string, d Driver[T], opts ...Option) (*Handle[T], error) {
	return add(r, newSpec[T](name, false, 0, opts), d)
}

func add[T any](r *Registry, spec *watch.Spec, d Driver[T]) (*Handle[T], error) {
	if err := r.watch().Refusal(); err != nil {
		return nil, err
	}
	spec.Driver = d.opening()
	dep, err := r.watch().Add(spec)
	if err != nil {
		return nil, err
	}
	return newHandle(dep, d), nil
}
