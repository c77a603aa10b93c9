package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"
	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"
)

const (
	healthTimeout = 1500 * time.Millisecond // It is below the probes' own timeout.
	drainDelay    = 5 * time.Second         // It is the same as readyfx's.
)

// A plainService is the shop on fx alone. The usual one connects in OnStart and pings both servers
// in one health handler. The tuned one has what a team adds after its first outages.
type plainService struct {
	tuned    bool
	pool     *pgxpool.Pool
	events   *nats.Conn
	draining atomic.Bool
}

func byHand(tuned bool) fx.Option {
	s := &plainService{tuned: tuned}
	return fx.Invoke(s.connectDatabase, s.connectBroker, s.serve)
}

func (s *plainService) connectDatabase(lc fx.Lifecycle) error {
	config, err := pgxpool.ParseConfig(*databaseURL)
	if err != nil {
		return err
	}
	configurePool(config)
	if s.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return err
	}
	lc.Append(fx.StartStopHook(s.pool.Ping, s.pool.Close))
	return nil
}

func (s *plainService) connectBroker(lc fx.Lifecycle) {
	lc.Append(fx.StartStopHook(
		func() (err error) {
			s.events, err = nats.Connect(*brokerURL, nats.MaxReconnects(-1), nats.RetryOnFailedConnect(s.tuned))
			return err
		},
		func() { s.events.Close() },
	))
}

func (s *plainService) serve(lc fx.Lifecycle, app fx.Shutdowner) error {
	// The provider has no Init, so the start does not need the flag service.
	if err := openfeature.SetProviderAndWait(ofrep.NewProvider(*flagsURL, ofrep.WithTimeout(time.Second))); err != nil {
		return err
	}
	routes := shop{
		exec: func(ctx context.Context, sql string, args ...any) error {
			_, err := s.pool.Exec(ctx, sql, args...)
			return err
		},
		publish:  func(_ context.Context, event []byte) error { return s.events.Publish(eventSubject, event) },
		features: openfeature.NewDefaultClient(),
		worker:   startWorker(lc, func() {}),
	}.routes()

	server := &http.Server{Handler: s.withProbes(routes), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 11 * time.Minute}
	lc.Append(fx.StartStopHook(
		func() error {
			listener, err := net.Listen("tcp", *addr)
			if err != nil {
				return err
			}
			go func() {
				if !errors.Is(server.Serve(listener), http.ErrServerClosed) {
					_ = app.Shutdown(fx.ExitCode(1)) // It fails only if a stop has begun.
				}
			}()
			return nil
		},
		func(ctx context.Context) error {
			if s.tuned {
				s.draining.Store(true)
				time.Sleep(drainDelay)
			}
			return server.Shutdown(ctx)
		},
	))
	return nil
}

func (s *plainService) withProbes(routes http.Handler) http.Handler {
	live, ready := s.pingEverything, s.pingEverything
	if s.tuned {
		live, ready = func(context.Context) error { return nil }, s.pingDatabaseUnlessDraining
	}
	mux := http.NewServeMux()
	mux.Handle("/livez", health(live))
	mux.Handle("/readyz", health(ready))
	mux.Handle("/", routes)
	return mux
}

func (s *plainService) pingEverything(ctx context.Context) error {
	return errors.Join(s.pool.Ping(ctx), s.events.FlushWithContext(ctx))
}

func (s *plainService) pingDatabaseUnlessDraining(ctx context.Context) error {
	if s.draining.Load() {
		return errors.New("draining")
	}
	return s.pool.Ping(ctx)
}

func health(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
		defer cancel()
		if err := check(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}
