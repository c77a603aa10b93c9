package admin_test

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

var update = flag.Bool("update", false, "write the golden files")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func wantGolden(t *testing.T, path string, lines []string) {
	t.Helper()
	got := strings.Join(lines, "\n") + "\n"
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	if got != read(t, path) {
		t.Errorf("%s is a promise to users. If this only adds to it, run with -update:\n%s", path, got)
	}
}

// fieldsOf lists each JSON field under a type, with its kind and options.
func fieldsOf(path string, typ reflect.Type) (fields []string) {
	switch {
	case typ == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case typ.Kind() == reflect.Pointer:
		return fieldsOf(path, typ.Elem())
	case typ.Kind() == reflect.Slice:
		return fieldsOf(path+"[]", typ.Elem())
	case typ.Kind() != reflect.Struct:
		return []string{path + " " + typ.Kind().String()}
	}
	for _, field := range reflect.VisibleFields(typ) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		for _, line := range fieldsOf(path+"."+name, field.Type) {
			fields = append(fields, strings.TrimSpace(line+" "+options))
		}
	}
	return fields
}

func TestStatusFieldsAreKeptAndDocumented(t *testing.T) {
	fields := fieldsOf("", reflect.TypeFor[status.Snapshot]())
	wantGolden(t, "testdata/status.golden", fields)
	manual := read(t, "../../docs/operating.md")
	for _, field := range fields {
		for _, name := range regexp.MustCompile(`\.(\w+)`).FindAllStringSubmatch(field, -1) {
			if !strings.Contains(manual, "`"+name[1]+"`") {
				t.Errorf("docs/operating.md lacks %s of %s", name[1], field)
			}
		}
	}
}

// seriesOf scrapes a collector, and leaves out the help and the values.
func seriesOf(t *testing.T, collector *admin.Collector) (series []string) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(collector))
	recorder := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(recorder, httptest.NewRequest("GET", "/", nil))
	for line := range strings.Lines(recorder.Body.String()) {
		if strings.HasPrefix(line, "# TYPE") {
			series = append(series, strings.TrimSpace(line))
		} else if !strings.HasPrefix(line, "#") {
			series = append(series, line[:strings.LastIndex(line, " ")])
		}
	}
	return series
}

func TestTheSameSeriesFromBeforeTheStartToAfterTheStop(t *testing.T) {
	var collector *admin.Collector
	var flagClient *openfeature.Client
	app := newApp(admin.Module(admin.Config{}), deps.Critical("db", patience, driverOf[int](passes)),
		flags.Module(flags.Config{Pins: []byte(`{"version": 1, "flags": {"pinned": {"value": true}}}`), Domain: t.Name()}),
		fx.Populate(&collector, &flagClient))
	must(t, app.Err())
	t.Cleanup(openfeature.Shutdown)
	first := seriesOf(t, collector)
	wantGolden(t, "testdata/metrics.golden", first)

	must(t, app.Start(t.Context()))
	for i := range 100 {
		flagClient.Boolean(t.Context(), fmt.Sprint("user-", i), false, openfeature.EvaluationContext{})
	}
	serving := seriesOf(t, collector)
	must(t, app.Stop(t.Context()))
	for _, later := range [][]string{serving, seriesOf(t, collector)} {
		if !slices.Equal(later, first) {
			t.Errorf("the series have become:\n%s", strings.Join(later, "\n"))
		}
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	table := "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n"
	for _, metric := range status.Metrics {
		kind := "gauge"
		if metric.Counter {
			kind = "counter"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", metric.Name, kind, strings.Join(metric.Labels, ", "), metric.Help)
	}
	if !strings.Contains(read(t, "../../docs/operating.md"), table+"\n") {
		t.Errorf("docs/operating.md should have this table:\n%s", table)
	}
}
