package lifecycle_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/leaktest"
	"github.com/readyfx/readyfx/internal/parallel"
	"github.com/readyfx/readyfx/lifecycle"
)

const childSceneVariable = "LIFECYCLE_TEST_SCENE"

func TestMain(m *testing.M) {
	if scene := os.Getenv(childSceneVariable); scene != "" {
		childMain(scene)
		return
	}
	parallel.Allow(64)
	leaktest.VerifyTestMain(m)
}

// pausedLimit is the timeout of the calls, and of the heartbeat, in a process that is paused.
const pausedLimit = 2 * time.Second

// callUntilTimeout makes enough calls to open the circuit, and beats only after them.
func callUntilTimeout(s *lifecycle.Service, cache *deps.Handle[*dbClient]) {
	heartbeat := s.Heartbeat("loop", pausedLimit)
	defer heartbeat.Stop()
	var running, ended sync.WaitGroup
	for range 10 {
		running.Add(1)
		ended.Go(func() {
			_ = cache.Do(context.Background(), func(ctx context.Context, _ *dbClient) error {
				running.Done()
				<-ctx.Done()
				return ctx.Err()
			})
		})
	}
	running.Wait()
	fmt.Println("calls are running")
	ended.Wait()
	time.Sleep(50 * time.Millisecond) // The heartbeat's timer is due too.
	fmt.Println("calls have timed out:", cache.Status().Breaker, cache.Status().State)
}

// slowToCheck is a healthy dependency whose check needs the process to run for a while.
func slowToCheck() deps.Driver[*queueClient] {
	return deps.Driver[*queueClient]{
		New: func() (*queueClient, error) { return new(queueClient), nil },
		Check: func(ctx context.Context, _ *queueClient) error {
			time.Sleep(pausedLimit / 10)
			return ctx.Err()
		},
	}
}

// childMain is the service that the tests of signals run as a process.
func childMain(scene string) {
	cfg := lifecycle.Config{Addr: "127.0.0.1:0", DrainDelay: time.Hour} // Only a second Ctrl-C ends it.
	db := deps.Driver[*dbClient]{
		New:   func() (*dbClient, error) { return new(dbClient), nil },
		Check: func(context.Context, *dbClient) error { return nil },
		Close: func(context.Context, *dbClient) error { fmt.Println("db is closed"); return nil },
	}
	untilStdinCloses := func() { _, _ = io.Copy(io.Discard, os.Stdin) }
	settled := func() { fmt.Println("settled") } // main has had its time to ask for signals
	extra := fx.Options()
	switch scene {
	case "db down":
		db.Check = func(context.Context, *dbClient) error { return errRefused }
	case "hook hangs":
		extra = appending(fx.StartHook(func() { fmt.Println("hook is hanging"); untilStdinCloses() }))
	case "hook cleans up":
		extra = appending(fx.StartHook(func(ctx context.Context) error {
			fmt.Println("hook is running")
			<-ctx.Done()
			time.Sleep(300 * time.Millisecond)
			fmt.Println("lock is released")
			return ctx.Err()
		}))
	case "long delay":
		cfg.DrainDelay = 2 * time.Second
	case "short delay", "asks fx late":
		cfg.DrainDelay = 100 * time.Millisecond
	case "shuts itself down":
		cfg.DrainDelay = 2 * time.Second
		extra = fx.Invoke(func(s fx.Shutdowner) { settled = func() { _ = s.Shutdown() } })
	case "paused":
		cfg.DrainDelay = -1
		extra = fx.Options(deps.Optional("cache", db, deps.Named(), deps.Breaker(breaker.Config{Timeout: pausedLimit})),
			deps.Optional("slow", slowToCheck(), deps.Named(), deps.CheckEvery(time.Millisecond), deps.DownAfter(1), deps.AttemptTimeout(pausedLimit)),
			fx.Invoke(fx.Annotate(func(s *lifecycle.Service, cache *deps.Handle[*dbClient]) {
				settled = func() { callUntilTimeout(s, cache) }
			}, fx.ParamTags("", `name:"cache"`))))
	case "few descriptors":
		cfg.DrainDelay = -1
	case "server dies":
		cfg.DrainDelay = -1
		extra = fx.Invoke(func(s *lifecycle.Service) {
			s.Attach("rpc", func() error { untilStdinCloses(); return errRefused }, func(context.Context) error { return nil })
		})
	}
	app := fx.New(fx.NopLogger, fx.StartTimeout(time.Hour), fx.StopTimeout(2*time.Hour),
		fx.Supply(slog.New(slog.NewTextHandler(os.Stdout, nil)), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})),
		lifecycle.Module(cfg), lifecycle.Serve[http.HandlerFunc](), deps.Critical("db", time.Minute, db), extra,
		appending(fx.StartHook(func() { time.AfterFunc(2*time.Second, settled) })))

	var wait func()
	switch scene {
	case "never asks":
		wait = untilStdinCloses
	case "asks fx late":
		wait = func() { time.Sleep(200 * time.Millisecond); <-app.Wait() }
	case "own handler":
		own := make(chan os.Signal, 1)
		signal.Notify(own, os.Interrupt)
		wait = func() { <-own }
	default:
		app.Run()
		return
	}
	if err := app.Start(context.Background()); err != nil {
		panic(err)
	}
	wait()
	if err := app.Stop(context.Background()); err != nil {
		panic(err)
	}
}
