package flags

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/internal/status"

	"github.com/readyfx/readyfx/deps"
)

func disabled(_ context.Context, _ string, defaultValue any, _ openfeature.FlattenedContext) reply {
	return answering(defaultValue, openfeature.DisabledReason)
}

func TestPinsServeEachType(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ctx := start(t, Config{}), t.Context()
		s.wantStatus(deps.Off, "")
		got := []any{
			s.client.Boolean(ctx, "use-grpc", false, anyone),
			s.client.String(ctx, "banner", "", anyone),
			s.client.Int(ctx, "tenant-id", 0, anyone),
			s.client.Int(ctx, "ratio", 0, anyone),
			s.client.Float(ctx, "ratio", 0, anyone),
			s.client.Float(ctx, "batch-size", 0, anyone),
			s.client.Object(ctx, "limits", nil, anyone),
		}
		want := []any{true, "spring", int64(1<<53 + 1), int64(2), 2.0, 200.0, map[string]any{"burst": []any{1.0, 2.5}}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v", got)
		}
		for key, code := range map[string]openfeature.ErrorCode{
			"banner": openfeature.TypeMismatchCode, "batch-size": openfeature.TypeMismatchCode, "other": openfeature.FlagNotFoundCode,
		} {
			if got, err := s.client.BooleanValueDetails(ctx, key, true, anyone); !got.Value || err == nil || got.ErrorCode != code {
				t.Errorf("%s: got %+v, %v; want the default and %s", key, got, err, code)
			}
		}
	})
}

func TestAPinOfAnotherTypeIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, Config{})
		for _, key := range []string{"banner", "banner", "batch-size", "use-grpc", "other"} {
			s.client.Boolean(t.Context(), key, true, anyone)
		}
		if got := s.log.count("correct the pin or the call"); got != 2 {
			t.Errorf("%d warnings, want one for banner and one for the static batch-size", got)
		}
	})
}

func TestRules(t *testing.T) {
	for _, timeout := range []time.Duration{0, -1} {
		rule := func(name string, test func(*testing.T, *service, *stateless)) {
			bubble(t, fmt.Sprintf("%s/timeout %d", name, timeout), func(t *testing.T) {
				live := newStateless(answering(false, openfeature.StaticReason))
				test(t, start(t, Config{Provider: live.build, Timeout: timeout}), live)
			})
		}
		rule("a static pin is served without asking", func(t *testing.T, s *service, live *stateless) {
			got, err := s.client.IntValueDetails(t.Context(), "batch-size", 1, anyone)
			if err != nil || got.Value != 200 || got.FlagMetadata[sourceKey] != "static" || live.timesAsked("batch-size") > 0 {
				t.Errorf("got %+v, %v", got, err)
			}
		})
		rule("a killed flag gives each caller its default, in an outage too", func(_ *testing.T, s *service, live *stateless) {
			live.follow(disabled)
			s.wantBool("use-grpc", false, false, "")
			live.always(unreachable)
			s.wantBool("use-grpc", false, false, "last")
			s.wantBool("use-grpc", true, true, "last")
		})
		rule("an off variation is remembered as a value", func(_ *testing.T, s *service, live *stateless) {
			live.always(answering(false, openfeature.DisabledReason))
			s.wantBool("use-grpc", true, false, "")
			live.always(unreachable)
			s.wantBool("use-grpc", true, false, "last")
		})
		rule("a last answer is for its key and type, pinned or not", func(t *testing.T, s *service, live *stateless) {
			s.wantBool("other", true, false, "")
			live.always(answering(int64(7), openfeature.StaticReason))
			s.client.Int(t.Context(), "ratio", 0, anyone)
			live.always(unreachable)
			s.wantBool("other", true, false, "last")
			if i, f := s.client.Int(t.Context(), "ratio", 0, anyone), s.client.Float(t.Context(), "ratio", 0, anyone); i != 7 || f != 2 {
				t.Errorf("got %v and %v, want the last answer 7 and the pin 2", i, f)
			}
		})
		rule("an answer by a rule ends the one for everybody", func(t *testing.T, s *service, live *stateless) {
			s.wantFor("ada", false)
			live.always(liveFalse)
			s.wantFor("bob", false)
			live.always(unreachable)
			s.wantFor("ada", false)
			wantContains(t, s.wantBool("use-grpc", false, true, "pin"), "xxxxx@flags.test: connection refused")
		})
		rule("with no pin the default comes with the error", func(t *testing.T, s *service, live *stateless) {
			live.always(failing(openfeature.NewTargetingKeyMissingResolutionError("who?")))
			got, err := s.client.StringValueDetails(t.Context(), "other", "mine", anyone)
			if err == nil || got.Value != "mine" || got.ErrorCode != openfeature.TargetingKeyMissingCode || got.ErrorMessage != "who?" {
				t.Errorf("got %+v, %v", got, err)
			}
		})
		rule("a panic gives the pin", func(t *testing.T, s *service, live *stateless) {
			live.follow(func(context.Context, string, any, openfeature.FlattenedContext) reply { panic("boom") })
			wantContains(t, s.wantBool("use-grpc", false, true, "pin"), "panicked: boom")
		})
		rule("objects are copied", func(t *testing.T, s *service, live *stateless) {
			spoil := func(want float64) {
				t.Helper()
				for range 2 {
					burst := s.client.Object(t.Context(), "limits", nil, anyone).(map[string]any)["burst"].([]any)
					if burst[0] != want {
						t.Errorf("got %v, want %v", burst[0], want)
					}
					burst[0] = "spoiled"
				}
			}
			live.always(unreachable)
			spoil(1)
			live.always(answering(map[string]any{"burst": []any{9.0}}, openfeature.StaticReason))
			spoil(9)
			live.always(unreachable)
			spoil(9)
		})
		rule("Off is not asked", func(t *testing.T, s *service, live *stateless) {
			before := live.timesAsked("use-grpc")
			if err := s.registry.Switch("flags", false); err != nil {
				t.Fatal(err)
			}
			wantContains(t, s.wantBool("use-grpc", false, true, "pin"), "switched off")
			if live.timesAsked("use-grpc") > before {
				t.Error("the provider was asked")
			}
			if err := s.registry.Switch("flags", true); err != nil {
				t.Fatal(err)
			}
			pass(time.Second)
			s.wantBool("use-grpc", true, false, "")
		})
	}
}

