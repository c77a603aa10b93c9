package lifecycle_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func sleeping(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestOnStopHookGetsAllButASmallTail(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(r.criticalDB(), appending(r.notingHook("a"), fx.Hook{OnStop: sleeping(13 * time.Second)}))
		r.startAndStop()
		r.events.want(r.T, "up db", "start a", "stop a", "close db")
	})
}

func TestStopWithoutADeadlineHasTheStopTimeout(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(fx.StopTimeout(time.Minute), r.criticalDB(), appending(fx.Hook{OnStop: sleeping(50 * time.Second)}))
		r.must(r.start())
		r.must(r.app.Stop(context.Background()))
	})
}

func TestDrainDelayIsWaitedOnceReadyHasBeenAsked(t *testing.T) {
	for asked, want := range map[bool]time.Duration{false: 0, true: 5 * time.Second} {
		withHarness(t, func(r *harness) {
			r.build()
			r.must(r.start())
			if asked && !r.service.Ready() {
				r.Error("not ready")
			}
			r.must(r.takes(want, r.stop))
		})
	}
}

// failingUntil is a critical dependency that refuses from a second after the start began.
func failingUntil(r *harness, until time.Duration) fx.Option {
	driver, began := notingDriver[dbClient](r, "db", 0), time.Now()
	driver.Check = func(context.Context, *dbClient) error {
		if at := time.Since(began); at >= time.Second && at < until {
			return errRefused
		}
		return nil
	}
	return fx.Options(fx.StartTimeout(time.Hour), deps.Critical("db", 20*time.Second, driver))
}

func TestServiceFirstTurnsReadyOnlyWithItsCriticalDependencies(t *testing.T) {
	migration := appending(fx.Hook{OnStart: sleeping(time.Minute)})
	t.Run("one comes back after a long hook", func(t *testing.T) {
		withHarness(t, func(r *harness) {
			began := time.Now()
			r.build(failingUntil(r, 70*time.Second), migration)
			r.must(r.start())
			if took := time.Since(began); took < 70*time.Second || !r.service.Ready() {
				r.Errorf("the start took %v, and ready is %v", took, r.service.Ready())
			}
			r.must(r.stop())
		})
	})
	t.Run("one stays away", func(t *testing.T) {
		withHarness(t, func(r *harness) {
			r.build(failingUntil(r, time.Hour), migration)
			wantErrorWith(r.T, r.takes(80*time.Second, r.start), `"db"`, "went down during the start", "connection refused")
		})
	})
	t.Run("one goes during a hold", func(t *testing.T) {
		withHarness(t, func(r *harness) {
			r.build(failingUntil(r, 2*time.Minute))
			release := r.service.Hold("warm-up")
			r.must(r.start())
			time.Sleep(time.Minute)
			release()
			during := r.service.Ready()
			time.Sleep(2 * time.Minute)
			if during || !r.service.Ready() {
				r.Errorf("ready is %v during the outage, and %v after it", during, r.service.Ready())
			}
			r.must(r.stop())
		})
	})
	t.Run("a failed Eager one is replaced", func(t *testing.T) {
		withHarness(t, func(r *harness) {
			replacement := new(int)
			failing := notingDriver[int](r, "replaced", 0)
			failing.Check = func(_ context.Context, client *int) error {
				if client != replacement {
					return deps.Misconfigured(errRefused)
				}
				return nil
			}
			r.build(r.criticalDB(deps.Eager()), deps.Critical("replaced", time.Second, failing, deps.Eager()), fx.Replace(replacement),
				refusedQueue(r, 3*time.Second))
			wantErrorWith(r.T, r.takes(3*time.Second, r.start), `"queue"`, "within 3s")
		})
	})
}

