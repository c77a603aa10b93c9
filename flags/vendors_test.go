package flags

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

// pinning replaces the pin file with one in which each of the keys is true.
func pinning(keys ...string) fx.Option {
	var pins []string
	for _, key := range keys {
		pins = append(pins, fmt.Sprintf(`%q: {"value": true}`, key))
	}
	return fx.Decorate(func(cfg Config) Config {
		cfg.Pins = fmt.Appendf(nil, `{"version": 1, "flags": {%s}}`, strings.Join(pins, ","))
		return cfg
	})
}

func after(latency time.Duration, then script) script {
	return func(ctx context.Context, key string, defaultValue any, a attributes) reply {
		time.Sleep(latency)
		return then(ctx, key, defaultValue, a)
	}
}

func TestAnOffVariationStaysOneForEachCallSite(t *testing.T) {
	for _, defaults := range [][]bool{{true, false}, {false, true, false}} {
		eachMode(t, fmt.Sprint(defaults), forAll(killed), func(_ *testing.T, s *service, live *stateless) {
			for _, defaultValue := range defaults {
				s.wantBool("use-grpc", defaultValue, false, "")
			}
			live.always(unreachable)
			s.wantBool("use-grpc", true, false, "last")
		})
	}
}

// Flagsmith calls a flag DISABLED for all but the segment that has it, and without a context too.
func TestAFlagThatIsOnForASegmentStaysOnForIt(t *testing.T) {
	segment := onlyForAda(matchedTrue, killed)
	eachMode(t, "from the start", segment, func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("ada", true)
		s.wantFor("bob", false)
		live.always(unreachable)
		s.wantFor("ada", true)
		s.wantFor("bob", false)
	})
	eachMode(t, "at few extra evaluations", segment, func(t *testing.T, s *service, live *stateless) {
		before := live.timesAsked("use-grpc")
		for i := range 100 {
			s.wantFor("ada", true)
			s.wantFor(fmt.Sprint("user-", i), false)
			pass(30 * time.Millisecond)
		}
		if extra := live.timesAsked("use-grpc") - before - 200; extra > 10 {
			t.Errorf("%d extra evaluations", extra)
		}
	})
	eachMode(t, "unless it is killed after it was enabled with a rule", forAll(killed), func(_ *testing.T, s *service, live *stateless) {
		s.wantFor("ada", false)
		live.follow(onlyForAda(matchedTrue, liveFalse))
		s.wantFor("ada", true)
		live.follow(forAll(killed))
		s.wantFor("bob", false)
		live.always(unreachable)
		s.wantFor("ada", false)
	})
}

func TestCheckingAnAnswerDoesNotTimeOutAHealthyProvider(t *testing.T) {
	for name, kill := range map[string]script{"FLAG_NOT_FOUND": forAll(notFound), "no reason": unleash(false)} {
		bubble(t, name, func(t *testing.T) {
			live := newStateless(staticTrue)
			s := start(t, Config{Provider: live.build})
			live.follow(after(defaultTimeout*3/4, kill))
			for i := range 20 {
				s.wantFor(fmt.Sprint("user-", i), false)
			}
			s.stop()
			pass(time.Second)
		})
	}
	bubble(t, "and the wait stays bounded", func(t *testing.T) {
		live := newStateless(staticTrue)
		s := start(t, Config{Provider: live.build})
		live.follow(after(defaultTimeout*3/4, handsBackTheDefault))
		began := time.Now()
		if s.wantFor("ada", true); time.Since(began) > 4*defaultTimeout {
			t.Errorf("took %v", time.Since(began))
		}
		pass(5 * time.Second)
		s.stop()
		pass(5 * time.Second)
	})
}

func TestManyFlagsAreKilledAtOnceAsNotFound(t *testing.T) {
	keys := strings.Fields("use-grpc a b c d e f g h i j k")
	for _, survivor := range keys[1:] {
		bubble(t, "but for "+survivor, func(t *testing.T) {
			live := newStateless(staticTrue)
			s := start(t, Config{Provider: live.build}, pinning(keys...))
			live.follow(func(_ context.Context, key string, _ any, _ attributes) reply {
				if key == survivor {
					return staticTrue
				}
				return notFound
			})
			s.wantFor("ada", false)
		})
	}
}

