package flags

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

// In these tests the pin of use-grpc is true, and the call site's default is false.

type attributes = openfeature.FlattenedContext

// production serves the other pinned flags, and use-grpc as the function says.
func production(useGRPC func(user string, defaultValue any) reply) script {
	return func(_ context.Context, key string, defaultValue any, a attributes) reply {
		user, _ := a[openfeature.TargetingKey].(string)
		switch key {
		case "use-grpc":
			return useGRPC(user, defaultValue)
		case probeKey:
			return notFound
		}
		return answering(defaultValue, openfeature.StaticReason)
	}
}

func forAll(r reply) script { return production(func(string, any) reply { return r }) }

func onlyForAda(special, others reply) script {
	return production(func(asking string, _ any) reply {
		if asking == "ada" {
			return special
		}
		return others
	})
}

var (
	killed      = answering(false, openfeature.DisabledReason)
	staticTrue  = answering(true, openfeature.StaticReason)
	matchedTrue = answering(true, openfeature.TargetingMatchReason)
)

func (s *service) wantFor(user string, want bool) {
	s.t.Helper()
	s.wantUnder(context.Background(), user, want)
}

func (s *service) wantUnder(ctx context.Context, user string, want bool) {
	s.t.Helper()
	got, _ := s.client.BooleanValueDetails(ctx, "use-grpc", false, openfeature.NewEvaluationContext(user, map[string]any{"plan": []string{"pro"}}))
	if got.Value != want {
		s.t.Errorf("%s got %v (%s %s %v), want %v", user, got.Value, got.Reason, got.ErrorMessage, got.FlagMetadata, want)
	}
}

func (s *service) wantWarning(part string) {
	s.t.Helper()
	s.wantStatus(deps.Up, "")
	if got := s.registry.Snapshot()[0].Warning; part == "" && got != nil {
		s.t.Errorf("the warning is %v, want none", got)
	} else {
		wantContains(s.t, fmt.Sprint(got), part)
	}
}

// eachMode runs a test with a timeout and inline, on a service that follows the script.
func eachMode(t *testing.T, name string, first script, test func(*testing.T, *service, *stateless)) {
	for _, timeout := range []time.Duration{0, -1} {
		bubble(t, fmt.Sprintf("%s/timeout %d", name, timeout), func(t *testing.T) {
			live := newStateless(reply{})
			live.follow(first)
			test(t, start(t, Config{Provider: live.build, Timeout: timeout}), live)
		})
	}
}

func TestAKillWorksWhileTheServiceIsHealthy(t *testing.T) {
	bubble(t, "in a constructor, with a provider that takes 300ms", func(t *testing.T) {
		live := &fleet{stateless: newStateless(killed), onInit: func(*stateful) error { time.Sleep(300 * time.Millisecond); return nil }}
		start(t, Config{Provider: live.build}, fx.Invoke(func(client *openfeature.Client) {
			if client.Boolean(t.Context(), "use-grpc", false, anyone) {
				t.Error("the constructor got the pin")
			}
		}))
	})
	bubble(t, "a hung provider costs a second, once", func(t *testing.T) {
		live := &fleet{stateless: newStateless(killed), onInit: func(*stateful) error { <-hang(t); return nil }}
		s, began := start(t, Config{Provider: live.build}), time.Now()
		for range 5 {
			s.wantFor("ada", true)
		}
		if took := time.Since(began); took != time.Second {
			t.Errorf("took %v", took)
		}
	})
	honoursContext := func(ctx context.Context, key string, d any, a attributes) reply {
		if ctx.Err() != nil {
			return unreachable
		}
		return forAll(killed)(ctx, key, d, a)
	}
	eachMode(t, "for a caller who has hung up", honoursContext, func(t *testing.T, s *service, _ *stateless) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		s.wantUnder(ctx, "ada", false)
	})
	bubble(t, "beside slow Track calls, and for many callers at once", func(t *testing.T) {
		live := newStateless(killed)
		s := start(t, Config{Provider: live.build})
		live.follow(func(_ context.Context, key string, _ any, _ attributes) reply {
			switch key {
			case "checkout":
				<-hang(t)
			case "use-grpc":
				time.Sleep(50 * time.Millisecond)
			}
			return liveFalse
		})
		var callers sync.WaitGroup
		for range 2 * maxHung {
			callers.Go(func() { s.client.Track(t.Context(), "checkout", anyone, openfeature.TrackingEventDetails{}) })
		}
		callers.Wait()
		for range 2 * maxHung {
			callers.Go(func() { s.wantBool("use-grpc", false, false, "") })
		}
		callers.Wait()
	})
	eachMode(t, "that is reported as FLAG_NOT_FOUND", forAll(staticTrue), func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("ada", true)
		live.follow(forAll(notFound))
		s.wantFor("ada", false)
		pass(2 * time.Second)
		s.wantWarning(`lacks the pinned "use-grpc"`)
		live.always(unreachable)
		s.wantFor("bob", false)
		live.follow(forAll(staticTrue))
		pass(20 * time.Second)
		s.wantWarning("")
	})
	eachMode(t, "and the provider's verdict on a context stands", forAll(failing(openfeature.NewTargetingKeyMissingResolutionError(""))), func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("", false)
		live.always(unreachable)
		s.wantFor("", false)
		s.wantFor("ada", true)
	})
}

