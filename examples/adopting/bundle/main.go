// Command bundle is a service that takes its company's options from package
// platform, and changes one of them.
package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/examples/adopting/bundle/platform"
	"github.com/readyfx/readyfx/lifecycle"
)

func main() { fx.New(app()).Run() }

func app() fx.Option {
	return fx.Options(
		platform.Bundle("greeter"),
		fx.Decorate(func(cfg lifecycle.Config) lifecycle.Config {
			cfg.DrainDelay = 15 * time.Second // This service is behind a slower balancer.
			return cfg
		}),
		fx.Module("greeter", fx.Provide(newHandler), lifecycle.Serve[http.HandlerFunc]()),
	)
}

func newHandler(audit *deps.Handle[*nats.Conn]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Refused at once while NATS is away; the greeting goes out all the same.
		_ = audit.Do(r.Context(), func(_ context.Context, conn *nats.Conn) error {
			return conn.Publish("audit", []byte("greeted"))
		})
		fmt.Fprintln(w, "hello")
	}
}
