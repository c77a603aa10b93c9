package lifecycle

import (
	"context"
	"fmt"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// hook is an fx.Hook of the service's.
type hook struct {
	onStart, onStop     func(context.Context) error
	startName, stopName string // Each is spelled "function (file:line)".
	origin              fxcompat.Origin
	closesDependencies  bool // The hook is the orchestrator's own.
}

// Append implements fx.Lifecycle.
func (o *orchestrator) Append(given fx.Hook) {
	line := caller.OfUser()
	startName, stopName, recorded := fxcompat.HookNames(given)
	h := &hook{
		onStart: given.OnStart, startName: fmt.Sprintf("%s (%s)", startName, line),
		onStop: given.OnStop, stopName: fmt.Sprintf("%s (%s)", stopName, line),
		origin: fxcompat.OriginOfCaller(),
	}
	if !recorded {
		// This records the functions' names, which fx's log then keeps.
		given = fx.StartStopHook(given.OnStart, given.OnStop)
	}
	if !o.add(given, h) {
		o.log().Warn("a hook was appended after the start began, and will never run: append it from a constructor or an invoke", "line", line)
	}
}

// add hands fx a hook that calls the orchestrator in the place of given's functions.
func (o *orchestrator) add(given fx.Hook, h *hook) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.phase() != building {
		return false
	}
	i := len(o.hooks)
	o.hooks = append(o.hooks, h)
	if given.OnStart != nil {
		given.OnStart = func(context.Context) error { return o.startHook(i) }
	}
	if given.OnStop != nil {
		given.OnStop = func(ctx context.Context) error { return o.stopFrom(ctx, i) }
	}
	o.inner.Append(given)
	return true
}