func TestTheStatusOfAServiceWithoutPins(t *testing.T) {
	bubble(t, "is Down while it has lost the flags that it served", func(t *testing.T) {
		live := newStateless(notFound)
		s := start(t, Config{Provider: live.build}, pinning())
		pass(10 * time.Second)
		s.wantStatus(deps.Up, "")
		live.always(staticTrue)
		s.wantFor("ada", true)
		live.always(notFound)
		for range 20 {
			s.wantFor("ada", true)
			pass(time.Second)
		}
		s.wantStatus(deps.Down, "knows none")
		live.always(killed)
		pass(20 * time.Second)
		s.wantStatus(deps.Up, "")
	})
}

// wantsTargetingKey is a provider's hook that validates the context.
type wantsTargetingKey struct{ openfeature.UnimplementedHook }

func (wantsTargetingKey) Before(_ context.Context, hookCtx openfeature.HookContext, _ openfeature.HookHints) (*openfeature.EvaluationContext, error) {
	if hookCtx.EvaluationContext().TargetingKey() == "" {
		return nil, errors.New("a targeting key is required")
	}
	return &anyone, nil
}

func TestAProviderWhoseHookWantsATargetingKey(t *testing.T) {
	bubble(t, "is Up, and its kills work", func(t *testing.T) {
		live := newStateless(staticTrue)
		live.hooks = []openfeature.Hook{wantsTargetingKey{}}
		s := start(t, Config{Provider: live.build})
		s.wantStatus(deps.Up, "")
		live.follow(forAll(notFound))
		s.wantFor("ada", false)
	})
}

// flagd says DEFAULT, with no variant, of a flag that has no default variant.
func TestAFlagThatLeavesItsValueToTheCodeDoesSoInAnOutage(t *testing.T) {
	codeDefault := func(_ context.Context, _ string, defaultValue any, _ attributes) reply {
		return answering(defaultValue, openfeature.DefaultReason)
	}
	eachMode(t, "for each call site", codeDefault, func(t *testing.T, s *service, live *stateless) {
		for range 2 {
			for _, defaultValue := range []string{"web", "mail"} {
				if got := s.client.String(t.Context(), "banner", defaultValue, anyone); got != defaultValue {
					t.Errorf("got %q, want %q", got, defaultValue)
				}
			}
			live.always(unreachable)
		}
	})
}

func TestAKillOfEachTypeOutlastsOutagesAndASwitch(t *testing.T) {
	for name, kill := range map[string]script{
		"DISABLED":       disabled,
		"FLAG_NOT_FOUND": func(context.Context, string, any, attributes) reply { return notFound },
		"no reason":      handsBackTheDefault,
	} {
		healthy := func(ctx context.Context, key string, defaultValue any, a attributes) reply {
			if key == "use-grpc" {
				return staticTrue
			}
			return kill(ctx, key, defaultValue, a)
		}
		eachMode(t, name, healthy, func(t *testing.T, s *service, live *stateless) {
			wantDefaults := func(when string) {
				for _, user := range []string{"ada", when} {
					for _, n := range []int64{7, 8} {
						ctx, who := t.Context(), openfeature.NewEvaluationContext(user, nil)
						got := fmt.Sprintln(s.client.String(ctx, "banner", fmt.Sprint(n), who), s.client.Int(ctx, "tenant-id", n, who),
							s.client.Float(ctx, "ratio", float64(n), who), s.client.Object(ctx, "limits", []any{n}, who))
						if got != fmt.Sprintln(n, n, n, []any{n}) {
							t.Errorf("%s, %s got %s for the default %d", when, user, got, n)
						}
					}
				}
			}
			wantDefaults("while healthy")
			live.always(unreachable)
			wantDefaults("in an outage")
			live.always(notFound)
			wantDefaults("after a restart")
			live.follow(healthy)
			for _, on := range []bool{false, true} {
				if err := s.registry.Switch("flags", on); err != nil {
					t.Fatal(err)
				}
				wantDefaults(fmt.Sprint("switched to ", on))
				pass(time.Second)
			}
			s.wantStatus(deps.Up, "")
		})
	}
}
