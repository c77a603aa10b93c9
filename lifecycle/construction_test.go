package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/lifecycle"
)

type catalog struct{}

func newCatalog() *catalog { time.Sleep(5 * time.Second); return new(catalog) }
func migrate()             { time.Sleep(5 * time.Second) }

func TestTheTimelineNamesWhatWasSlowInNew(t *testing.T) {
	useCatalog := fx.Invoke(func(*catalog) {})
	var quick []fx.Option
	for range 500 {
		quick = append(quick, fx.Invoke(func() { time.Sleep(10 * time.Millisecond) }))
	}
	for name, c := range map[string]struct {
		option fx.Option
		want   string
	}{
		"a constructor": {fx.Options(fx.Provide(newCatalog), useCatalog), "constructor lifecycle_test.newCatalog"},
		"an annotated one": {
			fx.Options(fx.Provide(fx.Annotate(newCatalog, fx.ResultTags(`name:"a/b"`))), fx.Invoke(fx.Annotate(func(*catalog) {}, fx.ParamTags(`name:"a/b"`)))),
			"constructor lifecycle_test.newCatalog",
		},
		"one in a module": {fx.Module("shop", fx.Provide(newCatalog), useCatalog), "constructor lifecycle_test.newCatalog"},
		"one in a module with its own logger": {
			fx.Module("shop", fx.NopLogger, fx.Provide(newCatalog), useCatalog),
			"constructor lifecycle_test.newCatalog",
		},
		"one for fx's logger": {
			fx.Options(fx.Provide(newCatalog), fx.WithLogger(func(*catalog) fxevent.Logger { return fxevent.NopLogger })),
			"setup main, fx itself or what its logger needs",
		},
		"one for a module's logger": {
			fx.Module("shop", fx.Provide(newCatalog), fx.WithLogger(func(*catalog) fxevent.Logger { return fxevent.NopLogger })),
			"setup other work in fx.New",
		},
		"an invoke":       {fx.Invoke(migrate), "invoke lifecycle_test.migrate"},
		"many quick ones": {fx.Options(quick...), "setup other work in fx.New"},
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				var recorder *status.Recorder
				app := fx.New(fx.NopLogger, fx.Supply(r.logger()), lifecycle.Module(lifecycle.Config{}), c.option, r.criticalDB(), fx.Populate(&recorder))
				r.must(app.Start(r.Context()))
				s := recorder.Snapshot()
				r.wantTexts(stepsOf(s), " 0s-5s true", "critical 5s-6s false")
				if got := fmt.Sprint(s.Start[0].Kind, " ", s.Start[0].Name); got != c.want {
					r.Errorf("the slow step is %q, want %q", got, c.want)
				}
				r.must(app.Stop(r.Context()))
			})
		})
	}
}

func TestAnEagerWaitIsNoConstructorsTime(t *testing.T) {
	withHarness(t, func(r *harness) {
		var recorder *status.Recorder
		var during status.Snapshot
		r.build(r.criticalDB(deps.Eager()), fx.Populate(&recorder), fx.Invoke(func(*dbClient) {
			time.Sleep(500 * time.Millisecond)
			during = recorder.Snapshot()
		}))
		r.wantTexts(during.NotReady, "invoke lifecycle_test.TestAnEagerWaitIsNoConstructorsTime")
		r.must(r.start())
		r.wantTexts(stepsOf(recorder.Snapshot()), "critical 0s-1s true", "invoke 1s-1.5s false")
		r.must(r.stop())
	})
}
