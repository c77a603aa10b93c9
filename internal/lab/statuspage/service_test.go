//go:build long

package statuspage

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

type service struct {
	*fx.App
	*lifecycle.Service
	registry *deps.Registry
	admin    *admin.Handler
}

func newService(t *testing.T, opts ...fx.Option) *service {
	t.Helper()
	s := new(service)
	s.App = fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)),
		lifecycle.Module(lifecycle.Config{Revision: "4f9c2e1"}), admin.Module(admin.Config{Addr: "127.0.0.1:0"}),
		fx.Options(opts...), fx.Populate(&s.Service, &s.registry, &s.admin))
	must(t, s.Err())
	t.Cleanup(func() { must(t, s.Stop(context.Background())) })
	return s
}

func (s *service) url(t *testing.T) string {
	t.Helper()
	for deadline := time.Now().Add(patience); s.admin.Addr() == nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the admin port has not opened")
		}
	}
	return "http://" + s.admin.Addr().String() + "/"
}

// server stands for a dependency that a test breaks and mends.
type server struct {
	connectsIn time.Duration
	fault      atomic.Pointer[error]
}

func (s *server) fail(err error) *server { s.fault.Store(&err); return s }

func (s *server) driver() deps.Driver[*server] {
	var reached atomic.Bool
	return deps.Driver[*server]{
		New: func() (*server, error) { return s, nil },
		Check: func(context.Context, *server) error {
			if !reached.Swap(true) {
				time.Sleep(s.connectsIn)
			}
			if fault := s.fault.Load(); fault != nil {
				return *fault
			}
			return nil
		},
	}
}

var quickly = []deps.Option{deps.CheckEvery(500 * time.Millisecond), deps.DownAfter(1), deps.Backoff(50*time.Millisecond, 500*time.Millisecond)}

func critical(name string, s *server) fx.Option {
	return deps.Critical(name, patience, s.driver(), append(quickly, deps.Named())...)
}

func optional(name string, s *server) fx.Option {
	return deps.Optional(name, s.driver(), append(quickly, deps.Named())...)
}
