package drill

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill/internal/fit"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// buildLimit is for a build that waits for no dependency.
const buildLimit = 30 * time.Second

var (
	// errInspected fails fx.New on purpose, which is what closes all that it has opened.
	errInspected = errors.New("drill.Manifest has seen what it needs")
	errWithheld  = watch.Misconfigured(errors.New("drill.Manifest connects to nothing: give this dependency a drill.Stub"))
)

// alwaysConnect are the clients that cannot be had without a connection. An HTTP client
// dials whichever URL it is given, and the others dial as soon as they exist.
var alwaysConnect = []string{"*http.Client", "*nats.Conn", "*kgo.Client", "*mongo.Client"}

// inspector is what Manifest puts in the graph, as its TestHooks and as the decorator
// of its drivers. The addresses are production's, so it lets no driver reach one.
type inspector struct {
	watch.Undecorated
	app        fit.App
	registry   *watch.Registry
	describe   func() testhooks.Service
	configured bool  // The library's ports are all known.
	endedEarly error // It says why no more than that was built.
	// withheld is set once the graph has been denied a working client that production has in fx.New.
	withheld atomic.Bool
}

// inspect builds the application and closes it again. If it was built only in part,
// endedEarly says why. lacksEnv says that production has variables which the test has not.
func inspect(app func() fx.Option, lacksEnv bool) (built fit.App, endedEarly, err error) {
	in := &inspector{app: fit.App{Addrs: map[testhooks.Port]string{}}}
	ctx, cancel := context.WithTimeout(context.Background(), buildLimit)
	defer cancel()
	// A constructor may panic, or call t.Fatal.
	switch err := bounded.Call(ctx, 0, func(context.Context) error { return in.build(app(), lacksEnv) }, nil); {
	case errors.Is(err, bounded.ErrAbandoned):
		return built, nil, fmt.Errorf("fx.New has not returned within %v: if a constructor waits for a dependency, give that a drill.Stub", buildLimit)
	case err != nil:
		return built, nil, redact.Error(err)
	}
	return in.app, in.endedEarly, nil
}

func (in *inspector) build(options fx.Option, lacksEnv bool) error {
	application := fx.New(
		fx.Module("readyfx.manifest", fx.Invoke(wantLifecycle, in.configure)), // The first module's invokes run first.
		options,
		fx.Provide(func() (watch.Decorator, testhooks.TestHooks) { return in, in }),
		fx.Decorate(func(s *lifecycle.Service) *lifecycle.Service { in.app.UsesService = true; return s }),
		fx.NopLogger, fx.RecoverFromPanics(),
		fx.Invoke(func() error { return errInspected }),
	)
	switch err := application.Err(); {
	case errors.Is(err, errInspected):
	case in.configured && (lacksEnv || in.withheld.Load()) && fxcompat.MissingValues(err.Error()) == nil:
		in.endedEarly = redact.Error(err) // Production has what the test lacks, and may well build.
	default:
		return err
	}
	in.app.Service, in.app.Partial = in.describe(), in.endedEarly != nil
	in.app.StartTimeout, in.app.StopTimeout = application.StartTimeout(), application.StopTimeout()
	return nil
}

// registryParams are optional so that the error for a missing lifecycle.Module is ours.
type registryParams struct {
	fx.In
	Registry *watch.Registry `optional:"true"`
}

type configuredParams struct {
	fx.In
	Config    lifecycle.Config
	Probes    watch.Probes      // Asking for it builds the Service.
	Observers []status.Observer `group:"readyfx.observers"` // These are the other ports.
	Unmanaged []watch.Unmanaged `group:"readyfx.unmanaged"`
	Stubs     []*testhooks.Stub `group:"readyfx.stubs"`
}

func wantLifecycle(p registryParams) error {
	if p.Registry == nil {
		return errors.New("it has no lifecycle.Module, and so no probes: add that to its options")
	}
	return nil
}

