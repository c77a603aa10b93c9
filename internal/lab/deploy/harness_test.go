// Package deploy_test holds the files of examples/deploy to the library's real behaviour.
package deploy_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/lifecycle"
)

const deployDir = "../../../examples/deploy/"

var quiet = fx.Supply(slog.New(slog.DiscardHandler))

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newApp builds a service that is stopped, at the latest, when the test ends.
func newApp(t *testing.T, cfg lifecycle.Config, opts ...fx.Option) (*fx.App, *lifecycle.Service) {
	t.Helper()
	var service *lifecycle.Service
	app := fx.New(fx.NopLogger, quiet,
		lifecycle.Module(cfg), fx.Options(opts...), fx.Populate(&service))
	must(t, app.Err())
	t.Cleanup(func() { _ = stop(app) }) // A test that cares has stopped it already.
	return app, service
}

// start and stop give the application the time that fx.App.Run does.
func start(app *fx.App) error { return within(app.StartTimeout(), app.Start) }
func stop(app *fx.App) error  { return within(app.StopTimeout(), app.Stop) }

func within(timeout time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return step(ctx)
}

func serving(handler http.Handler) fx.Option {
	return fx.Options(fx.Provide(func() http.Handler { return handler }), lifecycle.Serve[http.Handler]())
}

var client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func wantStatus(t *testing.T, addr net.Addr, path string, want int) {
	t.Helper()
	resp, err := client.Get("http://" + addr.String() + path)
	must(t, err)
	resp.Body.Close()
	if resp.StatusCode != want {
		t.Errorf("%s answered %d, want %d", path, resp.StatusCode, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
