package grpchealth

import (
	"errors"
	"fmt"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle"
)

// Config configures [Module].
type Config struct {
	// Addr is the TCP address of the health port, such as ":8086". With port 0,
	// [Port.Addr] tells which was chosen. The default is no listener.
	Addr string
}

// Module serves the health service alone, without TLS, from the first moment of
// the start to the last of the stop. It provides *[Port] and the Config itself, so
// that a test can fx.Replace it. It needs lifecycle.Module.
func Module(cfg Config) fx.Option {
	return module(fx.Provide(func() Config { return cfg }))
}

// ModuleFrom is [Module] with a Config that is built from a value in the graph.
// Make In an fx.In struct to ask for several. The port cannot open until In is
// built, so In should need no dependency.
func ModuleFrom[In any](build func(In) Config) fx.Option {
	if build == nil {
		return fx.Error(errors.New("grpchealth.ModuleFrom got a nil function: pass one that returns the Config"))
	}
	return module(fx.Provide(build))
}

// lifecycleCheck tells whether lifecycle.Module is in the graph. It does not ask for the
// Service, which fx would also leave nil if an input of lifecycle.ModuleFrom were missing.
type lifecycleCheck struct {
	fx.In
	// Registry is optional so that a missing lifecycle.Module gets our error, and not fx's.
	Registry *watch.Registry `optional:"true"`
}

type testInputs struct {
	fx.In
	TestHooks testhooks.TestHooks `optional:"true"`
}

type outputs struct {
	fx.Out
	Port      *Port
	Observers []status.Observer `group:"readyfx.observers,flatten"`
}

func module(provideConfig fx.Option) fx.Option {
	line := caller.OfUser()
	wantLifecycle := func(in lifecycleCheck) error {
		if in.Registry == nil {
			return fmt.Errorf("grpchealth.Module (%s) has no service to answer for: add lifecycle.Module to fx.New", line)
		}
		return nil
	}
	return fx.Module("readyfx.grpchealth", provideConfig, fx.Provide(providePort), fx.Invoke(wantLifecycle, func(*Port) {}))
}

func providePort(cfg Config, service *lifecycle.Service, registry *watch.Registry, in testInputs) outputs {
	out := outputs{Port: &Port{addr: testhooks.ListenAddr(in.TestHooks, testhooks.HealthPort, cfg.Addr), service: service, log: registry.Log}}
	if cfg.Addr != "" {
		out.Observers = []status.Observer{{Open: out.Port.open, Close: out.Port.close}}
	}
	return out
}
