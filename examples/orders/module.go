// Package orders is a small service built on readyfx, meant to be copied. It
// stores orders in Redis, which it cannot work without, announces them on
// NATS, which it can, and takes its business rules from feature flags.
package orders

import (
	"cmp"
	"context"
	_ "embed" // for the pin file
	"net/http"
	"time"

	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

// pins holds the production value of each flag, for when the flag service is away.
//
//go:embed pins.json
var pins []byte

// Config says where the service listens and where its dependencies are.
type Config struct {
	Addr      string
	AdminAddr string // It serves the status page and the metrics, unless it is empty.
	RedisURL  string
	NATSURL   string
	FlagsURL  string // It names an OFREP service. If it is empty, only the pins are served.

	RedisWait  time.Duration // A start waits this long for Redis. The default is 10s.
	DrainDelay time.Duration // The balancer needs this long to notice a stop. The default is 5s.
	FlagDomain string        // It keeps the flags of several services in one process apart.
}

// Module is the whole service. It is bundled with fx.Options because
// lifecycle.Module must not stand inside an fx.Module.
func Module(cfg Config) fx.Option {
	return fx.Options(
		lifecycle.Module(lifecycle.Config{Addr: cfg.Addr, DrainDelay: cfg.DrainDelay}),
		admin.Module(admin.Config{Addr: cfg.AdminAddr, Service: "orders"}),

		deps.Critical("redis", cmp.Or(cfg.RedisWait, 10*time.Second), redisdep.Driver(cfg.RedisURL),
			deps.Impact("Orders can be neither placed nor looked up."),
			deps.CheckEvery(time.Second),
			// Calls to a critical dependency have no deadline unless it has a breaker.
			deps.Breaker(breaker.Config{Timeout: 2 * time.Second, OpenFor: time.Second}),
		),
		deps.Optional("events", natsdep.Driver(cfg.NATSURL),
			deps.Impact("Orders are stored, but other services do not hear of them."),
		),
		flags.Module(flagsConfig(cfg)),

		fx.Provide(newAPI, newRouter),
		lifecycle.Serve[*http.ServeMux](),
	)
}

func flagsConfig(cfg Config) flags.Config {
	config := flags.Config{Pins: pins, Domain: cfg.FlagDomain}
	if cfg.FlagsURL != "" {
		config.Provider = func(ctx context.Context) (openfeature.FeatureProvider, error) {
			return ofrep.NewProvider(cfg.FlagsURL, ofrep.WithClient(flags.HTTPClient(ctx))), nil
		}
	}
	return config
}
