package lifecycle

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

// httpDiscard is a ResponseWriter that costs nothing itself.
type httpDiscard struct {
	header http.Header
	status int
}

func (w *httpDiscard) Header() http.Header       { return w.header }
func (w *httpDiscard) WriteHeader(status int)    { w.status = status }
func (*httpDiscard) Write(p []byte) (int, error) { return len(p), nil }

var httpEmptyRoute = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })

// serveWithDependencies starts an application with n dependencies that readiness reads.
func serveWithDependencies(tb testing.TB, n int) *Service {
	tb.Helper()
	var service *Service
	app := fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), Module(Config{DrainDelay: -1}), fx.Populate(&service),
		fx.Invoke(func(registry *deps.Registry) error {
			driver := deps.Driver[int]{New: func() (int, error) { return 1, nil }, Check: func(context.Context, int) error { return nil }}
			for i := range n {
				if _, err := deps.AddCritical(registry, fmt.Sprint("dep", i), 10*time.Second, driver, deps.FailsReadiness(), deps.CheckEvery(time.Hour)); err != nil {
					return err
				}
			}
			return nil
		}))
	if err := app.Start(context.Background()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := app.Stop(context.Background()); err != nil {
			tb.Error(err)
		}
	})
	return service
}

func httpRepeatable(tb testing.TB, h http.Handler, path string) func() {
	w, r := &httpDiscard{header: http.Header{}}, httptest.NewRequest(http.MethodGet, path, nil)
	return func() {
		clear(w.header)
		if h.ServeHTTP(w, r); w.status != http.StatusOK {
			tb.Fatalf("%s answered %d", path, w.status)
		}
	}
}

func TestProbesAllocateNothing(t *testing.T) {
	for _, n := range []int{1, 1000} {
		service := serveWithDependencies(t, n)
		h := service.Wrap(service.Wrap(httpEmptyRoute))
		for _, path := range []string{"/livez", "/readyz"} {
			if got := testing.AllocsPerRun(1000, httpRepeatable(t, h, path)); got > 0 {
				t.Errorf("%s at %d dependencies allocates %v times", path, n, got)
			}
		}
	}
}
