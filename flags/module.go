package flags

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	dependencyName = "flags"
	defaultTimeout = 200 * time.Millisecond
)

// Config configures [Module]. It is in the graph, so a test can fx.Replace it.
// Only Pins is required. It is read once, during fx.New.
type Config struct {
	// Pins is the pin file, usually by go:embed. One that is nil, empty,
	// malformed or of a newer version fails fx.New. To pin nothing, give
	// {"version": 1, "flags": {}}.
	Pins []byte

	// Provider builds the real provider, and leaves calling Init to the module.
	// It runs in the background, again after each failed start or FATAL state
	// and while the instance in use is in ERROR or gets no answers, so calls may
	// overlap. It should return a new instance each time, with connections of its
	// own. Its context ends when that instance is given up. If it is nil, the
	// default, only pins are served and the dependency is Off.
	Provider func(context.Context) (openfeature.FeatureProvider, error)

	// RetriesInit says that the provider keeps trying, inside its Init and after
	// that has failed, and sends READY when it succeeds. Such an instance gets two
	// minutes, and each successor twice as long. By default it gets seconds.
	// flagd's in-process and file modes, which leak a goroutine for each instance that
	// is shut down before it has been ready, get a quarter longer each time.
	RetriesInit bool

	// Timeout bounds each evaluation, even if the provider ignores its context. So
	// does the caller's deadline, unless it has passed already. A cancellation does not.
	// An answer that has to be checked, such as FLAG_NOT_FOUND, gets it for each further
	// call to the provider, and at most four times in all. The provider's own context
	// lasts 2.5s or more, and an answer that comes late serves the next caller.
	// The default is 200ms. If it is negative, the provider is called inline,
	// with no timeout or circuit: that suits one that evaluates in process.
	Timeout time.Duration

	// Domain is the OpenFeature domain to register under. The default, empty,
	// sets the default provider. A domain has one provider in a process, so
	// applications that run side by side, as in parallel tests, need one each.
	Domain string
}

// Module provides an *openfeature.Client and the [*Provider] behind it, and
// declares the optional dependency "flags". It needs lifecycle.Module.
//
// It registers with OpenFeature's global API during fx.New and never shuts that
// API down, so the client answers in constructors and after stop too. The real
// provider begins to connect then, and stays connected until the application stops.
// Remove the service's own calls to openfeature.SetProvider and its variants: a
// later one for the same domain takes the pins out of use, with a warning. The client is safe
// for concurrent use.
func Module(cfg Config) fx.Option {
	return module(fx.Supply(cfg), registerGlobally)
}

// ModuleFrom is [Module] with a Config that is built from the graph. Use a
// struct that embeds fx.In for several inputs. A nil build fails fx.New.
func ModuleFrom[In any](build func(In) Config) fx.Option {
	if build == nil {
		return fx.Error(errors.New("flags.ModuleFrom got a nil function: pass one that returns the Config"))
	}
	return module(fx.Provide(build), registerGlobally)
}

// A registrar makes p the provider of a domain, and returns a client for it.
type registrar func(domain string, p *Provider) (*openfeature.Client, error)

// registerGlobally waits for Init: until then, the SDK serves call sites' defaults.
func registerGlobally(domain string, p *Provider) (*openfeature.Client, error) {
	if domain == "" {
		return openfeature.NewDefaultClient(), openfeature.SetProviderAndWait(p)
	}
	return openfeature.NewClient(domain), openfeature.SetNamedProviderAndWait(domain, p)
}

type moduleInputs struct {
	fx.In
	Config    Config
	Connector *connector
	Handle    *deps.Handle[*connection]
	Lifecycle fx.Lifecycle
	Recorder  *status.Recorder `optional:"true"` // the handle explains a missing lifecycle.Module
	Registry  *watch.Registry  `optional:"true"`
}

func module(config fx.Option, register registrar) fx.Option {
	provide := func(in moduleInputs) (*Provider, *openfeature.Client, error) {
		pins, err := pinfile.Parse(in.Config.Pins)
		if err != nil {
			return nil, nil, fmt.Errorf("flags: the pin file in Config.Pins: %w", err)
		}
		dep := in.Registry.Find(dependencyName)
		in.Connector.table = newTable(pins, in.Config.Domain, in.Registry.Log())
		p := &Provider{
			table:     in.Connector.table,
			connector: in.Connector,
			registry:  in.Registry,
			guard:     newGuard(in.Handle, dep, in.Connector, cmp.Or(in.Config.Timeout, defaultTimeout)),
		}
		client, err := register(in.Config.Domain, p)
		if err != nil {
			return nil, nil, fmt.Errorf("flags: registering with OpenFeature: %w", err)
		}
		in.Recorder.Report(p.report)
		in.Lifecycle.Append(fx.StopHook(in.Connector.changes.close))
		dep.LaunchBeforeStart() // Constructors read flags too.
		return p, client, nil
	}
	// A module's invokes run before its parent's, so code there that makes its
	// own OpenFeature client finds the provider registered.
	return fx.Module("readyfx.flags",
		config,
		fx.Provide(provideConnector, provide),
		deps.Optional(dependencyName, deps.From((*connector).driver),
			deps.Impact("Flags keep their last or pinned values, and no change arrives, not even a kill switch."),
			deps.CheckEvery(checkEvery), deps.AttemptTimeout(attemptTimeout)),
		fx.Invoke(func(*Provider) {}),
	)
}
