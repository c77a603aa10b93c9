package flags

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/deps"
)

var noDetails openfeature.ProviderEventDetails

func refusing(*stateful) error { return errors.New("refused") }

func TestReadyAfterAFailedInit(t *testing.T) {
	for _, event := range []openfeature.EventType{openfeature.ProviderReady, openfeature.ProviderConfigChange} {
		bubble(t, string(event), func(t *testing.T) {
			live := &fleet{stateless: newStateless(liveFalse), onInit: refusing}
			s := start(t, Config{Provider: live.build, RetriesInit: true})
			pass(90 * time.Second)
			s.wantStatus(deps.Down, "refused")
			s.wantBool("use-grpc", false, true, "pin")

			live.newest.Load().emit(event, noDetails)
			synctest.Wait()
			s.wantBool("use-grpc", true, false, "")
			pass(time.Hour)
			s.wantStatus(deps.Up, "")
			if n := live.built.Load(); n != 1 {
				t.Errorf("built %d providers", n)
			}
		})
	}
}

func TestProviderSlowerThanItsOwnInitDeadlineComesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse)}
		var loading sync.Map
		live.onInit = func(s *stateful) error {
			loading.Store(s, time.AfterFunc(time.Second, func() { s.emit(openfeature.ProviderReady, noDetails) }))
			return errors.New("deadline exceeded")
		}
		live.onShutdown = func(s *stateful) {
			timer, _ := loading.Load(s)
			timer.(*time.Timer).Stop()
		}
		s := start(t, Config{Provider: live.build})
		pass(20 * time.Second)
		s.wantStatus(deps.Up, "")
		s.wantBool("use-grpc", true, false, "")
	})
}

func TestProviderThatRetriesInitIsSeldomReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse), onInit: refusing}
		start(t, Config{Provider: live.build, RetriesInit: true})
		pass(time.Hour)
		if n := live.built.Load(); n != 5 { // at 0, 2, 6, 14 and 30 minutes
			t.Errorf("built %d providers", n)
		}
	})
}

func TestRetriesInitWaitsForASlowInitButNotForAHungConstructor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse), onInit: func(*stateful) error {
			time.Sleep(time.Minute)
			return nil
		}}
		var hung atomic.Bool
		s := start(t, Config{RetriesInit: true, Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
			if !hung.Swap(true) {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return live.build(ctx)
		}})
		pass(80 * time.Second)
		s.wantStatus(deps.Up, "")
		if n := live.inits.Load(); n != 1 {
			t.Errorf("Init ran %d times", n)
		}
	})
}

func TestRetriesInitDoesNotWaitForAHopelessStart(t *testing.T) {
	for name, fail := range map[string]func() error{
		"FATAL": func() error { return &openfeature.ProviderInitError{ErrorCode: openfeature.ProviderFatalCode} },
		"panic": func() error { panic("boom") },
	} {
		bubble(t, name, func(t *testing.T) {
			live := &fleet{stateless: newStateless(liveFalse), onInit: func(s *stateful) error {
				if s.number == 1 {
					return fail()
				}
				return nil
			}}
			s := start(t, Config{Provider: live.build, RetriesInit: true})
			pass(10 * time.Second)
			s.wantStatus(deps.Up, "")
		})
	}
}

func TestProviderStuckInErrorServesUntilAStandbyIsReady(t *testing.T) {
	for _, ending := range []string{"the standby starts", "the first recovers", "the first turns FATAL", "stop"} {
		bubble(t, ending, func(t *testing.T) {
			var broken atomic.Bool
			live := &fleet{stateless: newStateless(liveFalse), onInit: func(s *stateful) error {
				if broken.Load() {
					return refusing(s)
				}
				return nil
			}}
			s := start(t, Config{Provider: live.build})
			first := live.newest.Load()
			broken.Store(true)
			first.emit(openfeature.ProviderError, openfeature.ProviderEventDetails{Message: "file removed"})
			for range 600 {
				pass(time.Second)
				s.wantBool("use-grpc", true, false, "")
			}
			s.wantStatus(deps.Down, "file removed")
			if n := live.built.Load(); n < 5 || n > 20 {
				t.Errorf("built %d providers in ten minutes", n)
			}

			wantAlive := int32(1)
			switch ending {
			case "the standby starts":
				broken.Store(false)
			case "the first recovers":
				first.emit(openfeature.ProviderReady, noDetails)
			case "the first turns FATAL":
				broken.Store(false)
				first.emit(openfeature.ProviderError, openfeature.ProviderEventDetails{ErrorCode: openfeature.ProviderFatalCode})
			case "stop":
				s.stop()
				wantAlive = 0
			}
			pass(maxInitTimeout + 10*time.Second)
			if wantAlive > 0 {
				s.wantStatus(deps.Up, "")
				s.wantBool("use-grpc", true, false, "")
			}
			if alive := live.built.Load() - live.shutdowns.Load(); alive != wantAlive {
				t.Errorf("%d providers are alive, want %d", alive, wantAlive)
			}
		})
	}
}

func TestProviderInUseIsNeverItsOwnStandby(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse)}
		only, err := live.build(t.Context())
		s := start(t, Config{Provider: func(context.Context) (openfeature.FeatureProvider, error) { return only, err }})
		live.newest.Load().emit(openfeature.ProviderError, noDetails)
		pass(time.Minute)
		s.wantStatus(deps.Down, "build a new one at each call")
		if inits, shutdowns := live.inits.Load(), live.shutdowns.Load(); inits != 1 || shutdowns != 0 {
			t.Errorf("%d Init and %d Shutdown calls, want 1 and 0", inits, shutdowns)
		}
	})
}

func TestProviderWithHalfOpenConnectionsIsReplaced(t *testing.T) {
	for _, when := range []string{"at boot", "later"} {
		bubble(t, when, func(t *testing.T) {
			var built, alive, halfOpen atomic.Int32 // instances up to number halfOpen get no answers
			if when == "at boot" {
				halfOpen.Store(math.MaxInt32)
			}
			s := start(t, Config{Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
				number, live := built.Add(1), newStateless(liveFalse)
				alive.Add(1)
				context.AfterFunc(ctx, func() { alive.Add(-1) })
				live.follow(func(ctx context.Context, _ string, _ any, _ openfeature.FlattenedContext) reply {
					if number <= halfOpen.Load() {
						<-ctx.Done()
						return unreachable
					}
					return liveFalse
				})
				return live, nil
			}})
			halfOpen.Store(math.MaxInt32)
			pass(10 * time.Minute)
			s.wantStatus(deps.Down, "did not answer")
			s.wantBool("use-grpc", false, true, "pin")
			if n := alive.Load(); n > 2 {
				t.Errorf("%d providers are alive in the outage", n)
			}

			halfOpen.Store(built.Load())
			pass(10 * time.Second)
			s.wantStatus(deps.Up, "")
			s.wantBool("use-grpc", true, false, "")
			if n := alive.Load(); n != 1 {
				t.Errorf("%d providers are alive after it", n)
			}
		})
	}
}
