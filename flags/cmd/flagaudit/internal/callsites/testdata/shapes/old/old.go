package old

import (
	"context"

	"github.com/open-feature/go-sdk/pkg/openfeature"
)

func f(ctx context.Context) {
	openfeature.NewClient("").BooleanValue(ctx, "old", true, openfeature.EvaluationContext{}) // want old boolean true
}
