package flags

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/internal/status"
)

func (s *service) flagStatus() *status.Flags {
	var snapshot status.Snapshot
	s.provider.report(&snapshot)
	return snapshot.Flags
}

func (s *service) wantListed(want ...string) {
	s.t.Helper()
	var got []string
	for _, f := range s.flagStatus().Evaluated {
		line := fmt.Sprintf("%s=%s%s from %s", f.Key, f.Value, f.Hidden, f.Source)
		if !f.Answered.IsZero() {
			line += fmt.Sprint(" ", time.Since(f.Answered).Round(time.Second))
		}
		got = append(got, line)
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		s.t.Errorf("got  %q\nwant %q", got, want)
	}
}

func serving(reason openfeature.Reason, values map[string]any) script {
	return func(_ context.Context, key string, _ any, _ openfeature.FlattenedContext) reply {
		if value, ok := values[key]; ok {
			return answering(value, reason)
		}
		return notFound
	}
}

func TestStatusHasEachFlagAsItIsNow(t *testing.T) {
	bubble(t, "through an outage without traffic", func(t *testing.T) {
		healthy := serving(openfeature.StaticReason, map[string]any{"use-grpc": false, "limit": int64(7), "ratio": 3.0})
		backend := newStateless(notFound)
		backend.follow(healthy)
		s, user := start(t, Config{Provider: backend.build}), openfeature.NewEvaluationContext("ann", nil)
		s.client.Boolean(t.Context(), "use-grpc", true, user)
		s.client.Int(t.Context(), "limit", 1, user)
		s.client.Int(t.Context(), "batch-size", 1, user)
		s.wantListed("batch-size=200 from static", "limit=7 from provider 0s", "use-grpc=false from provider 0s")

		backend.always(unreachable)
		pass(time.Minute)
		s.client.Float(t.Context(), "ratio", 1, user)
		s.client.Int(t.Context(), "retries", 4, user)
		s.wantListed("batch-size=200 from static", "limit=7 from last 1m0s", "ratio=2.0 from pin", "retries=4 from default", "use-grpc=false from last 1m0s")

		backend.follow(healthy)
		pass(time.Minute)
		s.wantListed("batch-size=200 from static", "limit=7 from provider 2m0s", "ratio=unknown from provider", "retries=unknown from provider", "use-grpc=false from provider 2m0s")
	})
	bubble(t, "a flag whose type has changed gives the call's default", func(t *testing.T) {
		backend := newStateless(answering(true, openfeature.StaticReason))
		s := start(t, Config{Provider: backend.build})
		s.client.Boolean(t.Context(), "use-grpc", false, openfeature.EvaluationContext{})
		s.wantListed("use-grpc=true from provider 0s")
		backend.always(failing(openfeature.NewTypeMismatchResolutionError("it is a string")))
		s.client.Boolean(t.Context(), "use-grpc", false, openfeature.EvaluationContext{})
		s.wantListed("use-grpc=false from provider 0s")
	})
	bubble(t, "a user who has no last answer gets the pin", func(t *testing.T) {
		backend := newStateless(answering(false, openfeature.TargetingMatchReason))
		s := start(t, Config{Provider: backend.build})
		s.client.Boolean(t.Context(), "use-grpc", false, openfeature.NewEvaluationContext("ann", nil))
		backend.always(unreachable)
		pass(time.Minute)
		s.wantListed("use-grpc=false from last 1m0s")
		s.client.Boolean(t.Context(), "use-grpc", false, openfeature.NewEvaluationContext("bob", nil))
		if s.wantListed("use-grpc=true from pin"); !s.flagStatus().Evaluated[0].Varies {
			t.Error("the pin is said to be every user's value")
		}
	})
	bubble(t, "a flag that fails alone stays on its fallback", func(t *testing.T) {
		backend := newStateless(notFound)
		backend.follow(func(_ context.Context, key string, _ any, _ openfeature.FlattenedContext) reply {
			if key == "use-grpc" {
				return failing(openfeature.NewParseErrorResolutionError("bad rule"))
			}
			return answering("spring", openfeature.StaticReason)
		})
		s := start(t, Config{Provider: backend.build})
		s.client.Boolean(t.Context(), "use-grpc", false, anyone)
		pass(time.Minute)
		s.wantListed("use-grpc=true from pin")
	})
}

