package flags

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/deps"
)

type scriptedHook struct {
	openfeature.UnimplementedHook
	before func(openfeature.HookContext) (*openfeature.EvaluationContext, error)
	stages chan string
}

func (h scriptedHook) Before(_ context.Context, c openfeature.HookContext, _ openfeature.HookHints) (*openfeature.EvaluationContext, error) {
	return h.before(c)
}

func (h scriptedHook) After(context.Context, openfeature.HookContext, openfeature.InterfaceEvaluationDetails, openfeature.HookHints) error {
	h.stages <- "after"
	return nil
}

func (h scriptedHook) Error(context.Context, openfeature.HookContext, error, openfeature.HookHints) {
	h.stages <- "error"
}

func (h scriptedHook) Finally(context.Context, openfeature.HookContext, openfeature.InterfaceEvaluationDetails, openfeature.HookHints) {
	h.stages <- "finally"
}

func TestProviderHooks(t *testing.T) {
	withHook := func(t *testing.T, before func(openfeature.HookContext) (*openfeature.EvaluationContext, error)) (*service, *fleet, chan string) {
		live, stages := &fleet{stateless: newStateless(liveFalse)}, make(chan string, 16)
		live.hooks = []openfeature.Hook{scriptedHook{before: before, stages: stages}}
		return start(t, Config{Provider: live.build}), live, stages
	}
	bubble(t, "enrich the context", func(t *testing.T) {
		s, live, stages := withHook(t, func(c openfeature.HookContext) (*openfeature.EvaluationContext, error) {
			seen := openfeature.NewTargetlessEvaluationContext(map[string]any{"saw": c.EvaluationContext().TargetingKey()})
			return &seen, nil
		})
		var got openfeature.FlattenedContext
		live.follow(func(_ context.Context, _ string, _ any, attributes openfeature.FlattenedContext) reply {
			got = attributes
			return liveFalse
		})
		s.client.Boolean(t.Context(), "use-grpc", true, openfeature.NewEvaluationContext("u1", map[string]any{"plan": "pro"}))
		if !maps.Equal(got, openfeature.FlattenedContext{"targetingKey": "u1", "plan": "pro", "saw": "u1"}) {
			t.Errorf("the provider got %v", got)
		}
		if got := []string{<-stages, <-stages}; !slices.Equal(got, []string{"after", "finally"}) {
			t.Errorf("stages: %v", got)
		}
	})
	bubble(t, "fail", func(t *testing.T) {
		s, _, stages := withHook(t, func(openfeature.HookContext) (*openfeature.EvaluationContext, error) { return nil, errors.New("no") })
		wantContains(t, s.wantBool("use-grpc", false, true, "pin"), "before hook: no")
		if got := []string{<-stages, <-stages}; !slices.Equal(got, []string{"error", "finally"}) {
			t.Errorf("stages: %v", got)
		}
	})
	bubble(t, "hang", func(t *testing.T) {
		s, _, _ := withHook(t, func(openfeature.HookContext) (*openfeature.EvaluationContext, error) { <-hang(t); panic("late") })
		wantContains(t, s.wantBool("use-grpc", false, true, "pin"), "timed out")
	})
}

func TestChangesArePassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse), onInit: func(*stateful) error { time.Sleep(1500 * time.Millisecond); return nil }}
		s := start(t, Config{Provider: live.build})
		changes := s.provider.EventChannel()
		s.wantBool("use-grpc", false, true, "pin")
		pass(2 * time.Second)
		if len(changes) != 1 {
			t.Fatal("no event said that live values had replaced the pins")
		}
		if got := <-changes; got.EventType != openfeature.ProviderConfigChange {
			t.Errorf("got %+v", got)
		}
		live.newest.Load().emit(openfeature.ProviderConfigChange, openfeature.ProviderEventDetails{FlagChanges: []string{"banner"}})
		if got := <-changes; got.EventType != openfeature.ProviderConfigChange || !slices.Equal(got.FlagChanges, []string{"banner"}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestTrackIsPassedOnAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live := newStateless(liveFalse)
		s := start(t, Config{Provider: live.build})
		live.follow(func(context.Context, string, any, openfeature.FlattenedContext) reply { <-hang(t); panic("late") })
		began := time.Now()
		s.client.Track(t.Context(), "checkout", anyone, openfeature.NewTrackingEventDetails(1))
		if took := time.Since(began); took != defaultTimeout || live.timesAsked("checkout") != 1 {
			t.Errorf("took %v for %d events", took, live.timesAsked("checkout"))
		}
	})
}

func TestOffByEnvironment(t *testing.T) {
	t.Setenv("READYFX_OFF", "flags")
	synctest.Test(t, func(t *testing.T) {
		live := &fleet{stateless: newStateless(liveFalse)}
		s := start(t, Config{Provider: live.build})
		pass(time.Minute)
		s.wantBool("use-grpc", false, true, "pin")
		if err := s.provider.Wait(t.Context()); !errors.Is(err, deps.ErrUnavailable) || live.built.Load() > 0 {
			t.Errorf("Wait gave %v, and %d providers were built", err, live.built.Load())
		}
	})
}
