package fxcompat

import (
	"sync"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"
)

// BeforeInvokes returns a module that calls newLogger before any invoke, wherever
// the module stands: fx builds a module's event logger then, even after a provide
// has failed. newLogger takes values from the graph, and returns [OnNested]'s
// result or fxevent.NopLogger.
func BeforeInvokes(name string, newLogger any) fx.Option {
	// The logger sees this constructor's Provided event, which has the module's trace.
	type traced struct{}
	return fx.Module(name, fx.Provide(fx.Private, func() traced { return traced{} }), fx.WithLogger(newLogger))
}

// OnNested returns a logger for [BeforeInvokes] that calls report, with the place of
// the enclosing fx.Module, if that module does not stand at the root.
func OnNested(report func(enclosing string)) fxevent.Logger {
	return onTrace(func(trace []string) {
		if depth := depthAtRoot(); depth > 0 && len(trace) > depth {
			report(trace[depth-1])
		}
	})
}

// depthAtRoot measures the trace of a module that does stand at the root.
var depthAtRoot = sync.OnceValue(func() (depth int) {
	fx.New(fx.NopLogger, BeforeInvokes("measured", func() fxevent.Logger {
		return onTrace(func(trace []string) { depth = len(trace) })
	}))
	return depth
})

type onTrace func(trace []string)

func (see onTrace) LogEvent(event fxevent.Event) {
	if provided, ok := event.(*fxevent.Provided); ok {
		see(provided.ModuleTrace)
	}
}