// configure has the graph build the library's ports, and ends the build there if the
// application's own constructors could reach a server.
func (in *inspector) configure(p configuredParams) error {
	in.configured, in.app.EagerWait = true, eagerWait(in.registry.All())
	if p.Config.AllowUndeclared || len(p.Unmanaged) > 0 {
		in.endedEarly = errors.New("a client that is not declared could dial its server")
	}
	for _, dep := range in.registry.All() {
		stubbed := slices.ContainsFunc(p.Stubs, func(s *testhooks.Stub) bool { return s.Name == dep.Name })
		switch {
		case dep.State() == watch.Off && !dep.Guarded: // The graph gets no client.
		case dep.Provided && dep.Eager: // Its constructor runs even with a stub.
			in.endedEarly = fmt.Errorf("the constructor of %v could dial its server", dep.Spec)
		case !stubbed && (dep.Provided || needsServer(dep.Spec)):
			in.endedEarly = fmt.Errorf("%v could dial its server: to build on, give it a drill.Stub", dep.Spec)
		}
	}
	if in.endedEarly != nil {
		return errInspected
	}
	return nil
}

// needsServer reports whether the graph cannot have the client without a server being dialled.
func needsServer(spec *watch.Spec) bool {
	return spec.Eager || spec.HasBareClient() && slices.Contains(alwaysConnect, spec.Type.String())
}

// eagerWait returns how long fx.New may wait. Eager dependencies connect side by side,
// except along an After, and except the Provided ones, which the graph builds in turn.
func eagerWait(all []*watch.Dependency) time.Duration {
	var longest, provided time.Duration
	chains := map[*watch.Dependency]time.Duration{}
	var chain func(*watch.Dependency) time.Duration
	chain = func(dep *watch.Dependency) time.Duration {
		if _, seen := chains[dep]; !seen && dep.State() != watch.Off {
			chains[dep] = 0
			var before time.Duration
			for _, earlier := range dep.Before() {
				before = max(before, chain(earlier))
			}
			chains[dep] = before + dep.Timeout
		}
		return chains[dep]
	}
	for _, dep := range all {
		if dep.Eager {
			longest = max(longest, chain(dep))
		}
		if dep.Eager && dep.Provided {
			provided += dep.Timeout
		}
	}
	return max(longest, provided)
}

// Wrap returns a driver that makes no call to a server, and whose client cannot either.
// Where the graph needs a client and there is no placeholder, New is called: it does no I/O.
func (in *inspector) Wrap(spec *watch.Spec, declared *watch.Driver) (*watch.Driver, error) {
	driver := *declared.Unwatched()
	driver.Recover = nil
	if declared.Substitute {
		driver.Check = func(context.Context, *watch.Client) error { return nil }
		return &driver, nil
	}
	if needsServer(spec) || spec.HasBareClient() && declared.Placeholder != nil {
		in.withheld.Store(true)
	}
	driver.Check = func(context.Context, *watch.Client) error { return errWithheld }
	driver.Fetch = func(context.Context) (any, error) { return nil, errWithheld }
	switch {
	case declared.Given != nil: // The graph has built it.
	case !spec.HasBareClient() || declared.Dials || needsServer(spec):
		driver.Open = func(context.Context) (*watch.Client, error) { return nil, errWithheld }
	case declared.Placeholder != nil:
		driver.Open = func(context.Context) (*watch.Client, error) { return declared.Placeholder(), nil }
	}
	return &driver, nil
}

func (in *inspector) SetRegistry(registry *watch.Registry)         { in.registry = registry }
func (in *inspector) SetAddr(port testhooks.Port, addr string)     { in.app.Addrs[port] = addr }
func (in *inspector) SetService(describe func() testhooks.Service) { in.describe = describe }
func (in *inspector) ServesTLS()                                   {}
func (in *inspector) Log() *slog.Logger                            { return slog.New(slog.DiscardHandler) }

func (in *inspector) RunHook(ctx context.Context, _ string, hook func(context.Context) error) error {
	return hook(ctx)
}
