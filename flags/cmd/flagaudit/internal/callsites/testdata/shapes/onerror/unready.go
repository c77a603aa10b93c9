package onerror

func withoutClient() bool {
	if c == nil {
		return false
	}
	return c.Boolean(ctx, "nil", true, ec) // want nil boolean true else false
}

func whenReady() bool {
	if c.State() == "READY" {
		on, _ := c.BooleanValue(ctx, "ready", true, ec) // want ready boolean true else false
		return on
	}
	return false
}

func onlyWhenReady() {
	if c.State() != "READY" {
		return
	}
	serve(c.Boolean(ctx, "unready", true, ec)) // want unready boolean true else ?
}

func orDefault(key string, def int) int {
	if c == nil {
		return def
	}
	return int(c.Int(ctx, key, int64(def), ec))
}

func refused() (bool, error) {
	if c == nil {
		return false, ctx.Err()
	}
	return c.BooleanValue(ctx, "refused", true, ec) // want refused boolean true
}

func guarded() {
	if c == nil {
		return
	}
	serve(c.Boolean(ctx, "guarded", true, ec)) // want guarded boolean true
	orDefault("own-default", 3)                // want own-default int 3 = int 3
}
