package otelmetrics_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/otlptranslator"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

// scrape returns the HELP, TYPE and sample lines of the readyfx_ metrics.
func scrape(handler http.Handler) (lines []string) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(response.Body.String()) {
		if strings.Contains(line, "readyfx") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestSameTextAsTheAdminPort(t *testing.T) {
	t.Cleanup(openfeature.Shutdown) // flags.Module leaves the global API running
	for _, strategy := range []otlptranslator.TranslationStrategyOption{
		otlptranslator.UnderscoreEscapingWithSuffixes, otlptranslator.UnderscoreEscapingWithoutSuffixes,
		otlptranslator.NoUTF8EscapingWithSuffixes, otlptranslator.NoTranslation,
	} {
		t.Run(string(strategy), func(t *testing.T) {
			registry := prometheus.NewPedanticRegistry()
			exporter, err := otelprom.New(otelprom.WithRegisterer(registry), otelprom.WithoutScopeInfo(), otelprom.WithTranslationStrategy(strategy))
			must(t, err)
			var (
				handler *admin.Handler
				db      *deps.Handle[*int]
				client  *openfeature.Client
				all     *deps.Registry
			)
			compare := func(want ...string) {
				t.Helper()
				ours, admins := scrape(promhttp.HandlerFor(registry, promhttp.HandlerOpts{})), scrape(handler)
				for _, m := range status.Metrics {
					want = append(want, "# HELP "+m.Name+" "+m.Help)
				}
				for _, line := range slices.Concat(want, admins) {
					if !slices.Contains(ours, line) {
						t.Errorf("OpenTelemetry lacks %s", line)
					}
				}
				for _, line := range ours {
					if !slices.Contains(admins, line) {
						t.Errorf("only OpenTelemetry has %s", line)
					}
				}
			}
			// One check each, so that nothing moves between two scrapes.
			once := []deps.Option{deps.CheckEvery(time.Hour), deps.Backoff(time.Hour, time.Hour)}
			app := newApp(sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter)),
				admin.Module(admin.Config{}), fx.Populate(&handler, &db, &client, &all),
				flags.Module(flags.Config{Pins: []byte(`{"version": 1, "flags": {"größe \"a\\b\"": {"value": true}}}`)}),
				deps.Critical("db", 10*time.Second, driverOf[int](func(context.Context) error { return deps.Warn(errors.New("read-only")) }), once...),
				deps.Optional("events", driverOf[string](func(context.Context) error { return errors.New("refused") }), once...))

			must(t, app.Start(t.Context()))
			must(t, db.Do(t.Context(), func(context.Context, *int) error { return nil }))
			client.Boolean(t.Context(), `größe "a\b"`, false, openfeature.EvaluationContext{})
			awaitFirstChecks(t, all)
			compare("readyfx_ready 1",
				`readyfx_flag_answers_total{source="pin"} 1`,
				`readyfx_flag_drift{key="größe \"a\\b\""} 0`,
				`readyfx_dependency_state{class="optional",name="events",severity="ticket",state="down"} 1`,
				`readyfx_dependency_warning{class="critical",name="db",severity="page"} 1`,
				`readyfx_dependency_warning{class="optional",name="events",severity="ticket"} 0`,
				`readyfx_dependency_calls_total{class="critical",name="db",outcome="success",severity="page"} 1`)

			must(t, app.Stop(t.Context()))
			compare("readyfx_ready 0", `readyfx_dependency_state{class="critical",name="db",severity="page",state="stopped"} 1`)
		})
	}
}

func awaitFirstChecks(t *testing.T, all *deps.Registry) {
	t.Helper()
	connecting := func(s deps.Status) bool { return s.State == deps.Connecting }
	for deadline := time.Now().Add(30 * time.Second); slices.ContainsFunc(all.Snapshot(), connecting); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still connecting: %v", all.Snapshot())
		}
	}
}
