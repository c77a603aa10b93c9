package drill_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/leaktest"
	"github.com/readyfx/readyfx/internal/parallel"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestMain(m *testing.M) {
	parallel.Allow(32)
	leaktest.VerifyTestMain(suite{m})
}

// suite ends OpenFeature's global event loop, which outlives any application.
type suite struct{ *testing.M }

func (s suite) Run() int {
	defer openfeature.Shutdown()
	return s.M.Run()
}

var errNoServer = errors.New("nobody listens")

type (
	conn   struct{ server *server }
	broker struct{ conn }
)

// server stands for one that runs, or not.
type server struct {
	absent               bool
	opened, closed, hits atomic.Int32
}

func (s *server) answer() error {
	s.hits.Add(1)
	if s.absent {
		return errNoServer
	}
	return nil
}

func (s *server) lazy() deps.Driver[*conn] {
	return deps.Driver[*conn]{
		New:   func() (*conn, error) { s.opened.Add(1); return &conn{s}, nil },
		Check: func(_ context.Context, c *conn) error { return c.server.answer() },
		Close: func(context.Context, *conn) error { s.closed.Add(1); return nil },
	}
}

func (s *server) dialled() deps.Driver[*broker] {
	return deps.Driver[*broker]{
		Dial: func(context.Context) (*broker, error) {
			if err := s.answer(); err != nil {
				return nil, err
			}
			s.opened.Add(1)
			return &broker{conn{s}}, nil
		},
		Check: func(_ context.Context, b *broker) error { return b.server.answer() },
		Close: func(context.Context, *broker) error { s.closed.Add(1); return nil },
	}
}

func provided() deps.Source[*conn] {
	return deps.Provided(deps.Driver[*conn]{Check: func(_ context.Context, c *conn) error { return c.server.answer() }})
}

// service has a critical "db" and an optional "events", whose servers run.
func service(more ...fx.Option) fx.Option {
	return fx.Options(
		lifecycle.Module(lifecycle.Config{Addr: "127.0.0.1:0"}),
		deps.Critical("db", time.Minute, new(server).lazy()),
		deps.Optional("events", new(server).dialled()),
		fx.Options(more...),
	)
}

// looping runs a loop with the heartbeat "poller". Each round returns the pause after it.
func looping(within time.Duration, round func(*lifecycle.Heartbeat, *deps.Handle[*conn]) time.Duration) fx.Option {
	return fx.Invoke(func(lc fx.Lifecycle, s *lifecycle.Service, db *deps.Handle[*conn]) {
		heartbeat := s.Heartbeat("poller", within)
		loop := func() {
			for {
				select {
				case <-time.After(round(heartbeat, db)):
				case <-s.Draining():
					return
				}
			}
		}
		lc.Append(fx.StartHook(func() { go loop() }))
	})
}

func ping[T any](ctx context.Context, h *deps.Handle[T]) error {
	return h.Do(ctx, func(context.Context, T) error { return nil })
}

func get(t *testing.T, client *http.Client, url string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(resp.StatusCode, " ", strings.TrimSpace(string(body)))
}

// fatalOf returns the message with which fn ends its test.
func fatalOf(t *testing.T, fn func(testing.TB)) string {
	recorder := &fatalRecorder{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn(recorder)
	}()
	<-done
	return recorder.message
}

type fatalRecorder struct {
	testing.TB
	message string
}

func (r *fatalRecorder) Fatalf(format string, args ...any) {
	r.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}
