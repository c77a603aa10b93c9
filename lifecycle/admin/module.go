// Package admin shows a service's health to its operators, on a read-only port
// apart from traffic:
//
//	/         a page that refreshes itself
//	/status   the same as JSON
//	/metrics  for Prometheus, with Go and process metrics
//
// The port answers from the first moment of the start to the last of the stop,
// so it can explain a start that is stuck. It has no authentication, and shows
// error texts and flags: keep it off the public network.
package admin

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
)

// Config configures [Module].
type Config struct {
	// Addr is the TCP address of the admin port, such as ":9090". With port 0,
	// [Handler.Addr] tells which was chosen. The default is no listener: mount
	// the [Handler] in a server of your own.
	Addr string
	// Service names the service on the page and in /status, beside the host's name.
	// The default is $OTEL_SERVICE_NAME, else the name of the program's file.
	Service string
}

// Module serves the admin port. It provides *[Handler], *[Collector] and the
// Config itself, so that a test can fx.Replace it. It needs lifecycle.Module.
func Module(cfg Config) fx.Option {
	return module(fx.Provide(func() Config { return cfg }))
}

// ModuleFrom is [Module] with a Config that is built from a value in the graph.
// Make In an fx.In struct to ask for several. The port cannot open until In is
// built, so In should need no dependency.
func ModuleFrom[In any](build func(In) Config) fx.Option {
	if build == nil {
		return fx.Error(errors.New("admin.ModuleFrom got a nil function: pass one that returns the Config"))
	}
	return module(fx.Provide(build))
}

type inputs struct {
	fx.In
	Config    Config
	TestHooks testhooks.TestHooks `optional:"true"`
	// Registry is optional so that a missing lifecycle.Module gets our error, and not fx's.
	Registry *watch.Registry `optional:"true"`
}

type outputs struct {
	fx.Out
	Handler   *Handler
	Collector *Collector
	Observers []status.Observer `group:"readyfx.observers,flatten"`
}

func module(provideConfig fx.Option) fx.Option {
	line := caller.OfUser()
	provide := func(in inputs) (outputs, error) {
		if in.Registry == nil {
			return outputs{}, fmt.Errorf("admin.Module (%s) has no service to show: add lifecycle.Module to fx.New", line)
		}
		in.Registry.Recorder().Report(identify(in.Config))
		collector := newCollector(in.Registry.Recorder())
		out := outputs{Handler: newHandler(in.Registry.Recorder(), collector), Collector: collector}
		if in.Config.Addr != "" {
			port := &port{addr: testhooks.ListenAddr(in.TestHooks, testhooks.AdminPort, in.Config.Addr), handler: out.Handler, log: in.Registry.Log}
			out.Observers = []status.Observer{{Open: port.open, Close: port.close}}
		}
		return out, nil
	}
	return fx.Module("readyfx.admin", provideConfig, fx.Provide(provide), fx.Invoke(func(*Handler) {}))
}

// identify returns the reporter that names the service and this replica of it.
func identify(cfg Config) func(*status.Snapshot) {
	program, _ := os.Executable() // Either name is left empty if it is unknown.
	host, _ := os.Hostname()
	_, program = filepath.Split(program)
	service := cmp.Or(cfg.Service, os.Getenv("OTEL_SERVICE_NAME"), program)
	return func(s *status.Snapshot) { s.Service, s.Replica = service, host }
}
