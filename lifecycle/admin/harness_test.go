package admin_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/leaktest"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

func TestMain(m *testing.M) { leaktest.VerifyTestMain(m) }

const patience = 30 * time.Second

var onLoopback = admin.Config{Addr: "127.0.0.1:0"}

func newApp(opts ...fx.Option) *fx.App {
	return fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)),
		lifecycle.Module(lifecycle.Config{Revision: "abc123"}), fx.Options(opts...))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run starts an application, and stops it with the test.
func run(t *testing.T, opts ...fx.Option) (handler *admin.Handler) {
	t.Helper()
	app := newApp(append(opts, fx.Populate(&handler))...)
	must(t, app.Start(t.Context()))
	t.Cleanup(func() { must(t, app.Stop(context.Background())) })
	return handler
}

type client[Tag any] struct{}

func driverOf[Tag any](check func(context.Context) error) deps.Driver[*client[Tag]] {
	return deps.Driver[*client[Tag]]{
		Dial:  func(context.Context) (*client[Tag], error) { return new(client[Tag]), nil },
		Check: func(ctx context.Context, _ *client[Tag]) error { return check(ctx) },
	}
}

func passes(context.Context) error { return nil }

func urlOf(h *admin.Handler) string { return "http://" + h.Addr().String() }

type answer struct {
	status int
	header http.Header
	body   string
}

func ask(t *testing.T, method, url string) answer {
	t.Helper()
	request, err := http.NewRequest(method, url, nil) //nolint:noctx // the client has a timeout
	must(t, err)
	response, err := (&http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func get(t *testing.T, url string) string {
	t.Helper()
	got := ask(t, http.MethodGet, url)
	if got.status != http.StatusOK {
		t.Fatalf("GET %s: %d %s", url, got.status, got.body)
	}
	return got.body
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}