func TestBlockedLogHoldsUpNoEvaluation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := newStateless(answering(false, openfeature.StaticReason))
		s, blocker := start(t, Config{Provider: live.build}), hang(t)
		s.log.blocker.Store(&blocker)
		began := time.Now()
		s.wantBool("use-grpc", true, false, "") // It has drifted, which is logged.
		if took := time.Since(began); took > 100*time.Millisecond {
			t.Errorf("the evaluation took %v", took)
		}
	})
}

func TestDriftAndCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := newStateless(answering(false, openfeature.SplitReason))
		s, ctx := start(t, Config{Provider: live.build}), t.Context()
		s.wantBool("use-grpc", true, false, "")
		live.always(answering(map[string][]float32{"burst": {1, 2.5}}, openfeature.StaticReason))
		s.client.Object(ctx, "limits", nil, anyone)
		if s.log.count("drifted") > 0 {
			t.Error("a split, or an equal object of other Go types, was taken for drift")
		}
		live.always(answering(false, openfeature.StaticReason))
		for range 3 {
			s.wantBool("use-grpc", true, false, "")
		}
		if got := pinOf(s.provider, "use-grpc"); got != (status.Pin{Key: "use-grpc", Value: "true", Source: "provider", Drifts: true, Live: "false"}) || s.log.count("flag=use-grpc live=false pin=true") != 1 {
			t.Errorf("drift is %+v, logged %d times", got, s.log.count("drifted"))
		}
		live.always(answering(true, openfeature.StaticReason))
		s.wantBool("use-grpc", false, true, "")
		live.always(unreachable)
		for _, key := range []string{"use-grpc", "other"} {
			s.client.Boolean(ctx, key, false, anyone)
		}
		s.client.String(ctx, "banner", "", anyone)
		s.client.Int(ctx, "batch-size", 0, anyone)
		var got status.Snapshot
		s.provider.report(&got)
		want := map[string]uint64{"static": 1, "provider": 6, "last": 1, "pin": 1, "default": 1}
		if !maps.Equal(got.Flags.Answers, want) || pinOf(s.provider, "use-grpc") != (status.Pin{Key: "use-grpc", Value: "true", Source: "last"}) {
			t.Errorf("got %+v", got.Flags)
		}
	})
}

func pinOf(p *Provider, key string) status.Pin {
	var s status.Snapshot
	p.report(&s)
	return s.Flags.Pins[slices.IndexFunc(s.Flags.Pins, func(pin status.Pin) bool { return pin.Key == key })]
}

func TestLastAnswersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := newStateless(answering(false, openfeature.StaticReason))
		s := start(t, Config{Provider: live.build, Timeout: -1})
		s.wantBool("use-grpc", true, false, "")
		for i := range maxUnpinned + 100 {
			s.provider.BooleanEvaluation(t.Context(), fmt.Sprint("user-", i), true, nil)
		}
		s.wantBool("newest", true, false, "")
		if n := s.provider.table.unpinnedKeys; n != maxUnpinned {
			t.Errorf("%d keys are remembered", n)
		}
		live.always(unreachable)
		s.wantBool("use-grpc", true, false, "last")
		s.wantBool("newest", true, false, "last")
	})
}

func TestCloneObject(t *testing.T) {
	type limits struct {
		Tiers  map[string][]int
		Next   *limits
		Extra  [1]any
		hidden int
	}
	build := func() *limits {
		return &limits{Tiers: map[string][]int{"a": {1}}, Next: &limits{}, Extra: [1]any{[]any{nil, "x"}}, hidden: 3}
	}
	original := build()
	clone := cloneObject(original).(*limits)
	if !reflect.DeepEqual(clone, original) {
		t.Errorf("got %+v", clone)
	}
	clone.Tiers["a"][0], clone.Next.hidden, clone.Extra[0].([]any)[1] = 2, 2, 2
	if !reflect.DeepEqual(original, build()) {
		t.Errorf("the original became %+v", original)
	}
	original.Next, original.Extra[0] = original, original
	if cloneObject(original) != original {
		t.Error("an object with a cycle was not passed on as it is")
	}
}
