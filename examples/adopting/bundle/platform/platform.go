// Package platform is what a company gives each of its services: one option
// with the probes, the times, the log and the dependencies that all share.
package platform

import (
	"cmp"
	"log/slog"
	"os"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// Bundle returns the options of the named service. It reads ADDR and NATS_URL.
func Bundle(service string) fx.Option {
	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil)).With("service", service)
	return fx.Options( // Inside an fx.Module, lifecycle.Module would miss hooks.
		lifecycle.Module(lifecycle.Config{
			Addr:       cmp.Or(os.Getenv("ADDR"), ":8080"),
			LivePath:   "/-/live",
			ReadyPath:  "/-/ready",
			DrainDelay: 10 * time.Second,
		}),
		fx.StopTimeout(25*time.Second),
		fx.Supply(logger),
		fx.WithLogger(func() fxevent.Logger { return &fxevent.SlogLogger{Logger: logger} }),
		deps.Optional("audit", natsdep.Driver(os.Getenv("NATS_URL")), deps.Severity("platform-ticket")),
	)
}
