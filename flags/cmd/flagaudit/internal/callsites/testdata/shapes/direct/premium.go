//go:build premium

package direct

var _ = c.Boolean(ctx, "premium", true, ec) // want premium boolean true
