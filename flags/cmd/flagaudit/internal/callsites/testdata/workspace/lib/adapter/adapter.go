package adapter

import "github.com/open-feature/go-sdk/openfeature"

var (
	ctx openfeature.Context
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

// Texts is imported by nothing: it is reached through an interface alone.
type Texts struct{}

func (Texts) Text(key, def string) string { return c.String(ctx, key, def, ec) }
