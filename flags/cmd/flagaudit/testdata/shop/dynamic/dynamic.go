package dynamic

import (
	"github.com/open-feature/go-sdk/openfeature"
)

// Setting is given by the program.
var Setting func(name string) string

func Serve(c *openfeature.Client, e openfeature.EvaluationContext) {
	// The key is chosen at run time.
	c.Boolean(nil, Setting("FLAG"), false, e)
}
