package lifecycle_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestPhasesKeepTheirOrderWhereverModuleStands(t *testing.T) {
	for place := range 5 {
		t.Run(fmt.Sprint(place), func(t *testing.T) {
			withHarness(t, func(r *harness) {
				hook := func(name string) fx.Option {
					note := func(event string) func() {
						return func() { r.events.add(fmt.Sprintf("%s %s ready=%t", event, name, r.service.Ready())) }
					}
					return appending(fx.StartStopHook(note("start"), note("stop")))
				}
				options := []fx.Option{hook("root"), fx.Module("child", hook("child")), r.criticalDB(), takingTraffic()}
				r.must(r.assemble(slices.Insert(options, place, fx.Options(lifecycle.Module(lifecycle.Config{})))...))

				r.must(r.takes(time.Second, r.start))
				if !r.service.Ready() {
					r.Error("not ready after the start")
				}
				time.AfterFunc(5*time.Second-1, func() { r.events.add(fmt.Sprint("delay ready=", r.service.Ready())) })
				r.must(r.stop())
				r.events.want(r.T, "up db", "start child ready=false", "start root ready=false",
					"delay ready=false", "stop root ready=false", "stop child ready=false", "close db")
			})
		})
	}
}

func TestStartWaitsForCriticalDependenciesAloneAndSideBySide(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(r.criticalDB(),
			deps.Critical("queue", 10*time.Second, notingDriver[queueClient](r, "queue", 2*time.Second)),
			deps.Optional("mute", deps.Driver[int]{
				Dial:  func(ctx context.Context) (int, error) { return 0, r.hang(ctx) },
				Check: func(context.Context, int) error { return nil },
			}))
		r.must(r.takes(2*time.Second, r.start))
		began := time.Now()
		r.must(r.stop())
		if took := time.Since(began); took > 3*time.Second {
			r.Errorf("the stop took %v, more than one AttemptTimeout", took)
		}
	})
}

func TestDrainDelay(t *testing.T) {
	held := fx.Invoke(func(s *lifecycle.Service) { s.Hold("warm-up") })
	for name, c := range map[string]struct {
		delay   time.Duration
		options []fx.Option
		want    time.Duration
	}{
		"default":     {0, []fx.Option{takingTraffic()}, 5 * time.Second},
		"given":       {time.Second, []fx.Option{takingTraffic()}, time.Second},
		"negative":    {-1, []fx.Option{takingTraffic()}, 0},
		"no traffic":  {0, nil, 0},
		"never ready": {0, []fx.Option{takingTraffic(), held}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withHarness(t, func(r *harness) {
				r.must(r.assemble(lifecycle.Module(lifecycle.Config{DrainDelay: c.delay}), fx.Options(c.options...)))
				r.must(r.start())
				r.must(r.takes(c.want, r.stop))
			})
		})
	}
}

func TestFailedStartSkipsTheDelayAndRollsBack(t *testing.T) {
	withHarness(t, func(r *harness) {
		failing := fx.Hook{OnStart: func(context.Context) error { return errRefused }, OnStop: r.note("stop failing")}
		r.build(takingTraffic(), r.criticalDB(), appending(r.notingHook("a"), failing, r.notingHook("c")))
		wantErrorWith(r.T, r.takes(time.Second, r.start), "OnStart hook", "harness_test.go:", "connection refused")
		r.must(r.takes(0, r.stop))
		r.events.want(r.T, "up db", "start a", "stop a", "close db")
	})
}
