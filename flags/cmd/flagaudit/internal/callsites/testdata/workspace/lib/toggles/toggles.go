package toggles

import "github.com/open-feature/go-sdk/openfeature"

var (
	ctx openfeature.Context
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

const Limit = 3

func On(key string) bool { return c.Boolean(ctx, key, false, ec) }

func Int(key string, def int64) int64 { return c.Int(ctx, key, def, ec) }

var _ = Int("in-lib", 1) // want in-lib int 1
