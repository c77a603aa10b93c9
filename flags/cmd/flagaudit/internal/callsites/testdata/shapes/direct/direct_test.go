package direct

var _ = c.Boolean(ctx, "in-a-test", true, ec)
