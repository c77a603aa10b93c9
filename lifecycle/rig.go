package lifecycle

import (
	"context"
	"net/http"
)

// rigged returns cfg as a drill wants it: on a free port, with no drain delay.
// It comes after the graph's decorators, so that the application may have its own.
func (o *orchestrator) rigged(cfg Config) Config {
	rig := o.registry.Rig()
	if rig == nil || cfg.filled().validate() != nil {
		return cfg
	}
	cfg.Addr, cfg.DrainDelay = o.registry.ListenAddr(cfg.Addr), -1
	if adjust := cfg.Server; adjust != nil {
		cfg.Server = func(server *http.Server) {
			if adjust(server); server.TLSConfig != nil {
				rig.ServesTLS()
			}
		}
	}
	return cfg
}

// onStartOf lets a drill see which hook is running.
func (o *orchestrator) onStartOf(h *hook) func(context.Context) error {
	rig := o.registry.Rig()
	if rig == nil {
		return h.onStart
	}
	return func(ctx context.Context) error { return rig.RunHook(ctx, h.startName, h.onStart) }
}
