package deps

import (
	"context"
	"reflect"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
)

// Source says where a dependency's client comes from: a [Driver], [From] or
// [Provided]. Other packages cannot implement it.
type Source[T any] interface {
	source() source[T]
}

// Driver knows how to open, check and close a client of type T. Set New or
// Dial, and Check. Fields may be added, so name them in a literal.
//
// Each function but Benign runs on a goroutine of its own, where a panic counts
// as its failure. It may be abandoned at its deadline and overlap with a later
// call, so all must be safe for concurrent use. Benign runs on the goroutines of
// the handle's callers.
type Driver[T any] struct {
	// New builds a client without I/O.
	New func() (T, error)
	// Dial connects a client. Its context ends when it returns. A client
	// that arrives after the deadline is closed.
	Dial func(context.Context) (T, error)
	// Check makes one cheap round trip. It must not queue behind the
	// service's own pool, or a busy server would look dead.
	Check func(context.Context, T) error
	// Recover runs before each check while Down, to replace connections that have
	// failed. It must end no work in flight: a slow server looks like a dead one.
	// Without it, a Dial driver's client is closed after its last call, and dialled again.
	Recover func(context.Context, T) error
	// Close flushes the client and then closes it. At the stop it has the time that
	// is left, and its error is the stop's. Nil means that there is nothing to close.
	Close func(context.Context, T) error
	// Benign recognises errors from a healthy server, such as "no rows". It
	// adds to the breaker's Benign.
	Benign func(error) bool
	// Watch is called once for each client, before its first check, to attach calls
	// to the client's hooks. It must do no I/O. It reports whether the server's
	// replies will be recorded there; if not, or if Watch is nil, the calls through
	// the handle stand in for them. With a Watch, a handle admits about one trial
	// call a second while the dependency is Down.
	Watch func(client T, calls *Calls) (seesReplies bool)
	// Guard is called for a [Guarded] declaration, once for each client and after
	// Watch, to have each of the client's calls go through [Calls.Admit]. It must do no
	// I/O. If it is nil or fails, so does fx.New.
	Guard func(client T, calls *Calls) error
	// Placeholder builds a client that never connects. A [Guarded] declaration
	// provides it, with every call refused, if it is Off or optional and New has failed.
	Placeholder func() T
	// Forward is for a client that takes its guard only as it is built. It builds one
	// that passes its calls on to a test's stub, which Close must then leave open. A
	// [Guarded] declaration provides it in the place of the stub. It must do no I/O.
	Forward func(stub T) (T, error)
	// IgnoresContext says that some of the client's calls outlast their context.
	// Under a breaker, [Handle.Do] then runs its function on another goroutine, and
	// stops waiting for it when the context ends.
	IgnoresContext bool
	// Off says that this configuration does not use the dependency: nothing
	// is called and no alert is due. Unless it is [Guarded], the other fields may
	// then be empty, and a critical declaration provides the zero T.
	Off bool
}

// From builds the driver from a value in the graph, such as the service's
// configuration. Make In an fx.In struct to ask for several. build runs inside
// fx.New, even for an optional dependency, so it must do no I/O.
func From[In, T any](build func(In) Driver[T]) Source[T] {
	if build == nil {
		return Driver[T]{}
	}
	return source[T]{constructor: func(spec *watch.Spec) fx.Option {
		return provideAs(spec, func(app application, in In) (*Handle[T], error) {
			return bind(app.Registry, spec, func() (Driver[T], *watch.Driver) {
				driver := build(in)
				return driver, driver.opening()
			})
		})
	}}
}

// Provided watches a client that the graph builds and closes, so d must have no
// New, Dial or Close. The client is first checked after its constructor's
// OnStart hooks, or with [Eager] as soon as that constructor has returned.
func Provided[T any](d Driver[T]) Source[T] {
	return source[T]{provided: true, constructor: func(spec *watch.Spec) fx.Option {
		if spec.Eager {
			return providedEagerly(spec, d)
		}
		return fx.Provide(fx.Annotate(func(registry *watch.Registry, client T) (*Handle[T], error) {
			return bind(registry, spec, func() (Driver[T], *watch.Driver) {
				return d, d.watching(client)
			})
		}, fx.ParamTags(`optional:"true"`, nameTag(spec)), fx.ResultTags(nameTag(spec))))
	}}
}

