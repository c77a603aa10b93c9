//go:build extra

package app

import "github.com/open-feature/go-sdk/openfeature"

func Extra(c *openfeature.Client, e openfeature.EvaluationContext) {
	c.Boolean(nil, "use_gprc", true, e)
}