func TestStatusHidesSecretsAndUsersData(t *testing.T) {
	bubble(t, "values", func(t *testing.T) {
		backend := newStateless(notFound)
		backend.follow(serving(openfeature.TargetingMatchReason, map[string]any{"token": "hunter2", "credit": int64(9000), "beta": true, "banner": "spring"}))
		s, user := start(t, Config{Provider: backend.build}), openfeature.NewEvaluationContext("ann", nil)
		s.client.String(t.Context(), "token", "", user)
		s.client.String(t.Context(), "banner", "", user)
		s.client.Int(t.Context(), "credit", 0, user)
		s.client.Boolean(t.Context(), "beta", false, user)
		s.wantListed(`banner="spring" from provider 0s`, "beta=true from provider 0s", "credit=per-user from provider 0s", "token=secret from provider 0s")
	})
	bubble(t, "keys that may be made from input", func(t *testing.T) {
		s := start(t, Config{})
		for _, key := range []string{"checkout-v2", "beta-ann@example.com", "user-7", "u1234", "card 4111"} {
			s.client.Boolean(t.Context(), key, true, anyone)
		}
		s.wantListed("checkout-v2=true from default")
		for i := range maxUnknown {
			s.client.Boolean(t.Context(), fmt.Sprintf("beta-%c%c", 'a'+i/26, 'a'+i%26), true, anyone)
		}
		if s.wantListed(); !s.flagStatus().Unlisted {
			t.Error("the status does not say that it leaves flags out")
		}
	})
}

func TestStatusHidesAKeyFromInputWhateverTheProviderSays(t *testing.T) {
	for name, toAnyKey := range map[string]reply{
		"not found":          notFound,
		"the default":        answering(false, openfeature.DefaultReason),
		"disabled":           answering(false, openfeature.DisabledReason),
		"a rejected context": failing(openfeature.NewTargetingKeyMissingResolutionError("no key")),
	} {
		bubble(t, name, func(t *testing.T) {
			backend := newStateless(notFound)
			backend.follow(func(_ context.Context, key string, _ any, _ openfeature.FlattenedContext) reply {
				if key == "SHOP-1234" || key == "use-grpc" {
					return answering(true, openfeature.StaticReason)
				}
				return toAnyKey
			})
			s := start(t, Config{Provider: backend.build})
			s.client.Boolean(t.Context(), "SHOP-1234", false, anyone)
			s.client.Boolean(t.Context(), "beta-ann@example.com", false, anyone)
			if s.wantListed("SHOP-1234=true from provider 0s"); !s.flagStatus().Unlisted {
				t.Error("the status does not say that it leaves a flag out")
			}
		})
	}
}

func TestAnAnswersAgeIsExactToATick(t *testing.T) {
	bubble(t, "under traffic and after a pause", func(t *testing.T) {
		s := start(t, Config{Provider: newStateless(answering(true, openfeature.StaticReason)).build, Timeout: -1})
		for _, pause := range []time.Duration{0, clockTick / 3, clockTick / 2, clockTick / 2, time.Hour} {
			pass(pause)
			s.client.Boolean(t.Context(), "use-grpc", false, anyone)
			if age := time.Since(s.flagStatus().Evaluated[0].Answered); age < 0 || age > clockTick {
				t.Errorf("after a pause of %v, a new answer is %v old", pause, age)
			}
		}
	})
}

func TestStatusListsABoundedNumberOfFlags(t *testing.T) {
	bubble(t, "pinned ones first", func(t *testing.T) {
		s := start(t, Config{Provider: newStateless(answering(true, openfeature.StaticReason)).build, Timeout: -1})
		s.client.Boolean(t.Context(), "use-grpc", false, anyone)
		for i := range 2 * maxListed {
			s.client.Boolean(t.Context(), fmt.Sprint("a", i), false, anyone)
		}
		if got := s.flagStatus(); len(got.Evaluated) != maxListed || !got.Unlisted || got.Evaluated[maxListed-1].Key != "use-grpc" {
			t.Errorf("%d are listed, unlisted is %t", len(got.Evaluated), got.Unlisted)
		}
	})
}

func TestCountingAnEvaluationAllocatesNothing(t *testing.T) {
	p := &Provider{table: newTable(nil, "", nil)}
	p.table.add("known")
	for _, key := range []string{"known", "unknown", "user-123"} {
		numbers, strs := &request[int64]{kind: integers, key: key, defaultValue: 1 << 40}, &request[string]{kind: texts, key: key, defaultValue: key}
		if n := testing.AllocsPerRun(100, func() { count(p, nil, numbers, fromProvider, nil); count(p, nil, strs, fromDefault, errOff) }); n != 0 {
			t.Errorf("%s: %v allocations", key, n)
		}
	}
}
