package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/examples/internal/plain"
	"github.com/readyfx/readyfx/examples/orders"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

// A service is one running replica of the orders service, in either wiring.
type service struct {
	*client
	addr     string
	registry *deps.Registry // It is nil under plain fx.
	admin    *admin.Handler // It is nil under plain fx.
	stop     func() error   // It may be called more than once.
}

// config points a service at the environment's proxies.
func (s *environment) config() orders.Config {
	return orders.Config{
		Addr:       "127.0.0.1:0",
		RedisURL:   s.Redis.URL(),
		NATSURL:    s.NATS.URL(),
		FlagsURL:   s.Flags.URL(),
		DrainDelay: -1, // No balancer is watching, so there is no delay.
		FlagDomain: rand.Text(),
	}
}

// start boots a replica, which the environment stops at the latest when it is closed.
// It returns how long the start took, or took to fail.
func (s *environment) start(ctx context.Context, wiring actor, cfg orders.Config) (*service, time.Duration, error) {
	var (
		svc      service
		listener interface{ Addr() net.Addr }
	)
	module := fx.Options(plain.Module(cfg), fx.Invoke(func(p *plain.Service) { listener = p }))
	if wiring == withReadyfx {
		module = fx.Options(orders.Module(cfg), fx.Invoke(func(l *lifecycle.Service, r *deps.Registry, a *admin.Handler) {
			listener, svc.registry, svc.admin = l, r, a
		}))
	}

	began := time.Now()
	app := fx.New(fx.NopLogger, fx.Supply(s.log), module)
	ctx, cancel := context.WithTimeout(ctx, app.StartTimeout())
	defer cancel()
	err := app.Start(ctx)
	took := time.Since(began)
	if err != nil {
		return nil, took, err
	}

	svc.addr = listener.Addr().String()
	svc.client = newClient("http://" + svc.addr)
	svc.stop = sync.OnceValue(func() error {
		svc.hangUp()
		ctx, cancel := context.WithTimeout(context.Background(), app.StopTimeout())
		defer cancel()
		if err := app.Stop(ctx); err != nil {
			return fmt.Errorf("stop with %s: %w", wiring, err)
		}
		return nil
	})
	s.services = append(s.services, &svc)
	return &svc, took, nil
}

// startBoth boots one replica in each wiring, where both are expected to start.
func (s *environment) startBoth(ctx context.Context) (usual, ours *service, err error) {
	if usual, _, err = s.start(ctx, plainFx, s.config()); err != nil {
		return nil, nil, fmt.Errorf("start with %s: %w", plainFx, err)
	}
	if ours, _, err = s.start(ctx, withReadyfx, s.config()); err != nil {
		return nil, nil, fmt.Errorf("start with %s: %w", withReadyfx, err)
	}
	return usual, ours, nil
}

// status returns what the service knows of one dependency.
func (svc *service) status(name string) deps.Status {
	for _, status := range svc.registry.Snapshot() {
		if status.Name == name {
			return status
		}
	}
	return deps.Status{}
}

// reaches waits for a dependency to be in a state, and reports whether it came.
func (svc *service) reaches(ctx context.Context, name string, state deps.State) bool {
	return eventually(ctx, func() bool { return svc.status(name).State == state })
}
