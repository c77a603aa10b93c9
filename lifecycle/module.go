package lifecycle

import (
	"errors"
	"fmt"
	"net/http"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// Module runs the application's start, probes and drain. It provides
// *[Service], *deps.Registry and the Config itself, so that a test can
// fx.Replace it. It logs through the graph's *slog.Logger, else slog.Default.
//
// It may stand anywhere among the options of fx.New, or in fx.Options, but not
// in an fx.Module. It decorates fx.Lifecycle at the root, so a decorator of your
// own belongs in an fx.Module. One option may serve several applications, but
// each application starts only once.
func Module(cfg Config) fx.Option {
	return module(fx.Provide(func() Config { return cfg }))
}

// ModuleFrom is [Module] with a Config that is built from a value in the graph.
// Make In an fx.In struct to ask for several.
func ModuleFrom[In any](build func(In) Config) fx.Option {
	if build == nil {
		return fx.Error(errors.New("lifecycle.ModuleFrom got a nil function: pass one that returns the Config"))
	}
	return module(fx.Provide(build))
}

// Serve serves the graph's H on Config.Addr, beside the probes. Without it, Addr
// serves the probes alone. It needs [Module] and an Addr, and an application may
// use it once.
func Serve[H http.Handler]() fx.Option {
	line := caller.OfUser()
	announce := fx.Provide(fx.Annotated{Group: "readyfx.serves", Target: func() testhooks.Serves { return testhooks.Serves{} }})
	return fx.Options(announce, fx.Invoke(
		func(p serveParams) error {
			if p.Orchestrator == nil {
				return fmt.Errorf("lifecycle.Serve (%s) has no listener to serve on: add lifecycle.Module to fx.New", line)
			}
			return nil
		},
		func(s *Service, handler H) error { return s.setHandler(handler) }))
}

type serveParams struct {
	fx.In
	Orchestrator *orchestrator `optional:"true"` // It is optional so that the error is ours.
}

func module(provideConfig fx.Option) fx.Option {
	line := moduleLine(caller.OfUser())
	return fx.Options(
		fx.Provide(
			fx.Annotated{Group: "readyfx.modules", Target: func() moduleLine { return line }},
			func(in declarations) (*orchestrator, *watch.Registry, *deps.Registry, *status.Recorder) {
				o := newOrchestrator(in, line)
				return o, o.registry, (*deps.Registry)(o.registry), o.registry.Recorder()
			},
			(*orchestrator).provideService,
			(*orchestrator).provideProbes,
			constructionFromNow(),
		),
		provideConfig,
		// The decorator needs no constructor of the user's, since those need it.
		fx.Decorate(decorate),
		fxcompat.BeforeInvokes("readyfx.bootstrap", bootstrap),
		fxcompat.BeforeInvokes("readyfx.probes", func(probesParams) fxevent.Logger { return fxevent.NopLogger }),
		// It stands in a module so that it runs ahead of the root's invokes.
		fx.Module("readyfx", fx.Invoke((*orchestrator).vet)),
	)
}

// moduleLine is the file:line of a call to Module.
type moduleLine string

type declarations struct {
	fx.In
	Specs     []*watch.Spec `group:"readyfx.declarations"`
	Only      []watch.Only  `group:"readyfx.only"`
	Decorator testhooks.Decorator
	TestHooks testhooks.TestHooks `optional:"true"`
}
