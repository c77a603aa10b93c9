package lifecycle

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
)

// testHooks applies a drill's TestHooks. Outside a drill there are none, and
// its methods change nothing.
type testHooks struct{ drill testhooks.TestHooks }

// attach shows a drill the new registry, and sends the registry's log to the drill.
func (t testHooks) attach(registry *watch.Registry) {
	if t.drill != nil {
		t.drill.SetRegistry(registry)
		registry.SetLogger(t.drill.Log())
	}
}

// logger returns the drill's logger in the place of the application's.
func (t testHooks) logger(logger *slog.Logger) *slog.Logger {
	if t.drill == nil {
		return logger
	}
	return t.drill.Log()
}

// config returns cfg as a drill wants it: on a free port, with no drain delay.
// It comes after the graph's decorators, so that the application may have its own.
func (t testHooks) config(cfg Config) Config {
	if t.drill == nil || cfg.filled().validate() != nil {
		return cfg
	}
	cfg.Addr, cfg.DrainDelay = testhooks.ListenAddr(t.drill, testhooks.ProbePort, cfg.Addr), -1
	if adjust := cfg.Server; adjust != nil {
		cfg.Server = func(server *http.Server) {
			if adjust(server); server.TLSConfig != nil {
				t.drill.ServesTLS()
			}
		}
	}
	return cfg
}

// describe lets an Inspector read the service. cfg is the application's own, as it
// was before config changed it.
func (t testHooks) describe(o *orchestrator, cfg Config) {
	inspector, ok := t.drill.(testhooks.Inspector)
	if !ok {
		return
	}
	s, cfg := o.service, cfg.filled()
	inspector.SetService(func() testhooks.Service {
		server, timeout := s.configuredServer(), o.app.StopTimeout()
		o.mu.Lock()
		defer o.mu.Unlock()
		described := testhooks.Service{
			LivePath: cfg.LivePath, ReadyPath: cfg.ReadyPath,
			DrainDelay: cfg.DrainDelay, FittedDelay: fitDelay(cfg.DrainDelay, timeout-marginOfStop(timeout)),
			AdjustsServer: cfg.Server != nil, TLS: server.TLSConfig != nil,
			UnencryptedHTTP2: server.Protocols != nil && server.Protocols.UnencryptedHTTP2(),
			Wraps:            s.wraps.Load(),
			HasStartHooks:    slices.ContainsFunc(o.hooks, func(h *hook) bool { return h.onStart != nil }),
		}
		for _, a := range s.attached {
			described.Attached = append(described.Attached, a.name)
		}
		return described
	})
}

// onStart returns the hook's OnStart, and lets a drill see that it is running.
func (t testHooks) onStart(h *hook) func(context.Context) error {
	if t.drill == nil {
		return h.onStart
	}
	return func(ctx context.Context) error { return t.drill.RunHook(ctx, h.startName, h.onStart) }
}
