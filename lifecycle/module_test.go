package lifecycle_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestNestedModuleIsRefusedBeforeAnythingConnects(t *testing.T) {
	withHarness(t, func(r *harness) {
		err := r.assemble(fx.Module("all", r.criticalDB(deps.Eager()), lifecycle.Module(lifecycle.Config{})))
		wantErrorWith(r.T, err, "nested in the fx.Module", "module_test.go:", "fx.Options")
		r.events.want(r.T)
	})
}

func TestSecondModuleIsRefused(t *testing.T) {
	withHarness(t, func(r *harness) {
		err := r.assemble(lifecycle.Module(lifecycle.Config{}), fx.Module("other", lifecycle.Module(lifecycle.Config{})))
		wantErrorWith(r.T, err, "given twice", "module_test.go:", "keep one")
	})
}

func TestSecondStartIsRefused(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(r.criticalDB(), appending(r.notingHook("a")))
		r.startAndStop()
		wantErrorWith(r.T, r.start(), "second time", "fx.New")
		r.must(r.stop())
		r.events.want(r.T, "up db", "start a", "stop a", "close db")
	})
}

func TestOneOptionServesSeveralApplications(t *testing.T) {
	withHarness(t, func(r *harness) {
		shared := fx.Options(lifecycle.Module(lifecycle.Config{}), r.criticalDB(deps.Eager()))
		r.must(r.assemble(shared))
		other := &harness{T: r.T}
		wantErrorWith(r.T, other.assemble(shared, fx.Invoke(func() error { return errRefused })), "connection refused")
		r.events.want(r.T, "up db", "close db") // that of the failed fx.New alone
		r.startAndStop()
		r.events.wantCount(r.T, 2, "close db")
	})
}

func TestConfigComesFromTheGraph(t *testing.T) {
	build := func(delay time.Duration) lifecycle.Config { return lifecycle.Config{DrainDelay: delay} }
	replace := fx.Replace(build(2 * time.Second))
	for name, module := range map[string]fx.Option{
		"ModuleFrom":          fx.Options(lifecycle.ModuleFrom(build), fx.Supply(2*time.Second)),
		"Module replaced":     fx.Options(lifecycle.Module(lifecycle.Config{Addr: "invalid"}), replace),
		"ModuleFrom replaced": fx.Options(lifecycle.ModuleFrom(build), replace),
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				r.must(r.assemble(module, takingTraffic()))
				r.must(r.start())
				r.must(r.takes(2*time.Second, r.stop))
			})
		})
	}
	wantErrorWith(t, fx.New(fx.NopLogger, lifecycle.ModuleFrom[int](nil)).Err(), "nil function")
}

func TestValidateAppRunsNothing(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.must(fx.ValidateApp(fx.NopLogger, lifecycle.Module(lifecycle.Config{}), r.criticalDB(deps.Eager())))
		r.events.want(r.T)
	})
}

func TestChildModuleMayDecorateLifecycle(t *testing.T) {
	withHarness(t, func(r *harness) {
		decorator := func(lc fx.Lifecycle) fx.Lifecycle { r.events.add("decorate"); return lc }
		r.build(r.criticalDB(), fx.Module("child", fx.Decorate(decorator), appending(r.notingHook("a"))))
		r.startAndStop()
		r.events.want(r.T, "decorate", "up db", "start a", "stop a", "close db")
	})
}

// fx does not document this order, and the bootstrap module stands on it.
func TestFxBuildsAModulesLoggerAfterTheRootsAndBeforeAnyInvoke(t *testing.T) {
	run := func(extra fx.Option) *journal {
		var events journal
		logger := func(name string) fx.Option {
			return fx.WithLogger(func() fxevent.Logger { events.add(name); return fxevent.NopLogger })
		}
		fx.New(fx.Module("first", fx.Invoke(func() { events.add("invoke") })), extra, fx.Module("last", logger("child")), logger("root"))
		return &events
	}
	run(fx.Options()).want(t, "root", "child", "invoke")
	run(fx.Supply(1, 2)).want(t, "root", "child")
}

func TestClashIsExplainedAfterAFailedProvide(t *testing.T) {
	withHarness(t, func(r *harness) {
		err := r.assemble(lifecycle.Module(lifecycle.Config{}), r.criticalDB(),
			deps.Critical("replica", time.Second, notingDriver[dbClient](r, "replica", 0)))
		wantErrorWith(r.T, err, `"db"`, `"replica"`, "deps.Named()")
	})
}

func TestUnrelatedProvideFailureGetsNoNoise(t *testing.T) {
	err := fx.New(fx.NopLogger, fx.Supply(1, 2), lifecycle.Module(lifecycle.Config{})).Err()
	wantErrorWith(t, err, "already provided")
	if err != nil && strings.Contains(err.Error(), "orchestrator") {
		t.Errorf("the error speaks of the module's insides: %v", err)
	}
}

func TestLoggerWithAHookIsBuiltOnceAndGetsTheLastLines(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.app = fx.New(r.criticalDB(), appending(r.notingHook("a")), lifecycle.Module(lifecycle.Config{}),
			fx.WithLogger(func(*slog.Logger) fxevent.Logger { return fxevent.NopLogger }),
			fx.Provide(func(lc fx.Lifecycle) *slog.Logger {
				r.events.add("build logger")
				lc.Append(fx.Hook{OnStop: func(context.Context) error {
					r.log.wantCount(r.T, 1, "service has stopped")
					r.events.add("sync logger")
					return nil
				}})
				return r.logger()
			}))
		r.startAndStop()
		r.events.want(r.T, "build logger", "up db", "start a", "stop a", "close db", "sync logger")
	})
}

func TestServeWithoutModuleSaysWhatToAdd(t *testing.T) {
	app := fx.New(fx.NopLogger, fx.Provide(http.NewServeMux), lifecycle.Serve[*http.ServeMux]())
	wantErrorWith(t, app.Err(), "lifecycle.Serve (module_test.go:", "add lifecycle.Module")
}
