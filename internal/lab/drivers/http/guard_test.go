//go:build long

package http_test

import (
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// A service has taken the bare client of a guarded dependency.
type service struct {
	fx.In
	Client   *http.Client
	Handle   *deps.Handle[*http.Client]
	Registry *deps.Registry
}

// guarded starts a service, whose graph may build the client.
func guarded(t *testing.T, source deps.Source[*http.Client], graph fx.Option, options ...deps.Option) (s service) {
	options = append(options, deps.Guarded(), deps.CheckEvery(100*time.Millisecond), deps.Backoff(10*time.Millisecond, 200*time.Millisecond))
	conformance.Must(t, conformance.NewService(t, graph, deps.Optional("rates", source, options...), fx.Invoke(func(in service) { s = in })).Start())
	return s
}

// switchOff has every call refused. An outage or an open circuit would let a trial through.
func (s service) switchOff(t *testing.T) { conformance.Must(t, s.Registry.Switch("rates", false)) }

// inBothForms gives test a guarded client that is Up, built and then provided.
func inBothForms(t *testing.T, setUp func(*http.Client), limits breaker.Config, test func(*testing.T, *backend, service)) {
	for _, form := range []string{"built", "provided"} {
		t.Run(form, func(t *testing.T) {
			b := startBackend(t)
			checkURL := "http://" + b.addr + "/healthz"
			source, graph := deps.Source[*http.Client](httpdep.Driver(checkURL, setUp)), fx.Options()
			if form == "provided" {
				own := http1.plainClient()
				setUp(own)
				source, graph = httpdep.Provided(checkURL), fx.Supply(own)
			}
			s := guarded(t, source, graph, deps.Breaker(limits))
			conformance.Await(t, s.Handle, deps.Up)
			test(t, b, s)
		})
	}
}

func (b *backend) post(t *testing.T, client *http.Client, query string) error {
	return post(t.Context(), client, "http://"+b.addr+"/work?"+query, nil)
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, deps.ErrUnavailable) {
		t.Errorf("got %v, want ErrUnavailable", err)
	}
}

func TestOtelhttpSeesEveryCallAndARefusalIsNotSent(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		var spans *tracetest.SpanRecorder
		inBothForms(t, func(client *http.Client) {
			spans = tracetest.NewSpanRecorder()
			p.cleartext(client)
			client.Transport = otelhttp.NewTransport(client.Transport,
				otelhttp.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))),
				otelhttp.WithFilter(func(r *http.Request) bool { return r.URL.Path != "/healthz" }))
		}, breaker.Config{}, func(t *testing.T, b *backend, s service) {
			conformance.Must(t, b.post(t, s.Client, ""))
			conformance.WantError(t, b.post(t, s.Client, "status=503"), "503")
			s.switchOff(t)
			const refusals = 20
			for range refusals {
				wantRefusal(t, b.post(t, s.Client, ""))
			}
			if traced, served := len(spans.Ended()), b.calls.Load(); traced != 2+refusals || served != 2 {
				t.Errorf("%d calls were traced and %d served, want %d and 2", traced, served, 2+refusals)
			}
		})
	})
}

func TestAnotherHostIsNeitherRefusedNorCounted(t *testing.T) {
	t.Parallel()
	inBothForms(t, http1.cleartext, breaker.Config{Failures: 1}, func(t *testing.T, b *backend, s service) {
		other := startBackend(t)
		conformance.Must(t, b.post(t, s.Client, ""))
		conformance.WantError(t, other.post(t, s.Client, "status=503"), "503")
		if circuit := s.Handle.Status().Breaker; circuit != breaker.Closed {
			t.Errorf("the circuit is %v", circuit)
		}
		s.switchOff(t)
		wantRefusal(t, b.post(t, s.Client, ""))
		conformance.Must(t, other.post(t, s.Client, ""))
	})
}

func TestABuiltClientIsGuardedThoughItsCheckHasAnotherHost(t *testing.T) {
	t.Parallel()
	s := guarded(t, httpdep.Driver("http://"+startBackend(t).addr+"/healthz"), fx.Options())
	conformance.Await(t, s.Handle, deps.Up)
	s.switchOff(t)
	wantRefusal(t, startBackend(t).post(t, s.Client, ""))
}

func TestAForgottenBodyGivesItsPlaceBack(t *testing.T) {
	t.Parallel()
	inBothForms(t, http1.cleartext, breaker.Config{MaxConcurrent: 1}, func(t *testing.T, b *backend, s service) {
		forgotten, err := s.Client.Get("http://" + b.addr + "/work")
		conformance.Must(t, err)
		defer forgotten.Body.Close()
		conformance.Eventually(t, "another call", func() bool { return b.post(t, s.Client, "") == nil })
		if body, err := io.ReadAll(forgotten.Body); string(body) != "answer" {
			t.Errorf("the body reads %q: %v", body, err)
		}
	})
}

func TestUnchangedCodeFailsFastAndRecovers(t *testing.T) {
	t.Parallel()
	inBothForms(t, http1.cleartext, breaker.Config{}, func(t *testing.T, b *backend, s service) {
		b.set(func(*http.Request, bool) int { return http.StatusBadGateway })
		conformance.Await(t, s.Handle, deps.Down)
		conformance.Eventually(t, "a refusal", func() bool { return errors.Is(b.post(t, s.Client, ""), deps.ErrUnavailable) })
		b.set(nil)
		conformance.Eventually(t, "a call", func() bool { return b.post(t, s.Client, "") == nil })
	})
}

func TestAnEmptyAddressStillGivesAClient(t *testing.T) {
	t.Parallel()
	s := guarded(t, httpdep.Driver("/healthz"), fx.Options())
	conformance.WantError(t, conformance.Await(t, s.Handle, deps.Down).Err, "must start with http://")
	wantRefusal(t, post(t.Context(), s.Client, "/work", nil))
}
