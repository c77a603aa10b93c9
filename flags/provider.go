package flags

import (
	"context"
	"errors"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/readyfx/readyfx/internal/watch"
)

// Provider is the OpenFeature provider that [Module] registers in front of the
// real one. Take it from the graph; its zero value is not usable. Services need
// only [Provider.Wait]: the other methods are for the OpenFeature SDK. It is
// safe for concurrent use.
type Provider struct {
	table     *table
	connector *connector
	guard     *guard
	registry  *watch.Registry
	answers   answerCounts
}

var (
	_ openfeature.FeatureProvider          = (*Provider)(nil)
	_ openfeature.ContextAwareStateHandler = (*Provider)(nil)
	_ openfeature.EventHandler             = (*Provider)(nil)
	_ openfeature.Tracker                  = (*Provider)(nil)
)

// Wait blocks until the real provider is up or ctx ends. Its error matches
// deps.ErrUnavailable if the dependency is Off or Stopped.
func (p *Provider) Wait(ctx context.Context) error {
	return p.guard.handle.Wait(ctx)
}

// Metadata names the provider "readyfx".
func (p *Provider) Metadata() openfeature.Metadata {
	return openfeature.Metadata{Name: "readyfx"}
}

// BooleanEvaluation resolves a boolean flag in the order that the package doc gives.
func (p *Provider) BooleanEvaluation(ctx context.Context, flag string, defaultValue bool, flatCtx openfeature.FlattenedContext) openfeature.BoolResolutionDetail {
	return resolve(ctx, p, booleans, flag, defaultValue, flatCtx)
}

// StringEvaluation resolves a string flag in the order that the package doc gives.
func (p *Provider) StringEvaluation(ctx context.Context, flag string, defaultValue string, flatCtx openfeature.FlattenedContext) openfeature.StringResolutionDetail {
	return resolve(ctx, p, texts, flag, defaultValue, flatCtx)
}

// FloatEvaluation resolves a float flag in the order that the package doc
// gives. Any numeric pin serves it.
func (p *Provider) FloatEvaluation(ctx context.Context, flag string, defaultValue float64, flatCtx openfeature.FlattenedContext) openfeature.FloatResolutionDetail {
	return resolve(ctx, p, floats, flag, defaultValue, flatCtx)
}

// IntEvaluation resolves an integer flag in the order that the package doc
// gives. A pin serves it if it is a whole number, such as 2 or 2.0.
func (p *Provider) IntEvaluation(ctx context.Context, flag string, defaultValue int64, flatCtx openfeature.FlattenedContext) openfeature.IntResolutionDetail {
	return resolve(ctx, p, integers, flag, defaultValue, flatCtx)
}

// ObjectEvaluation resolves an object flag in the order that the package doc
// gives. A pin serves it if it is a JSON object or array. Numbers in a pin
// arrive as float64, but for integers beyond 2^53, which arrive as int64.
func (p *Provider) ObjectEvaluation(ctx context.Context, flag string, defaultValue any, flatCtx openfeature.FlattenedContext) openfeature.InterfaceResolutionDetail {
	return resolve(ctx, p, objects, flag, defaultValue, flatCtx)
}

// Hooks returns none. The real provider's hooks run, without hook hints, inside
// each call to it, so that one that fails or hangs cannot cost a caller its pin.
func (p *Provider) Hooks() []openfeature.Hook { return nil }

// Track passes the event to the real provider, and waits for it no longer than
// Config.Timeout. While there is no provider to ask, the event is dropped.
func (p *Provider) Track(ctx context.Context, name string, evalCtx openfeature.EvaluationContext, details openfeature.TrackingEventDetails) {
	p.guard.track(ctx, func(ctx context.Context, tracker openfeature.Tracker) { tracker.Track(ctx, name, evalCtx, details) })
}

// EventChannel carries CONFIGURATION_CHANGED alone, so that the SDK stays READY.
// It passes on the real provider's, and adds one when live answers take over
// from fallbacks. It is closed when the application stops.
func (p *Provider) EventChannel() <-chan openfeature.Event { return p.connector.changes.events }

// Init returns at once. It keeps evalCtx for the real provider's Init.
func (p *Provider) Init(evalCtx openfeature.EvaluationContext) error {
	p.connector.initContext.Store(&evalCtx)
	p.connector.unregistered.Store(false)
	return nil
}

// InitWithContext is the same as [Provider.Init].
func (p *Provider) InitWithContext(_ context.Context, evalCtx openfeature.EvaluationContext) error {
	return p.Init(evalCtx)
}

var errUnregistered = errors.New("OpenFeature has dropped readyfx's provider, so no evaluation gets a pin: " +
	"remove the call to openfeature.SetProvider or Shutdown, and give the real provider to flags.Config.Provider")

// Shutdown leaves the real provider, which shuts down when the application stops. Before
// the stop it is a warning, since the SDK calls it when another provider takes this one's place.
func (p *Provider) Shutdown() {
	if !p.registry.Draining() && !p.connector.unregistered.Swap(true) {
		p.table.log.Warn("flags: the pins are out of use", "error", errUnregistered)
	}
}

// ShutdownWithContext is the same as [Provider.Shutdown].
func (p *Provider) ShutdownWithContext(context.Context) error {
	p.Shutdown()
	return nil
}
