package main

import (
	"context"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
)

const pins = `{"version": 1, "flags": {"new-checkout": {"value": true}}}`

// withReadyfx leaves every time of the library at its default.
func withReadyfx() fx.Option {
	return fx.Options(
		lifecycle.Module(lifecycle.Config{Addr: *addr}),
		deps.Critical("db", 10*time.Second, pgxdep.Driver(*databaseURL, configurePool), deps.Breaker(breaker.Config{})),
		deps.Optional("events", natsdep.Driver(*brokerURL)),
		flags.Module(flags.Config{Pins: []byte(pins), Provider: func(context.Context) (openfeature.FeatureProvider, error) {
			return ofrep.NewProvider(*flagsURL), nil
		}}),
		fx.Provide(guardedRoutes),
		lifecycle.Serve[*http.ServeMux](),
	)
}

func guardedRoutes(
	lc fx.Lifecycle, service *lifecycle.Service,
	db *deps.Handle[*pgxpool.Pool], events *deps.Handle[*nats.Conn], features *openfeature.Client,
) *http.ServeMux {
	return shop{
		exec: func(ctx context.Context, sql string, args ...any) error {
			return db.Do(ctx, func(ctx context.Context, pool *pgxpool.Pool) error {
				_, err := pool.Exec(ctx, sql, args...)
				return err
			})
		},
		publish: func(ctx context.Context, event []byte) error {
			return events.Do(ctx, func(_ context.Context, conn *nats.Conn) error { return conn.Publish(eventSubject, event) })
		},
		features: features,
		worker:   startWorker(lc, service.Heartbeat("worker", 2*time.Second).Beat),
		refuse:   lifecycle.WriteUnavailable,
	}.routes()
}