// source is what the three kinds of Source have in common.
type source[T any] struct {
	driver      *watch.Driver // It is nil if the graph builds it.
	provided    bool
	constructor func(*watch.Spec) fx.Option // Its option provides the *Handle[T].
}

func (s source[T]) source() source[T] { return s }

func (d Driver[T]) source() source[T] {
	return source[T]{driver: d.opening(), constructor: func(spec *watch.Spec) fx.Option {
		return provideAs(spec, func(app application) (*Handle[T], error) {
			dep, err := resolve(app.Registry, spec)
			if err != nil {
				return nil, err
			}
			return newHandle(dep, d), nil
		})
	}}
}

// opening returns the engine's form of a driver that opens its own clients.
func (d Driver[T]) opening() *watch.Driver {
	driver := d.untyped()
	driver.Open = func(ctx context.Context) (_ *watch.Client, err error) {
		var client T
		if d.Dial != nil {
			client, err = d.Dial(ctx)
		} else {
			client, err = d.New()
		}
		if err != nil {
			return nil, err
		}
		return watch.NewClient(&client), nil
	}
	switch {
	case d.New == nil && d.Dial == nil:
		driver.Problem = "has an incomplete driver: set New or Dial, or use deps.Provided for a client that the graph builds"
	case d.New != nil && d.Dial != nil:
		driver.Problem = "has a driver with both New and Dial: keep New if the client can be built without I/O, else Dial"
	}
	return driver
}

// watching returns the engine's form of a driver whose client somebody else owns.
func (d Driver[T]) watching(client T) *watch.Driver {
	driver := d.untyped()
	given := watch.NewClient(&client)
	driver.Given, driver.Open = given, func(context.Context) (*watch.Client, error) { return given, nil }
	if d.New != nil || d.Dial != nil || d.Close != nil {
		driver.Problem = "is Provided, so the graph builds and closes its client: remove New, Dial and Close from the driver"
	}
	return driver
}

func (d Driver[T]) untyped() *watch.Driver {
	driver := &watch.Driver{
		Type: reflect.TypeFor[T](), Benign: d.Benign, Dials: d.Dial != nil, IgnoresContext: d.IgnoresContext, Off: d.Off,
		Check: func(ctx context.Context, c *watch.Client) error { return d.Check(ctx, watch.InUse[T](c)) },
		Close: func(ctx context.Context, c *watch.Client) error {
			if d.Close == nil {
				return nil
			}
			return d.Close(ctx, watch.Opened[T](c))
		},
	}
	if d.Recover != nil {
		driver.Recover = func(ctx context.Context, c *watch.Client) error { return d.Recover(ctx, watch.InUse[T](c)) }
	}
	if d.Watch != nil {
		driver.Watch = func(c *watch.Client, calls *watch.Calls) bool { return d.Watch(watch.Opened[T](c), (*Calls)(calls)) }
	}
	if d.Guard != nil {
		driver.Guard = func(c *watch.Client, calls *watch.Calls) error { return d.Guard(watch.Opened[T](c), (*Calls)(calls)) }
	}
	if d.Placeholder != nil {
		driver.Placeholder = func() *watch.Client {
			client := d.Placeholder()
			return watch.NewClient(&client)
		}
	}
	if d.Forward != nil {
		driver.Forward = func(stub *watch.Client) (*watch.Client, error) {
			client, err := d.Forward(watch.Opened[T](stub))
			return watch.NewClient(&client), err
		}
	}
	if d.Check == nil {
		driver.Problem = "has an incomplete driver: set Check to one cheap round trip"
	}
	return driver
}
