package lifecycle

import (
	"fmt"
	"log/slog"
	"slices"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/internal/watch"
)

// bootstrapModule gets a word in before any invoke, wherever Module stands. fx
// builds a module's event logger then, even after a provide has failed.
func bootstrapModule() fx.Option {
	return fx.Module("readyfx.bootstrap",
		fx.Provide(fx.Private, func() nestingProbe { return nestingProbe{} }),
		fx.WithLogger(bootstrap))
}

// bootstrapParams are optional, since a failed provide ends all that follow it.
type bootstrapParams struct {
	fx.In
	Specs     []*watch.Spec `group:"readyfx.declarations"`
	Modules   []moduleLine  `group:"readyfx.modules"`
	Logger    *slog.Logger  `optional:"true"`
	Conductor *conductor    `optional:"true"`
	Lifecycle fx.Lifecycle  // so that it is decorated by now
}

func bootstrap(p bootstrapParams) (fxevent.Logger, error) {
	if len(p.Modules) > 1 {
		slices.Sort(p.Modules)
		return nil, fmt.Errorf("lifecycle.Module is given twice, at %s and %s: keep one", p.Modules[0], p.Modules[1])
	}
	if err := watch.Clashes(p.Specs); err != nil {
		return nil, err
	}
	if p.Conductor == nil {
		return fxevent.NopLogger, nil
	}
	p.Conductor.setLogger(p.Logger)
	return nestingProbe{p.Conductor}, nil
}

// nestingProbe learns from its own Provided event how deep Module stands.
type nestingProbe struct{ conductor *conductor }

func (n nestingProbe) LogEvent(event fxevent.Event) {
	// At the root, the trace is the provide, the bootstrap module and fx.New.
	const atRoot = 3
	if provided, ok := event.(*fxevent.Provided); ok && len(provided.ModuleTrace) > atRoot {
		n.conductor.registry.Refuse(fmt.Errorf(
			"lifecycle.Module (%s) is nested in the fx.Module at %s, where it would miss the hooks of other modules: pass it to fx.New, or bundle it with fx.Options",
			n.conductor.line, provided.ModuleTrace[atRoot-1]))
	}
}
