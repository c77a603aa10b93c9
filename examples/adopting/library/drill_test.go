package main

import (
	"errors"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/examples/adopting/internal/program"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

func TestDrill(t *testing.T) {
	t.Setenv("REDIS_URL", program.Servers(t).Redis.URL())
	var cache *redis.Client
	populated := func() fx.Option { return fx.Options(app(), fx.Populate(&cache)) }
	drill.Run(t, populated, drill.Check(func(t *testing.T, _ drill.Scene) {
		if err := cache.Ping(t.Context()).Err(); !errors.Is(err, deps.ErrUnavailable) {
			t.Errorf("the guarded client: got %v, want a refusal", err)
		}
	}))
}
