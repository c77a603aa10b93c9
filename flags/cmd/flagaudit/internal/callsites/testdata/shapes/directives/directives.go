package directives

import (
	"context"
	"os"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

func ByTemplate(key string) bool {
	//flagaudit:keys templated
	return c.Boolean(ctx, key, true, ec) // want templated boolean true
}

func f() {
	key := os.Getenv("KEY")
	//flagaudit:keys a, b // one for each plan
	c.Boolean(ctx, key, true, ec) // want a boolean true = none | b boolean true = none

	c.Int(ctx, key, 1, ec) /* want c int 1 */ //flagaudit:keys c
	c.Int(ctx, key, 2, ec) // want ? int 2

	//flagaudit:ignore an admin page
	//nolint:errcheck
	c.BooleanValue(ctx, key, true, ec) // want ? boolean true ! an admin page

	//flagaudit:keys other
	c.Boolean(ctx, "known", true, ec) // want known boolean true

	//flagaudit:ignore chained
	openfeature.NewClient("").
		Boolean(ctx, "chained", true, ec) // want chained boolean true ! chained

	//flagaudit:ignore too far above

	c.Boolean(ctx, "apart", true, ec) // want apart boolean true
}