func TestAnOutageChangesNoFlag(t *testing.T) {
	for name, before := range map[string]reply{"killed": killed, "on": staticTrue, "on by a rule": matchedTrue} {
		eachMode(t, "a restarted service finds no flag that was "+name, forAll(before), func(_ *testing.T, s *service, live *stateless) {
			s.wantFor("ada", before.Value.(bool))
			live.always(notFound)
			for range 20 {
				s.wantFor("ada", before.Value.(bool))
				s.wantFor("bob", before.Value.(bool))
				pass(time.Second)
			}
			s.wantStatus(deps.Down, "knows none of the pinned flags")
		})
	}
	for _, c := range []struct {
		users, answers int
		want           bool
	}{{20, 100, false}, {19, 100, true}, {20, 99, true}} {
		eachMode(t, fmt.Sprintf("%d answers by a rule for %d users", c.answers, c.users), forAll(liveFalse), func(t *testing.T, s *service, live *stateless) {
			for i := range c.answers {
				s.wantFor(fmt.Sprint("user-", i%c.users), false)
			}
			live.always(unreachable)
			s.wantFor("user-0", false)
			s.wantFor("newcomer", c.want)
			if drifts := pinOf(s.provider, "use-grpc").Drifts; drifts == c.want {
				t.Errorf("drift is %v", drifts)
			}
		})
	}
	eachMode(t, "a kill for everybody overrides what a user had", forAll(matchedTrue), func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("ada", true)
		live.follow(forAll(killed))
		s.wantFor("bob", false)
		live.always(unreachable)
		s.wantFor("ada", false)
	})
	for _, reason := range []openfeature.Reason{openfeature.DisabledReason, openfeature.StaticReason} {
		eachMode(t, fmt.Sprintf("one identity's %s does not spread", reason), onlyForAda(answering(false, reason), staticTrue), func(_ *testing.T, s *service, live *stateless) {
			s.wantFor("ada", false)
			live.always(unreachable)
			s.wantFor("bob", true)
			live.follow(onlyForAda(answering(false, reason), staticTrue))
			s.wantFor("bob", true)
			live.always(unreachable)
			s.wantFor("ada", false)
		})
	}
	for name, after := range map[string]reply{"for everybody": killed, "by a rule": liveFalse} {
		eachMode(t, "a slow answer from before a kill "+name, forAll(staticTrue), func(_ *testing.T, s *service, live *stateless) {
			live.follow(production(func(string, any) reply { time.Sleep(100 * time.Millisecond); return staticTrue }))
			go s.wantFor("ada", true)
			pass(time.Millisecond)
			live.follow(forAll(after))
			s.wantFor("ada", false)
			pass(150 * time.Millisecond)
			live.always(unreachable)
			s.wantFor("ada", false)
		})
	}
	var cached sync.Map
	eachMode(t, "a kill that callers only see CACHED", production(func(string, any) reply { return staticTrue }), func(t *testing.T, s *service, live *stateless) {
		live.follow(production(func(string, any) reply {
			if _, again := cached.LoadOrStore(t, true); again {
				return answering(false, openfeature.CachedReason)
			}
			return answering(false, openfeature.StaticReason)
		}))
		s.wantFor("ada", false)
		live.always(unreachable)
		s.wantFor("bob", false)
	})
	for _, event := range []openfeature.EventType{openfeature.ProviderReady, openfeature.ProviderStale} {
		bubble(t, "a provider whose calls hang for good after "+string(event)+" is replaced", func(t *testing.T) {
			var stuck atomic.Pointer[fleet]
			s := start(t, Config{Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
				live := &fleet{stateless: newStateless(killed)}
				stuck.CompareAndSwap(nil, live)
				return live.build(ctx)
			}})
			stuck.Load().follow(hangUntil(hang(t)))
			stuck.Load().newest.Load().emit(event, noDetails)
			for range 30 {
				s.client.Boolean(t.Context(), "use-grpc", false, anyone)
				pass(time.Second)
			}
			s.wantBool("use-grpc", false, false, "")
			s.wantStatus(deps.Up, "")
		})
	}
}

func handsBackTheDefault(_ context.Context, _ string, defaultValue any, _ attributes) reply {
	return answering(defaultValue, "")
}

// unleash has the one flag use-grpc, which is on or off whatever the default.
func unleash(on bool) script {
	return func(ctx context.Context, key string, defaultValue any, a attributes) reply {
		if key == "use-grpc" {
			return answering(on, "")
		}
		return handsBackTheDefault(ctx, key, defaultValue, a)
	}
}

