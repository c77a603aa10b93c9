// Package app imports only the SDK, since each package of the standard library
// makes loading it slower. So its calls pass no context.
package app

import (
	"github.com/open-feature/go-sdk/openfeature"
)

func Serve(c *openfeature.Client, e openfeature.EvaluationContext) {
	c.Boolean(nil, "use-grpc", false, e)
	c.Int(nil, "batch-size", 50, e)
	c.String(nil, "theme", "light", e)
}
