package deps

import (
	"fmt"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/watch"
)

// bound stands in a value group for a driver that the graph builds. Asking for the
// group makes the graph build the driver before an Eager dependency needs it.
type bound struct{}

const eagerGroup = `group:"readyfx.eager"`

// Names are in hex, since a comma in a group's name would begin an option.
func driverGroup(name string) string { return fmt.Sprintf(`group:"readyfx.driver.%x"`, name) }
func afterGroup(name string) string  { return fmt.Sprintf(`group:"readyfx.after.%x"`, name) }

func relay(fn any, from, to string) fx.Option {
	return fx.Provide(fx.Annotate(fn, fx.ParamTags(from), fx.ResultTags(to)))
}

func announceDriver[T any](spec *watch.Spec) fx.Option {
	return relay(func(*Handle[T]) bound { return bound{} }, nameTag(spec), driverGroup(spec.Name))
}

// eagerOptions has the graph build, before an Eager dependency is waited for, the
// probes, the drivers of those that it comes After, and those of the other Eager ones.
func eagerOptions[T any](spec *watch.Spec) []fx.Option {
	join := func([]bound) bound { return bound{} }
	options := []fx.Option{relay(func(p watch.Probes) watch.Probes { return p }, `optional:"true"`, `group:"readyfx.probes"`)}
	if spec.Driver == nil {
		options = append(options, announceDriver[T](spec))
	}
	for _, name := range spec.After {
		options = append(options, relay(join, driverGroup(name), afterGroup(spec.Name)))
	}
	if !spec.Provided { // The handle of a Provided one is not there until the wait is over.
		options = append(options, relay(join, driverGroup(spec.Name), eagerGroup))
	}
	return append(options, fx.Invoke(fx.Annotate(func([]bound) {}, fx.ParamTags(eagerGroup))))
}

// providedEagerly waits in a decorator, the only place between a client's constructor
// and its users. That cannot take the handle, whose constructor takes the client: dig
// would call it twice.
func providedEagerly[T any](spec *watch.Spec, d Driver[T]) fx.Option {
	wait := func(registry *watch.Registry, client T, _ []bound) (T, error) {
		h, err := bind(registry, spec, func() (Driver[T], *watch.Driver) { return d, d.watching(client) })
		if err != nil || h.dep.State() == watch.Off {
			return client, err
		}
		session, err := h.dep.Bare()
		if err != nil {
			return client, err
		}
		return watch.InUse[T](session.Client()), nil
	}
	handle := func(registry *watch.Registry, _ T) (*Handle[T], error) {
		dep, err := resolve(registry, spec)
		if err != nil {
			return nil, err
		}
		return newHandle(dep, d), nil
	}
	name := nameTag(spec)
	return fx.Options(
		fx.Decorate(fx.Annotate(wait, fx.ParamTags(`optional:"true"`, name, afterGroup(spec.Name)), fx.ResultTags(name))),
		fx.Provide(fx.Annotate(handle, fx.ParamTags(`optional:"true"`, name), fx.ResultTags(name))))
}
