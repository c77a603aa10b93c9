// Package shared stands for a company's library, which a service cannot change.
package shared

import (
	"context"
	"errors"
	"os"

	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"
)

// Config holds the library's settings.
type Config struct{ RedisURL string }

// Module provides a Config and a *redis.Client, and fails if Redis does not answer.
var Module = fx.Module("shared",
	fx.Provide(loadConfig, connect),
	fx.Invoke(func(lc fx.Lifecycle, client *redis.Client) { lc.Append(fx.StopHook(client.Close)) }),
)

func loadConfig() Config { return Config{RedisURL: os.Getenv("REDIS_URL")} }

func connect(cfg Config) (*redis.Client, error) {
	options, err := redis.ParseURL(cfg.RedisURL)
	if err != nil {
		return nil, errors.New("REDIS_URL is malformed") // The parser's error quotes the password.
	}
	client := redis.NewClient(options)
	if err := client.Ping(context.Background()).Err(); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return client, nil
}