func TestFailingValidateAppLeavesAnotherApplicationAlone(t *testing.T) {
	withHarness(t, func(r *harness) {
		shared := fx.Options(lifecycle.Module(lifecycle.Config{}), r.criticalDB())
		r.must(r.assemble(shared))
		wantErrorWith(r.T, fx.ValidateApp(fx.NopLogger, shared, fx.Invoke(func(*queueClient) {})), "missing")
		r.startAndStop()
		r.events.want(r.T, "up db", "close db")
	})
}

func TestProbesAnswerDuringAnEagerMigration(t *testing.T) {
	for name, failure := range map[string]error{"it succeeds": nil, "it fails": errRefused} {
		t.Run(name, func(t *testing.T) {
			r := &harness{T: t}
			client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 20 * time.Second}
			probe := func(path string) string {
				response, err := client.Get("http://" + r.service.Addr().String() + path)
				if err != nil {
					return "refused"
				}
				defer response.Body.Close()
				body, _ := io.ReadAll(response.Body)
				return string(body)
			}
			// The migration stands in a module that fx invokes before ours.
			err := r.assemble(fx.Module("service", deps.Critical("db", time.Minute, notingDriver[dbClient](r, "db", 0), deps.Eager()),
				fx.Invoke(func(_ *dbClient, s *lifecycle.Service) error {
					r.service = s
					r.events.add(probe("/livez") + " " + probe("/readyz"))
					return failure
				})), lifecycle.Module(lifecycle.Config{Addr: "127.0.0.1:0", DrainDelay: -1}))
			if failure == nil {
				r.must(err)
				r.must(r.start())
				if got := probe("/readyz"); got != "OK" {
					t.Errorf("after the start, readiness is %q", got)
				}
				r.must(r.stop())
			}
			r.events.want(t, "up db", "OK starting", "close db")
			if got := probe("/livez"); got != "refused" {
				t.Errorf("in the end, liveness is %q", got)
			}
		})
	}
}

// blockingLog blocks once it is told to, as a full pipe does, until the test is over.
type blockingLog struct {
	*harness
	blocked atomic.Bool
}

func (l *blockingLog) Write(line []byte) (int, error) {
	if l.blocked.Load() {
		<-l.Context().Done()
	}
	return len(line), nil
}

func TestBlockedLogHoldsUpNeitherStatesNorTheStop(t *testing.T) {
	withHarness(t, func(r *harness) {
		log := &blockingLog{harness: r}
		var db *deps.Handle[*dbClient]
		r.app = fx.New(fx.NopLogger, fx.Supply(slog.New(slog.NewTextHandler(log, nil))), lifecycle.Module(lifecycle.Config{}),
			failingUntil(r, time.Minute), takingTraffic(), appending(r.notingHook("a")), fx.Populate(&db))
		r.must(r.start())
		log.blocked.Store(true)
		for _, want := range []deps.State{deps.Down, deps.Up} {
			time.Sleep(40 * time.Second)
			if got := db.Status().State; got != want {
				r.Errorf("the state is %v, want %v", got, want)
			}
		}
		r.must(r.stop())
		r.events.want(r.T, "start a", "stop a", "close db")
	})
}

func TestProvidedClientIsCheckedUntilItsOwnHookStops(t *testing.T) {
	withHarness(t, func(r *harness) {
		var checks, atClose atomic.Int32
		driver := deps.Driver[*dbClient]{Check: func(context.Context, *dbClient) error { checks.Add(1); return nil }}
		slowStop := appending(fx.Hook{OnStop: sleeping(4 * time.Second)})
		r.build(slowStop, deps.Critical("db", time.Second, deps.Provided(driver), deps.CheckEvery(time.Second)), slowStop,
			fx.Provide(func(lc fx.Lifecycle) *dbClient {
				lc.Append(fx.StopHook(func() { atClose.Store(checks.Load()) }))
				return new(dbClient)
			}))
		r.startAndStop()
		if atClose.Load() < 4 || checks.Load() != atClose.Load() {
			r.Errorf("%d checks before the client was closed, and %d in all", atClose.Load(), checks.Load())
		}
	})
}
