// Command replica is one process of the fleet replays: a small shop, wired with readyfx or without.
package main

import (
	"flag"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"
)

var (
	wiring      = flag.String("wiring", "readyfx", "readyfx, usual or tuned")
	name        = flag.String("name", "", "the X-Replica header of each answer")
	addr        = flag.String("addr", "", "the host and port to listen on")
	databaseURL = flag.String("database", "", "the URL of PostgreSQL")
	brokerURL   = flag.String("broker", "", "the URL of NATS")
	flagsURL    = flag.String("flags", "", "the URL of the OFREP service")
)

func main() {
	flag.Parse()
	wirings := map[string]func() fx.Option{
		"readyfx": withReadyfx,
		"usual":   func() fx.Option { return byHand(false) },
		"tuned":   func() fx.Option { return byHand(true) },
	}
	wire, known := wirings[*wiring]
	if !known {
		log.Fatalf("there is no wiring %q: use readyfx, usual or tuned", *wiring)
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})).With("replica", *name)
	fx.New(
		fx.Supply(logger),
		fx.WithLogger(func() fxevent.Logger { return &fxevent.SlogLogger{Logger: logger} }),
		wire(),
	).Run()
}

// configurePool gives every wiring the same pool.
func configurePool(config *pgxpool.Config) {
	config.MaxConns = 4
	config.ConnConfig.ConnectTimeout = 5 * time.Second
	config.PingTimeout = time.Second
}
