// Package plain is the orders service wired the usual way, without readyfx:
// each client connects in an OnStart hook, and the server shuts down
// gracefully in an OnStop hook. It has the same business rules as package
// orders, so the demo compares the wiring alone.
package plain

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/examples/orders"
)

// Module is the whole service. It provides a *Service.
func Module(cfg orders.Config) fx.Option {
	return fx.Options(
		fx.Supply(cfg),
		fx.Provide(newRedis, newService),
		fx.Invoke(connectNATS, serve),
	)
}

// A Service is the running server.
type Service struct {
	store    *redis.Client
	flags    *openfeature.Client
	events   *nats.Conn
	listener net.Listener
}

// Addr is where the service listens, once started.
func (s *Service) Addr() net.Addr { return s.listener.Addr() }

func newService(cfg orders.Config, store *redis.Client) (*Service, error) {
	err := openfeature.SetNamedProviderAndWait(cfg.FlagDomain, ofrep.NewProvider(cfg.FlagsURL))
	return &Service{store: store, flags: openfeature.NewClient(cfg.FlagDomain)}, err
}

func newRedis(lc fx.Lifecycle, cfg orders.Config) (*redis.Client, error) {
	options, err := redis.ParseURL(cfg.RedisURL)
	if err != nil {
		return nil, err
	}
	client := redis.NewClient(options)
	lc.Append(fx.StartStopHook(func(ctx context.Context) error { return client.Ping(ctx).Err() }, client.Close))
	return client, nil
}

func connectNATS(lc fx.Lifecycle, cfg orders.Config, s *Service) {
	lc.Append(fx.StartStopHook(
		func() (err error) {
			s.events, err = nats.Connect(cfg.NATSURL)
			return err
		},
		func() { s.events.Close() },
	))
}

func serve(lc fx.Lifecycle, cfg orders.Config, s *Service) {
	ok := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "OK") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", ok)
	mux.HandleFunc("GET /readyz", ok)
	mux.HandleFunc("POST /orders", s.place)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}

	lc.Append(fx.StartStopHook(
		func() (err error) {
			if s.listener, err = net.Listen("tcp", cfg.Addr); err != nil {
				return err
			}
			go func() { _ = server.Serve(s.listener) }() // It serves until Shutdown.
			return nil
		},
		server.Shutdown,
	))
}

// accept repeats the calls of orders.Accept. Handing that function a client without pins
// would rightly fail the audit of the orders service.
func (s *Service) accept(r *http.Request) (orders.Order, error) {
	order, err := orders.Decode(r.Body)
	if err != nil {
		return order, err
	}
	target := openfeature.NewEvaluationContext(order.ID, nil)
	if most := s.flags.Int(r.Context(), "max-quantity", 10, target); order.Quantity < 1 || order.Quantity > most {
		return order, fmt.Errorf(`"quantity" must be from 1 to %d`, most)
	}
	order.FreeShipping = s.flags.Boolean(r.Context(), "free-shipping", false, target)
	return order, nil
}

func (s *Service) place(w http.ResponseWriter, r *http.Request) {
	order, err := s.accept(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	created, err := order.Save(r.Context(), s.store)
	if err != nil {
		http.Error(w, "the order store failed", http.StatusInternalServerError)
		return
	}
	if !created {
		http.Error(w, "an order with this id is already stored", http.StatusConflict)
		return
	}
	if event, err := order.MarshalBinary(); err == nil {
		_ = s.events.Publish(orders.Subject, event) // This is best effort, as in package orders.
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(order)
}
