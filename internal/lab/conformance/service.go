package conformance

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// pace is how fast a dependency is checked.
type pace struct {
	options             []deps.Option
	checkEvery, attempt time.Duration
	downAfter           int
}

func currentPace() pace {
	if os.Getenv("READYFX_LAB_PACE") == "default" {
		return pace{checkEvery: 5 * time.Second, attempt: 3 * time.Second, downAfter: 3}
	}
	p := pace{checkEvery: 100 * time.Millisecond, attempt: Attempt, downAfter: 3}
	p.options = []deps.Option{
		deps.CheckEvery(p.checkEvery), deps.AttemptTimeout(p.attempt), deps.DownAfter(p.downAfter),
		deps.Backoff(10*time.Millisecond, 200*time.Millisecond),
	}
	return p
}

// toDown is the time that the configured checks take to notice a silent server.
func (p pace) toDown() time.Duration {
	return p.checkEvery + time.Duration(p.downAfter)*p.attempt
}

// A Service is an application under test. The test fails if its log or a status
// ever holds the password. It is safe for concurrent use.
type Service struct {
	t   *testing.T
	app *fx.App

	mu  sync.Mutex
	log strings.Builder
}

// NewService builds an application from options, without a listener.
func NewService(t *testing.T, options ...fx.Option) *Service {
	s := newService(t, lifecycle.Config{DrainDelay: -1}, options)
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Errorf("stop: %v", err)
		}
		wantNoSecret(t, s.Log())
		if t.Failed() {
			t.Log(s.Log())
		}
	})
	return s
}

func newService(t *testing.T, config lifecycle.Config, options []fx.Option) *Service {
	s := &Service{t: t}
	s.app = fx.New(fx.NopLogger, fx.Supply(slog.New(slog.NewTextHandler(s, nil))),
		lifecycle.Module(config), fx.Options(options...),
		fx.Invoke(func(registry *deps.Registry) {
			registry.Subscribe(func(status deps.Status) {
				fmt.Fprintf(s, "status: %v, error: %+v, warning: %+v\n", status.State, status.Err, status.Warning)
			})
		}))
	return s
}

// Start starts the application.
func (s *Service) Start() error { return s.app.Start(Within(s.t, Patience)) }

// Stop stops it, within fx's default budget. The end of the test does so too.
func (s *Service) Stop() error { return s.StopWithin(fx.DefaultTimeout) }

// StopWithin stops it, within limit.
func (s *Service) StopWithin(limit time.Duration) error {
	if s.app.Err() != nil {
		return nil
	}
	return s.app.Stop(Within(s.t, limit))
}

// Write takes a line of the log.
func (s *Service) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

// Log returns what has been logged so far.
func (s *Service) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// Watch starts a service with source as its optional dependency "server".
func Watch[T any](t *testing.T, source deps.Source[T], options ...fx.Option) (*deps.Handle[T], *Service) {
	t.Helper()
	var handle *deps.Handle[T]
	s := NewService(t, fx.Options(options...), deps.Optional("server", source, currentPace().options...), fx.Populate(&handle))
	Must(t, s.Start())
	return handle, s
}

// WantMisconfigured requires source to turn Misconfigured, with says in its error.
func WantMisconfigured[T any](t *testing.T, source deps.Source[T], says string, options ...fx.Option) {
	t.Helper()
	handle, service := Watch(t, source, options...)
	var status deps.Status
	if !poll(Patience, func() bool { status = handle.Status(); return status.Misconfigured }) {
		t.Fatalf("not Misconfigured: %+v", status)
	}
	WantError(t, status.Err, says)
	Must(t, service.Stop())
}

// Open builds a client and checks it, as the watcher would, and closes it when
// the test ends.
func Open[T any](t *testing.T, driver deps.Driver[T]) T {
	t.Helper()
	client, err := driver.New()
	Must(t, err)
	t.Cleanup(func() { Must(t, driver.Close(Within(t, Patience), client)) })
	// On a loaded machine, a handshake can outlast the library's own timeout.
	poll(Patience, func() bool { err = driver.Check(Within(t, Patience), client); return err == nil })
	Must(t, err)
	return client
}
