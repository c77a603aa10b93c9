package flags

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// The pin of use-grpc is true, so false is a live answer, and one for its context alone.
var liveFalse = answering(false, openfeature.TargetingMatchReason)

func hangUntil(release <-chan struct{}) script {
	return func(context.Context, string, any, openfeature.FlattenedContext) reply {
		<-release
		return liveFalse
	}
}

func TestStatelessProviderGoesDownAndComesBack(t *testing.T) {
	for cause, outage := range map[string]script{
		"connection refused": func(context.Context, string, any, openfeature.FlattenedContext) reply { return unreachable },
		"did not answer": func(ctx context.Context, _ string, _ any, _ openfeature.FlattenedContext) reply {
			<-ctx.Done()
			return failing(openfeature.NewGeneralResolutionError(ctx.Err().Error()))
		},
	} {
		bubble(t, cause, func(t *testing.T) {
			live := newStateless(liveFalse)
			live.follow(outage)
			s := start(t, Config{Provider: live.build})
			for range 2 { // at boot, then in mid-life, both with no traffic
				pass(20 * time.Second)
				s.wantStatus(deps.Down, cause)
				for range 20 {
					s.wantFor("a newcomer", true)
				}
				live.always(liveFalse)
				pass(15 * time.Second)
				s.wantStatus(deps.Up, "")
				s.wantBool("use-grpc", true, false, "")
				live.follow(outage)
			}
			if s.log.count("hunter2") > 0 {
				t.Error("the log holds a password")
			}
		})
	}
}

func TestBrokenFlagDoesNotCutOffHealthyOnes(t *testing.T) {
	for _, err := range []openfeature.ResolutionError{
		openfeature.NewGeneralResolutionError("bad rule"),
		openfeature.NewParseErrorResolutionError("bad rule"),
	} {
		bubble(t, err.Error(), func(t *testing.T) {
			live := newStateless(liveFalse)
			s := start(t, Config{Provider: live.build})
			// The probe's own key is among those that fail.
			live.follow(func(_ context.Context, key string, _ any, _ openfeature.FlattenedContext) reply {
				if key == "healthy" {
					return liveFalse
				}
				return failing(err)
			})
			for range 30 {
				for range 30 {
					s.wantBool("use-grpc", false, true, "pin")
				}
				s.wantBool("healthy", true, false, "")
				pass(time.Second)
				s.wantStatus(deps.Up, "")
			}
			if n := s.log.count("flag=use-grpc"); n != 1 {
				t.Errorf("the broken flag was logged %d times", n)
			}
		})
	}
}

func TestTimeoutsOpenTheCircuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse)}
		s := start(t, Config{Provider: live.build})
		live.follow(hangUntil(hang(t)))
		began := time.Now()
		wantContains(t, s.wantBool("use-grpc", false, true, "pin"), "timed out after 200ms")
		for range 50 {
			s.wantBool("use-grpc", false, true, "pin")
		}
		if took, state := time.Since(began), s.registry.Snapshot()[0].Breaker; took != 5*defaultTimeout || state != breaker.Open {
			t.Errorf("took %v, and the circuit is %v", took, state)
		}
		pass(time.Minute)
		s.wantStatus(deps.Down, "") // though the provider sent no event
		if n := live.timesAsked(probeKey); n > maxHungProbes*maxAlive {
			t.Errorf("%d probes hang", n)
		}
	})
}

func TestAnAnswerThatMissesItsCallersDeadlineServesTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := newStateless(liveFalse)
		s := start(t, Config{Provider: live.build})
		live.follow(production(func(string, any) reply { time.Sleep(50 * time.Millisecond); return liveFalse }))
		for i := range 30 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			began := time.Now()
			s.wantUnder(ctx, "ada", i == 0)
			if cancel(); time.Since(began) != time.Millisecond {
				t.Errorf("the caller was held for %v", time.Since(began))
			}
			pass(time.Second)
		}
		s.wantBool("use-grpc", true, false, "")
	})
}

func TestAKillSwitchArrivesFromAServiceThatIsSlowerThanTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var on atomic.Bool
		on.Store(true)
		live := newStateless(liveFalse)
		live.follow(func(ctx context.Context, key string, _ any, _ openfeature.FlattenedContext) reply {
			select {
			case <-time.After(300 * time.Millisecond):
				return answering(on.Load() || key == "busy", openfeature.StaticReason)
			case <-ctx.Done():
				return failing(openfeature.NewGeneralResolutionError(ctx.Err().Error()))
			}
		})
		s := start(t, Config{Provider: live.build})
		pass(10 * time.Second)
		// The busy flag takes every trial of the circuit.
		traffic := func(seconds int) {
			for range 10 * seconds {
				s.client.Boolean(t.Context(), "busy", false, anyone)
				s.client.Boolean(t.Context(), "use-grpc", true, anyone)
				pass(100 * time.Millisecond)
			}
		}
		traffic(10)
		on.Store(false)
		before, began := live.timesAsked("use-grpc"), time.Now()
		traffic(2)
		s.wantBool("use-grpc", true, false, "last")
		if asked, took := live.timesAsked("use-grpc")-before, time.Since(began); asked > 10 || took > 3*time.Second {
			t.Errorf("20 rounds took %v, and asked for the flag %d times", took, asked)
		}
	})
}

