package app

import (
	"context"

	"github.com/launchdarkly/go-sdk-common/v3/ldvalue"
	ld "github.com/launchdarkly/go-server-sdk/v7"
)

type evaluator interface {
	BoolVariation(string, ld.Context, bool) (bool, error)
}

type lookalike interface {
	BoolVariation(string, int, bool) (bool, error)
}

func on(e evaluator, key string) bool {
	v, err := e.BoolVariation(key, ld.Context{}, true)
	if err != nil {
		return false
	}
	return v
}

func launchDarkly(ctx context.Context, c *ld.LDClient, scoped *ld.LDScopedClient, other lookalike, user ld.Context) {
	c.BoolVariation("a", user, true)                // want a boolean true = bool true
	c.IntVariationDetailCtx(ctx, "b", user, 3)      // want b int 3 = int 3
	scoped.StringVariation("c", "x")                // want c string "x"
	c.JSONVariation("d", user, ldvalue.Null())      // want d object null = none
	c.JSONVariation("e", user, ldvalue.String("x")) // want e object "x" = none
	c.JSONVariation("f", user, ldvalue.Parse(nil))  // want f object ? ~ default
	on(c, "g")                                      // want g boolean true else false
	limits := map[string]int{"n": 1}
	c.JSONVariation("i", user, ldvalue.FromJSONMarshal(limits)) // want i object {"n":1} = none
	other.BoolVariation("h", 0, true)
}