func TestProvidersThatHideTheirOutage(t *testing.T) {
	eachMode(t, "Unleash, without flags and then with", handsBackTheDefault, func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("ada", true)
		pass(5 * time.Second)
		s.wantStatus(deps.Down, "knows none")
		live.follow(unleash(false))
		s.wantFor("ada", false)
		s.wantBool("unknown", true, true, "")
	})
	eachMode(t, "Unleash, loading for 300ms", handsBackTheDefault, func(_ *testing.T, s *service, live *stateless) {
		time.AfterFunc(300*time.Millisecond, func() { live.follow(unleash(false)) })
		s.wantFor("ada", false)
	})
	eachMode(t, "Harness, which discards an error", unleash(true), func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("ada", true)
		live.follow(handsBackTheDefault)
		s.wantFor("ada", true)
		s.wantFor("bob", true)
	})
	eachMode(t, "a default that is a real value is asked for twice only once", unleash(false), func(t *testing.T, s *service, live *stateless) {
		before := live.timesAsked("use-grpc")
		for range 10 {
			s.wantFor("ada", false)
		}
		if asked := live.timesAsked("use-grpc") - before; asked != 11 {
			t.Errorf("asked %d times", asked)
		}
	})
	eachMode(t, "AWS SSM, which gives GENERAL for another name or type", func(_ context.Context, key string, defaultValue any, _ attributes) reply {
		if _, isText := defaultValue.(string); key == "banner" && isText {
			return answering("autumn", openfeature.StaticReason)
		}
		return unreachable
	}, func(t *testing.T, s *service, _ *stateless) {
		pass(time.Minute)
		s.wantStatus(deps.Up, "")
		if got := s.client.String(t.Context(), "banner", "", anyone); got != "autumn" {
			t.Errorf("got %q", got)
		}
	})
	eachMode(t, "Flagsmith is sent no identity by the checks", func(ctx context.Context, key string, d any, a attributes) reply {
		if len(a) > 0 {
			t.Errorf("%s was asked for with %v", key, a)
		}
		return forAll(staticTrue)(ctx, key, d, a)
	}, func(*testing.T, *service, *stateless) { pass(time.Minute) })
	eachMode(t, "LaunchDarkly wants a targeting key", production(func(user string, _ any) reply {
		if user == "" {
			return failing(openfeature.NewTargetingKeyMissingResolutionError(""))
		}
		return killed
	}), func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("ada", false)
		live.always(unreachable)
		s.wantFor("bob", false)
	})
}

// statsig is a shell around a global client, which only the first Init starts.
type statsig struct {
	*stateless
	firstInit        func() error
	inits, shutdowns *atomic.Int32
}

func (s statsig) Shutdown() { s.shutdowns.Add(1) }

func (s statsig) Init(openfeature.EvaluationContext) error {
	if s.inits.Add(1) == 1 {
		return s.firstInit()
	}
	return nil
}

func TestStatsigSurvivesASecondInit(t *testing.T) {
	for name, firstInit := range map[string]func() error{
		"failed": func() error { return errors.New("refused") },
		"slow":   func() error { time.Sleep(4 * time.Second); return nil },
	} {
		bubble(t, name, func(t *testing.T) {
			var inits, shutdowns atomic.Int32
			var reachable, loaded atomic.Bool
			live := newStateless(reply{})
			live.follow(func(_ context.Context, key string, defaultValue any, a attributes) reply {
				if reachable.Load() && shutdowns.Load() == 0 {
					loaded.Store(true)
				}
				if _, isGate := defaultValue.(bool); isGate {
					return answering(loaded.Load() && key == "use-grpc" && a[openfeature.TargetingKey] != "bob", "")
				}
				return answering(defaultValue, "")
			})
			s := start(t, Config{Provider: func(context.Context) (openfeature.FeatureProvider, error) {
				return statsig{live, firstInit, &inits, &shutdowns}, nil
			}})
			pass(time.Minute)
			s.wantStatus(deps.Down, "knows none")
			s.wantFor("ada", true)
			reachable.Store(true)
			pass(10 * time.Second)
			s.wantBool("use-grpc", false, true, "")
			s.wantFor("bob", false)
			if s.stop(); shutdowns.Load() != inits.Load() {
				t.Errorf("%d Init and %d Shutdown calls", inits.Load(), shutdowns.Load())
			}
		})
	}
}

func TestAMillionContextsTakeBoundedMemory(t *testing.T) {
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	const contexts = 1_000_000
	before, log := heap(), new(contextLog)
	for i := range uint64(contexts) {
		log.put(i*0x9e3779b97f4a7c15, entry{asked: i + 1})
	}
	if grown := int64(heap() - before); grown > 20<<20 {
		t.Errorf("the heap grew by %d MiB", grown>>20)
	}
	recent := uint64(contexts - 200_000)
	if log.find(recent*0x9e3779b97f4a7c15).asked != recent+1 {
		t.Error("a recent context was forgotten")
	}
}
