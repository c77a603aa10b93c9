package drill

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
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
	case in.configured && (lacksEnv || in.withheld.Load() || needsContainer(err)) && fxcompat.MissingValues(err.Error()) == nil:
		in.endedEarly = redact.Error(err) // Production has what the test lacks, and may well build.
	default:
		return err
	}
	in.app.Service, in.app.Partial = in.describe(), in.endedEarly != nil
	in.app.StartTimeout, in.app.StopTimeout = application.StartTimeout(), application.StopTimeout()
	return nil
}

// needsContainer reports whether err comes of building outside the container, where its
// files are missing and its ports may be taken or forbidden.
func needsContainer(err error) bool {
	op, isNetwork := errs.As[*net.OpError](err)
	_, isRefused := errs.As[*os.SyscallError](err)
	return errors.Is(err, fs.ErrNotExist) || isNetwork && op.Op == "listen" && isRefused
}

// registryParams are optional so that the error for a missing lifecycle.Module is ours.
type registryParams struct {
	fx.In
	Registry *watch.Registry `optional:"true"`
}

type configuredParams struct {
	fx.In
	Config     lifecycle.Config
	Probes     watch.Probes // Asking for it builds the Service and the other ports.
	Graph      fx.DotGraph
	Shutdowner fx.Shutdowner
	Serves     []testhooks.Serves `group:"readyfx.serves"`
	Unmanaged  []watch.Unmanaged  `group:"readyfx.unmanaged"`
	Stubs      []*testhooks.Stub  `group:"readyfx.stubs"`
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
	in.configured, in.app.Serves = true, len(p.Serves) > 0
	in.app.EagerWait += eagerWait(in.registry.All())
	graph := fxcompat.Parse(p.Graph).WithDecorators(fxcompat.AppOf(p.Shutdowner).Decorators())
	if p.Config.AllowUndeclared || len(p.Unmanaged) > 0 {
		in.endedEarly = errors.New("a client that is not declared could dial its server")
	}
	for _, dep := range in.registry.All() {
		stubbed := slices.ContainsFunc(p.Stubs, func(s *testhooks.Stub) bool { return s.Name == dep.Name })
		switch {
		case dep.State() == watch.Off: // The graph gets a placeholder at most.
		case dep.Provided && dep.Eager: // Its constructor runs even with a stub.
			in.endedEarly = fmt.Errorf("the constructor of %v could dial its server", dep.Spec)
		case dep.Provided && (!stubbed || !graph.IsReplaced(fxcompat.KeyOf(dep.Type, dep.GraphName()))):
			in.endedEarly = fmt.Errorf("the constructor of %v could dial its server: to build on, give one client to both drill.Stub and fx.Replace", dep.Spec)
		case dep.Eager && !stubbed:
			in.endedEarly = fmt.Errorf("%v could dial its server: to build on, give it a drill.Stub", dep.Spec)
		}
	}
	if in.endedEarly != nil {
		return errInspected
	}
	return nil
}

// Wrap returns a driver that makes no call to a server, and whose client cannot either.
// If the graph needs a client and there is no placeholder, the build ends there.
func (in *inspector) Wrap(spec *watch.Spec, declared *watch.Driver) (*watch.Driver, error) {
	if spec.Eager && spec.Handle == nil && !declared.Off { // deps.AddCritical waits on the spot.
		in.app.EagerWait += spec.Timeout
	}
	driver := *declared.Unwatched()
	driver.Recover = nil
	if declared.Substitute {
		driver.Check = func(context.Context, *watch.Client) error { return nil }
		return &driver, nil
	}
	if !declared.Off && (spec.Eager || spec.HasBareClient()) {
		in.withheld.Store(true)
	}
	driver.Check = func(context.Context, *watch.Client) error { return errWithheld }
	driver.Fetch = func(context.Context) (any, error) { return nil, errWithheld }
	switch {
	case declared.Given != nil: // The graph has built it.
	case spec.HasBareClient() && declared.Placeholder != nil && !declared.Dials && (!spec.Eager || declared.Off):
		driver.Open = func(context.Context) (*watch.Client, error) { return declared.Placeholder(), nil }
	default:
		driver.Open = func(context.Context) (*watch.Client, error) { return nil, errWithheld }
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
