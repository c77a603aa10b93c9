//go:build long

package statuspage

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/status"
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
		lifecycle.Module(lifecycle.Config{Revision: "4f9c2e1"}), admin.Module(admin.Config{Addr: "127.0.0.1:0", Service: "orders"}),
		fx.Invoke(func(r *status.Recorder) { r.Report(hideThisMachine) }), fx.Options(opts...), fx.Populate(&s.Service, &s.registry, &s.admin))
	must(t, s.Err())
	t.Cleanup(func() { must(t, s.Stop(context.Background())) })
	return s
}

var slowOnPurpose = []string{"statuspage.newPrices", "statuspage.newSlowCatalog"}

const replica = "orders-7d9c6b5f4-x2x8q"

// hideThisMachine keeps the host's name off the page, and the steps that only its load makes slow.
func hideThisMachine(s *status.Snapshot) {
	s.Replica = replica
	s.Start = slices.DeleteFunc(s.Start, func(step status.Step) bool {
		return slices.Contains([]status.StepKind{status.Setup, status.Invoke, status.Constructor}, step.Kind) && !slices.Contains(slowOnPurpose, step.Name)
	})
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

// errHangs is the fault of a server that never answers.
var errHangs = errors.New("it hangs")

// answer is what a check or a call gets from the server.
func (s *server) answer(ctx context.Context) error {
	switch fault := s.fault.Load(); {
	case fault == nil:
		return nil
	case errors.Is(*fault, errHangs):
		<-ctx.Done()
		return ctx.Err()
	default:
		return *fault
	}
}

// call makes one call to the server through its handle.
func call(ctx context.Context, h *deps.Handle[*server]) {
	_ = h.Do(ctx, func(ctx context.Context, s *server) error { return s.answer(ctx) }) // The page shows the outcome.
}

func (s *server) fail(err error) *server { s.fault.Store(&err); return s }

func (s *server) driver() deps.Driver[*server] {
	var reached atomic.Bool
	return deps.Driver[*server]{
		New: func() (*server, error) { return s, nil },
		Check: func(ctx context.Context, _ *server) error {
			if !reached.Swap(true) {
				time.Sleep(s.connectsIn)
			}
			return s.answer(ctx)
		},
	}
}

var quickly = []deps.Option{deps.CheckEvery(500 * time.Millisecond), deps.DownAfter(1), deps.Backoff(50*time.Millisecond, 500*time.Millisecond)}

func critical(name string, s *server, opts ...deps.Option) fx.Option {
	return deps.Critical(name, patience, s.driver(), slices.Concat(quickly, opts, []deps.Option{deps.Named()})...)
}

func optional(name string, s *server, opts ...deps.Option) fx.Option {
	return deps.Optional(name, s.driver(), slices.Concat(quickly, opts, []deps.Option{deps.Named()})...)
}
