package deps

import (
	"fmt"
	"reflect"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/watch"
)

// Critical declares a dependency that the service cannot start without. The
// start waits for it for up to timeout, counted from when all that it comes
// [After] have been Up.
//
// It provides *Handle[T] and the bare T; a Dial driver's T needs [Eager]. The
// handle has no timeout, shedding or circuit unless [Breaker] is given. The option
// may stand in any module, and serve several applications.
func Critical[T any](name string, timeout time.Duration, src Source[T], opts ...Option) fx.Option {
	return declare(newSpec[T](name, true, timeout, opts), src)
}

// Optional declares a dependency that the service can run without. It connects
// in the background, where even its New runs.
//
// It provides *Handle[T], with a default breaker, and the bare T only if it is
// [Guarded]. The option may stand in any module, and serve several applications.
func Optional[T any](name string, src Source[T], opts ...Option) fx.Option {
	return declare(newSpec[T](name, false, 0, opts), src)
}

// Unmanaged exempts the clients of type T, and what is built from them, from
// the check for undeclared clients. The reason must not be empty, and is logged.
func Unmanaged[T any](reason string) fx.Option {
	exemption := watch.Unmanaged{Type: reflect.TypeFor[T](), Reason: reason, Declared: caller.OfUser()}
	if reason == "" {
		return fx.Error(fmt.Errorf("deps.Unmanaged[%v] (%s) has no reason: say why this client needs no declaration", exemption.Type, exemption.Declared))
	}
	return fx.Provide(fx.Annotated{Group: "readyfx.unmanaged", Target: func() watch.Unmanaged { return exemption }})
}

func newSpec[T any](name string, critical bool, timeout time.Duration, opts []Option) *watch.Spec {
	spec := &watch.Spec{Name: name, Declared: caller.OfUser(), Critical: critical, Timeout: timeout, Type: reflect.TypeFor[T]()}
	for _, opt := range opts {
		if opt != nil {
			opt.apply(&spec.Policy)
		}
	}
	spec.FillDefaults()
	spec.Unavailable = refusalsOf(spec)
	return spec
}

// declare uses no fx.Module: one for each declaration makes fx.New quadratic.
func declare[T any](spec *watch.Spec, from Source[T]) fx.Option {
	if from == nil {
		from = Driver[T]{}
	}
	src := from.source()
	spec.Handle, spec.Driver, spec.Provided = reflect.TypeFor[*Handle[T]](), src.driver, src.provided

	options := []fx.Option{provideSpec(spec), src.constructor(spec)}
	if spec.Provided && spec.Eager {
		options = append(options, eagerOptions[T](spec)...)
	}
	if !spec.HasBareClient() || spec.Provided {
		return fx.Options(append(options, fx.Invoke(tagged(spec, func(*Handle[T]) {}, nameTag(spec))))...)
	}
	return fx.Options(append(options, bareClient[T](spec)...)...)
}

// provideSpec goes first, so that the spec is there to explain a clash of the rest.
func provideSpec(spec *watch.Spec) fx.Option {
	return fx.Provide(fx.Annotated{Group: "readyfx.declarations", Target: func() *watch.Spec { return spec }})
}

// application is optional so that its absence gets an error of ours.
type application struct {
	fx.In
	Registry *watch.Registry `optional:"true"`
}

func resolve(registry *watch.Registry, spec *watch.Spec) (*watch.Dependency, error) {
	if registry == nil {
		return nil, fmt.Errorf("%v is declared without lifecycle.Module, so nothing would start it: add lifecycle.Module to fx.New", spec)
	}
	return registry.Resolve(spec)
}

// bind returns the handle of a dependency whose driver needed the graph.
func bind[T any](registry *watch.Registry, spec *watch.Spec, build func() (Driver[T], *watch.Driver)) (*Handle[T], error) {
	dep, err := resolve(registry, spec)
	if err != nil {
		return nil, err
	}
	driver, untyped := build()
	if err := dep.Bind(untyped); err != nil {
		return nil, err
	}
	return newHandle(dep, driver), nil
}

func provideAs(spec *watch.Spec, constructor any) fx.Option {
	return fx.Provide(fx.Annotated{Name: spec.GraphName(), Target: constructor})
}

func nameTag(spec *watch.Spec) string {
	if !spec.Named {
		return ""
	}
	return fmt.Sprintf("name:%q", spec.Name)
}

// tagged spares an unnamed declaration fx.Annotate, which is slow.
func tagged(spec *watch.Spec, fn any, tags ...string) any {
	if !spec.Named {
		return fn
	}
	return fx.Annotate(fn, fx.ParamTags(tags...))
}