func TestAProviderThatTakesOursPlaceIsAWarning(t *testing.T) {
	for name, cfg := range map[string]Config{"live": {Provider: newStateless(liveFalse).build}, "pins only": {}} {
		bubble(t, name, func(t *testing.T) {
			s := start(t, cfg)
			if err := s.provider.ShutdownWithContext(t.Context()); err != nil { // So the SDK does.
				t.Fatal(err)
			}
			pass(2 * checkEvery)
			warning := s.registry.Snapshot()[0].Warning
			if s.log.count("the pins are out of use") != 1 || cfg.Provider != nil && !errors.Is(warning, errUnregistered) {
				t.Errorf("the warning is %v, and it was logged %d times", warning, s.log.count("the pins are out of use"))
			}
		})
	}
	bubble(t, "but not after the stop", func(t *testing.T) {
		s := start(t, Config{})
		s.stop()
		if err := s.provider.ShutdownWithContext(t.Context()); err != nil || s.log.count("out of use") > 0 {
			t.Errorf("got %v, and %d warnings", err, s.log.count("out of use"))
		}
	})
}

func TestTheSDKTellsOfAProviderThatTakesOursPlace(t *testing.T) {
	var log logBuffer
	app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.NewTextHandler(&log, nil))),
		lifecycle.Module(lifecycle.Config{}), Module(Config{Pins: testPins, Domain: t.Name()}))
	defer app.RequireStart().RequireStop()
	if err := openfeature.SetNamedProviderAndWait(t.Name(), openfeature.NoopProvider{}); err != nil {
		t.Fatal(err)
	}
	for began := time.Now(); log.count("the pins are out of use") == 0; time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("no warning was logged")
		}
	}
}

func TestHungEvaluationsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := newStateless(liveFalse)
		s := start(t, Config{Provider: live.build})
		release, before := make(chan struct{}), live.timesAsked("use-grpc")
		live.follow(func(ctx context.Context, key string, d any, a openfeature.FlattenedContext) reply {
			if key != "use-grpc" || len(a) == 0 {
				return liveFalse
			}
			return hangUntil(release)(ctx, key, d, a)
		})
		for range 3 {
			var callers sync.WaitGroup
			for range maxHung + 50 {
				callers.Go(func() { s.wantFor("ada", true) })
			}
			callers.Wait()
			pass(10 * time.Second)
		}
		if n := live.timesAsked("use-grpc") - before; n < maxHung || n > maxHung+100 {
			t.Errorf("%d evaluations hang", n)
		}
		close(release)
		pass(10 * time.Second)
		s.wantBool("use-grpc", true, false, "")
	})
}

func TestAilingProviderIsAskedUntilFatal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse)}
		s := start(t, Config{Provider: live.build})
		first := live.newest.Load()
		for _, event := range []openfeature.EventType{openfeature.ProviderStale, openfeature.ProviderError} {
			first.emit(openfeature.ProviderStale, openfeature.ProviderEventDetails{})
			first.emit(event, openfeature.ProviderEventDetails{Message: "stream lost"})
			first.emit("UNHEARD_OF", openfeature.ProviderEventDetails{})
			pass(time.Minute)
			s.wantStatus(deps.Down, "stream lost")
			s.wantBool("use-grpc", true, false, "")
			first.emit(openfeature.ProviderReady, openfeature.ProviderEventDetails{})
			pass(10 * time.Second)
			s.wantStatus(deps.Up, "")
		}
		if live.built.Load() != 1 || live.timesAsked(probeKey) > 3 {
			t.Errorf("built %d, probed %d times", live.built.Load(), live.timesAsked(probeKey))
		}
		for events := s.provider.EventChannel(); len(events) > 0; {
			if event := <-events; event.EventType != openfeature.ProviderConfigChange {
				t.Errorf("the SDK was sent %v, which changes its state", event.EventType)
			}
		}

		first.emit(openfeature.ProviderError, openfeature.ProviderEventDetails{ErrorCode: openfeature.ProviderFatalCode})
		synctest.Wait()
		wantContains(t, s.wantBool("use-grpc", true, false, "last"), "FATAL")
		pass(10 * time.Second)
		s.wantBool("use-grpc", true, false, "")

		live.always(failing(openfeature.NewProviderFatalResolutionError("revoked")))
		s.wantBool("use-grpc", true, false, "last")
		live.always(liveFalse)
		pass(10 * time.Second)
		s.wantBool("use-grpc", true, false, "")
		if live.inits.Load() != 3 || live.shutdowns.Load() != 2 {
			t.Errorf("%d Init and %d Shutdown calls, want 3 and 2", live.inits.Load(), live.shutdowns.Load())
		}
	})
}

