// Command ownserver is a service halfway through its move: it keeps its own
// http.Server and its own constructors, and has declared one client of two. It
// reads REDIS_URL, NATS_URL and ADDR.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/lifecycle"
)

func main() {
	fx.New(
		lifecycle.Module(lifecycle.Config{
			AllowUndeclared: true, // This is needed until NATS is declared too.
			LivePath:        "/healthz",
			ReadyPath:       "/ready",
		}),
		visits,
	).Run()
}

var visits = fx.Options(
	deps.Critical("redis", 10*time.Second, redisdep.Provided()),
	fx.Provide(newRedis, newNATS, newRouter),
	fx.Invoke(attachServer),
)

func attachServer(service *lifecycle.Service, router *http.ServeMux) error {
	// Listening here makes a port that is taken fail fx.New, before anything is ready.
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("ADDR"), ":8080"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: service.Wrap(router), ReadHeaderTimeout: 10 * time.Second}
	service.Attach("api", func() error { return server.Serve(listener) }, server.Shutdown)
	return nil
}

func newRedis(lc fx.Lifecycle) (*redis.Client, error) {
	options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		return nil, errBadRedisURL // The parser's error quotes the password.
	}
	options.ContextTimeoutEnabled, options.MaxRetries = true, -1
	client := redis.NewClient(options)
	lc.Append(fx.StopHook(client.Close))
	return client, nil
}

var errBadRedisURL = errors.New("REDIS_URL is malformed: write it like redis://host:6379")

func newNATS(lc fx.Lifecycle) (*nats.Conn, error) {
	conn, err := nats.Connect(os.Getenv("NATS_URL"))
	if err != nil {
		return nil, err
	}
	lc.Append(fx.StopHook(conn.Close))
	return conn, nil
}

func newRouter(store *redis.Client, events *nats.Conn) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /visit", func(w http.ResponseWriter, r *http.Request) {
		visits, err := store.Incr(r.Context(), "visits").Result()
		if err != nil {
			http.Error(w, "try again later", http.StatusServiceUnavailable)
			return
		}
		_ = events.Publish("visits", nil) // The visit counts even if this fails.
		fmt.Fprintln(w, "visitor", visits)
	})
	return mux
}
