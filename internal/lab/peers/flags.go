package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/flags"
)

const pins = `{"version": 1, "flags": {"use-grpc": {"value": true}, "limits": {"value": {"burst": [1, 2.5]}}}}`

// inMemory is the SDK's own provider. It does next to no work, so ours shows the most.
func inMemory() openfeature.FeatureProvider {
	serving := func(value any) memprovider.InMemoryFlag {
		return memprovider.InMemoryFlag{State: memprovider.Enabled, DefaultVariant: "on", Variants: map[string]any{"on": value}}
	}
	targeted := serving(true)
	byRule := func(memprovider.InMemoryFlag, openfeature.FlattenedContext) (any, openfeature.ProviderResolutionDetail) {
		return true, openfeature.ProviderResolutionDetail{Reason: openfeature.TargetingMatchReason, Variant: "on"}
	}
	targeted.ContextEvaluator = &byRule
	return memprovider.NewInMemoryProvider(map[string]memprovider.InMemoryFlag{
		"use-grpc": serving(true),
		"unpinned": serving(true),
		"targeted": targeted,
		"limits":   serving(map[string]any{"burst": []any{1.0, 2.5}}),
	})
}

func (l *lab) flagClient(domain string, timeout time.Duration) (c *openfeature.Client, s service) {
	var provider *flags.Provider
	s = l.serve(fx.Populate(&provider, &c), flags.Module(flags.Config{
		Pins: []byte(pins), Timeout: timeout, Domain: domain,
		Provider: func(context.Context) (openfeature.FeatureProvider, error) { return inMemory(), nil },
	}))
	within(provider.Wait)
	return c, s
}

func measureFlags(l *lab) {
	l.cleanup(openfeature.Shutdown)
	must(openfeature.SetNamedProviderAndWait("bare", inMemory()))
	bare := openfeature.NewClient("bare")
	inline, inlineService := l.flagClient("inline", -1)
	timed, timedService := l.flagClient("timed", 0)

	ctx := context.Background()
	var anyone openfeature.EvaluationContext
	boolean := func(key string) func(*openfeature.Client) bool {
		return func(c *openfeature.Client) bool { return c.Boolean(ctx, key, false, anyone) }
	}
	// Each evaluation is for another user than the last, which costs us the most.
	var users [1024]openfeature.EvaluationContext
	for i := range users {
		users[i] = openfeature.NewEvaluationContext(fmt.Sprint("user-", i), map[string]any{"plan": "pro", "country": "NZ"})
	}
	targeted := func(c *openfeature.Client) bool {
		return c.Boolean(ctx, "targeted", false, users[rand.IntN(len(users))])
	}
	object := func(c *openfeature.Client) bool { return c.Object(ctx, "limits", nil, anyone) != nil }

	for _, c := range []struct {
		name     string
		client   *openfeature.Client
		evaluate func(*openfeature.Client) bool
		target   target
	}{
		{"Inline boolean", inline, boolean("use-grpc"), atMost(1.3)},
		{"Inline boolean with no pin", inline, boolean("unpinned"), atMost(1.3)},
		{"Inline boolean by a rule", inline, targeted, atMost(1.5)},
		{"Inline object", inline, object, atMost(1.3)},
		{"Boolean with the default timeout", timed, boolean("use-grpc"), noTarget},
	} {
		through := func(client *openfeature.Client) operation {
			return shared(func() { l.expect(c.evaluate(client), "a flag served its default") })
		}
		for _, ld := range loads {
			l.cost(ld.of(c.name), l.race(ld, through(c.client), through(bare)), c.target)
		}
	}
	inlineService.mustHaveCounted(`readyfx_flag_answers_total\{source="provider"\}`)
	timedService.mustHaveCounted(`readyfx_flag_answers_total\{source="provider"\}`)
}
