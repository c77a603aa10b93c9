// Command orders runs the orders service against the servers that REDIS_URL,
// NATS_URL and FLAGS_URL name. It listens on ADDR, by default :8080, and shows
// its status and metrics on ADMIN_ADDR, by default :9090.
package main

import (
	"cmp"
	"log/slog"
	"os"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/examples/orders"
)

func main() { fx.New(app()).Run() }

func app() fx.Option {
	return fx.Options(
		fx.Supply(slog.New(slog.NewJSONHandler(os.Stderr, nil))),
		fx.WithLogger(func(log *slog.Logger) fxevent.Logger {
			events := &fxevent.SlogLogger{Logger: log}
			events.UseLogLevel(slog.LevelDebug) // Errors keep their level.
			return events
		}),
		orders.Module(orders.Config{
			Addr:      cmp.Or(os.Getenv("ADDR"), ":8080"),
			AdminAddr: cmp.Or(os.Getenv("ADMIN_ADDR"), ":9090"),
			RedisURL:  os.Getenv("REDIS_URL"),
			NATSURL:   os.Getenv("NATS_URL"),
			FlagsURL:  os.Getenv("FLAGS_URL"),
		}),
	)
}
