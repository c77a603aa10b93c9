// Command zap sends its own log, readyfx's and fx's through one zap logger, and
// syncs it last. It reads REDIS_URL and ADDR.
package main

import (
	"cmp"
	"log/slog"
	"os"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/lifecycle"
)

func main() { fx.New(app()).Run() }

func app() fx.Option {
	return fx.Options(
		lifecycle.Module(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080")}),
		fx.Provide(newZap, newSlog),
		fx.WithLogger(func(logger *zap.Logger) fxevent.Logger {
			return &fxevent.ZapLogger{Logger: logger.Named("fx")}
		}),
		deps.Critical("redis", 10*time.Second, redisdep.Driver(os.Getenv("REDIS_URL"))),
		fx.Invoke(func(lc fx.Lifecycle, logger *zap.Logger) {
			lc.Append(fx.StopHook(func() { logger.Info("goodbye") }))
		}),
	)
}

func newZap(lc fx.Lifecycle) (*zap.Logger, error) {
	logger, err := zap.NewProduction()
	if err != nil {
		return nil, err
	}
	lc.Append(fx.StopHook(func() {
		_ = logger.Sync() // A terminal or a pipe refuses it, which must not fail the stop.
	}))
	return logger, nil
}

// newSlog gives readyfx its logger.
func newSlog(logger *zap.Logger) *slog.Logger {
	return slog.New(zapslog.NewHandler(logger.Core(), zapslog.WithName("readyfx")))
}