func TestProviderThatBlocksForever(t *testing.T) {
	for _, step := range []string{"constructor", "Init"} {
		bubble(t, step, func(t *testing.T) {
			live := &fleet{stateless: newStateless(liveFalse), onInit: func(*stateful) error { <-hang(t); return nil }}
			live.follow(func(context.Context, string, any, openfeature.FlattenedContext) reply { panic("asked before Init") })
			s := start(t, Config{Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
				provider, err := live.build(ctx)
				if step == "constructor" {
					<-hang(t)
				}
				return provider, err
			}})
			s.wantBool("use-grpc", false, true, "pin")
			pass(attemptTimeout)
			s.wantStatus(deps.Down, "has not returned")
			pass(time.Hour)
			s.wantStatus(deps.Down, "")
			s.wantBool("use-grpc", false, true, "pin")
			if built, asked := live.built.Load(), live.timesAsked("use-grpc")+live.timesAsked(probeKey); built != maxStarting || asked > 0 {
				t.Errorf("built %d providers and asked them %d times", built, asked)
			}
			if took := s.stop(); took > briefWait {
				t.Errorf("stop took %v", took)
			}
		})
	}
}

func TestFailedStartIsRetriedOnANewInstance(t *testing.T) {
	for name, onInit := range map[string]func(*stateful) error{
		"slower than an attempt": func(*stateful) error { time.Sleep(8 * time.Second); return nil },
		"fails, then panics": func(s *stateful) error {
			s.emit(openfeature.ProviderError, openfeature.ProviderEventDetails{})
			switch s.number {
			case 1:
				return errors.New("refused")
			case 2:
				panic("boom")
			}
			s.emit(openfeature.ProviderReady, openfeature.ProviderEventDetails{})
			return nil
		},
	} {
		bubble(t, name, func(t *testing.T) {
			live := &fleet{stateless: newStateless(liveFalse), onInit: onInit, onShutdown: func(s *stateful) {
				s.emit(openfeature.ProviderStale, openfeature.ProviderEventDetails{}) // blocks unless drained
			}}
			s := start(t, Config{Provider: live.build})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := s.provider.Wait(ctx); err != nil {
				t.Fatal(err)
			}
			s.wantBool("use-grpc", true, false, "")
			s.stop()
			pass(10 * time.Second)
			if n := live.built.Load(); n < 2 || live.inits.Load() != n || live.shutdowns.Load() != n {
				t.Errorf("built %d, with %d Init and %d Shutdown calls", n, live.inits.Load(), live.shutdowns.Load())
			}
		})
	}
}

func TestBadConstructorShowsItsCause(t *testing.T) {
	for cause, build := range map[string]func(context.Context) (openfeature.FeatureProvider, error){
		"neither a provider nor an error": func(context.Context) (openfeature.FeatureProvider, error) { return nil, nil },
		"panicked: boom":                  func(context.Context) (openfeature.FeatureProvider, error) { panic("boom") },
		"no address": func(context.Context) (openfeature.FeatureProvider, error) {
			return nil, deps.Misconfigured(errors.New("no address"))
		},
	} {
		bubble(t, cause, func(t *testing.T) {
			s := start(t, Config{Provider: build})
			s.wantStatus(deps.Down, cause)
			wantContains(t, s.wantBool("use-grpc", false, true, "pin"), cause)
			if got := s.registry.Snapshot()[0].Misconfigured; got != (cause == "no address") {
				t.Errorf("Misconfigured is %v", got)
			}
		})
	}
}

func TestShutdownThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse), onShutdown: func(*stateful) { <-hang(t) }}
		s := start(t, Config{Provider: live.build})
		if took := s.stop(); took > attemptTimeout || s.log.count("Shutdown has not returned") == 0 {
			t.Errorf("stop took %v, or did not log why", took)
		}
		s.wantBool("use-grpc", false, true, "pin")
	})
}

func TestOnlyTheServicesOwnAnswersOverruleFailedProbes(t *testing.T) {
	for reason, want := range map[openfeature.Reason]deps.State{openfeature.CachedReason: deps.Down, openfeature.StaticReason: deps.Up} {
		bubble(t, string(reason), func(t *testing.T) {
			live := newStateless(answering(true, openfeature.StaticReason))
			s := start(t, Config{Provider: live.build})
			live.follow(func(_ context.Context, key string, _ any, attributes openfeature.FlattenedContext) reply {
				if key == "use-grpc" && attributes[openfeature.TargetingKey] != probeKey {
					return answering(true, reason)
				}
				return unreachable
			})
			for range 600 {
				s.wantBool("use-grpc", false, true, "")
				pass(100 * time.Millisecond)
			}
			s.wantStatus(want, "")
		})
	}
}
