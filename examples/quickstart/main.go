// Command quickstart counts visits in Redis, announces them on NATS when it
// can, and greets each visitor with a pinned flag. It reads REDIS_URL, NATS_URL,
// ADDR and ADMIN_ADDR.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/open-feature/go-sdk/openfeature"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

//go:embed pins.json
var pins []byte

func main() { fx.New(app()).Run() }

func app() fx.Option {
	return fx.Options(
		lifecycle.Module(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080")}),
		admin.Module(admin.Config{Addr: os.Getenv("ADMIN_ADDR")}),

		// The start waits for Redis. In an outage, its client fails fast.
		deps.Critical("redis", 10*time.Second, redisdep.Driver(os.Getenv("REDIS_URL")), deps.Guarded()),
		// NATS connects in the background, and can never hold the service up.
		deps.Optional("events", natsdep.Driver(os.Getenv("NATS_URL"))),
		flags.Module(flags.Config{Pins: pins}), // Add a Provider for live values.

		fx.Provide(newHandler),
		lifecycle.Serve[http.HandlerFunc](),
	)
}

func newHandler(store *redis.Client, events *deps.Handle[*nats.Conn], features *openfeature.Client) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
		defer cancel()

		visits, err := store.Incr(ctx, "visits").Result()
		if lifecycle.WriteUnavailable(w, err) {
			return // The call was refused at once, and the visitor has a 503 with Retry-After.
		}
		if err != nil {
			http.Error(w, "the visit could not be counted", http.StatusBadGateway)
			return
		}
		// While NATS is away this is refused, and the visit counts all the same.
		_ = events.Do(ctx, func(_ context.Context, conn *nats.Conn) error {
			return conn.Publish("visits", nil)
		})
		greeting := features.String(ctx, "greeting", "Hello", openfeature.EvaluationContext{})
		fmt.Fprintf(w, "%s, visitor %d\n", greeting, visits)
	}
}
