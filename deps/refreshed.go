package deps

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
)

// Refreshed declares an optional dependency that is a value, such as settings
// from a parameter store. It provides a *[Value] that holds initial until fetch
// first succeeds, and the last good result from then on.
//
// fetch is the dependency's check. It runs in the background from the start to
// the stop: at the pace of [CheckEvery] while it succeeds, of [Backoff] while it
// fails, and each time within [AttemptTimeout]. A panic is a failure. A fetch
// that is late or switched off is abandoned, may overlap with the next, and has
// its result discarded. [Breaker] does nothing, since reading makes no call.
//
// The option may stand in any module, and serve several applications, each with
// a Value of its own.
func Refreshed[T any](name string, initial T, fetch func(context.Context) (T, error), opts ...Option) fx.Option {
	spec := newSpec[*Value[T]](name, false, 0, opts)
	return declareValue[T](spec, fetch != nil, func(app application) (*Value[T], error) {
		return newValue(app.Registry, spec, initial, fetch)
	})
}

// RefreshedFrom is [Refreshed] for a fetch that needs a value from the graph,
// such as an SDK's client. Make In an fx.In struct to ask for several.
func RefreshedFrom[In, T any](name string, initial T, fetch func(context.Context, In) (T, error), opts ...Option) fx.Option {
	spec := newSpec[*Value[T]](name, false, 0, opts)
	return declareValue[T](spec, fetch != nil, func(app application, in In) (*Value[T], error) {
		return newValue(app.Registry, spec, initial, func(ctx context.Context) (T, error) { return fetch(ctx, in) })
	})
}

func declareValue[T any](spec *watch.Spec, hasFetch bool, constructor any) fx.Option {
	if !hasFetch {
		return fx.Error(fmt.Errorf("%v has a nil fetch function: pass one that returns the current value", spec))
	}
	spec.Handle, spec.Refreshed = reflect.TypeFor[*Value[T]](), true
	return fx.Options(provideSpec(spec), provideAs(spec, constructor),
		fx.Invoke(tagged(spec, func(*Value[T]) {}, nameTag(spec))))
}

// Value holds what [Refreshed] last fetched. It is safe for concurrent use. Only
// a declaration makes one.
type Value[T any] struct {
	current atomic.Pointer[T]
	handle  *Handle[T] // It has no client, and only its status is read.
}

func newValue[T any](registry *watch.Registry, spec *watch.Spec, initial T, fetch func(context.Context) (T, error)) (*Value[T], error) {
	v := new(Value[T])
	v.current.Store(&initial)
	driver := &watch.Driver{
		Type: reflect.TypeFor[T](),
		Fetch: func(ctx context.Context) (any, error) {
			fetched, err := fetch(ctx)
			return &fetched, err
		},
		Publish: func(fetched any) { v.current.Store(fetched.(*T)) },
	}
	var err error
	if v.handle, err = bind(registry, spec, func() (Driver[T], *watch.Driver) { return Driver[T]{}, driver }); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the last good value, or the initial one if there is none yet, in
// every state: Down, Off and Stopped too. It takes no lock and allocates nothing.
//
// Callers share the maps, slices and pointers in a T, so neither they nor the
// fetch function may change one that has been handed out.
func (v *Value[T]) Get() T { return *v.current.Load() }

// Wait blocks until the dependency is Up, and so Get returns a fetched value, or
// ctx ends. Fetching begins with the start, so a constructor would wait in vain.
// It returns [ErrUnavailable] where [Handle.Wait] does.
func (v *Value[T]) Wait(ctx context.Context) error { return v.handle.Wait(ctx) }

// Status returns the dependency's current status. Its LastUp is when the value
// was fetched, and zero while it is the initial one.
func (v *Value[T]) Status() Status { return v.handle.Status() }
