package redisdep_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// The start waits up to 10s for Redis, and constructors get the bare client.
func ExampleDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Critical("cache", 10*time.Second, redisdep.Driver(os.Getenv("REDIS_URL"),
			func(o *redis.Options) { o.PoolSize = 20 })),
		fx.Invoke(func(lc fx.Lifecycle, cache *redis.Client) {
			lc.Append(fx.StartHook(func(ctx context.Context) error { return cache.Incr(ctx, "starts").Err() }))
		}),
	).Run()
}

// Constructors get the bare client, whose calls fail fast while Redis is away.
func ExampleDriver_guarded() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Optional("cache", redisdep.Driver(os.Getenv("REDIS_URL")), deps.Guarded()),
		fx.Invoke(func(lc fx.Lifecycle, cache *redis.Client) {
			lc.Append(fx.StartHook(func(ctx context.Context) {
				if err := cache.Incr(ctx, "starts").Err(); errors.Is(err, deps.ErrUnavailable) {
					fmt.Println("starting without the cache")
				}
			}))
		}),
	).Run()
}

func ExampleSentinelDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Critical("sessions", 10*time.Second,
			redisdep.SentinelDriver("redis://s1:26379?addr=s2:26379&addr=s3:26379&master_name=sessions")),
	).Run()
}

func ExampleClusterDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Optional("cache", redisdep.ClusterDriver("redis://n1:6379?addr=n2:6379&addr=n3:6379")),
	).Run()
}

// The service keeps its own constructor, and its own options.
func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		fx.Provide(func(lc fx.Lifecycle) *redis.Client {
			client := redis.NewClient(&redis.Options{Addr: "cache:6379"})
			lc.Append(fx.StopHook(client.Close))
			return client
		}),
		deps.Critical("cache", 10*time.Second, redisdep.Provided()),
	).Run()
}

// A faulty address is refused before any dial, and the error does not quote it.
func ExampleDriver_misconfigured() {
	_, err := redisdep.Driver("redis://app:secret@/0").New()
	fmt.Println(err)
	// Output: redis: the address names no host: add one, even if it is localhost
}
