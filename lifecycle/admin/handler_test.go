package admin_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

var contentTypes = map[string]string{"/": "text/html", "/status": "application/json", "/metrics": "text/plain"}

func TestIsReadOnly(t *testing.T) {
	url := urlOf(run(t, admin.Module(onLoopback)))
	for path, contentType := range contentTypes {
		head := ask(t, http.MethodHead, url+path)
		if head.status != http.StatusOK || head.header.Get("Cache-Control") != "no-store" || !strings.HasPrefix(head.header.Get("Content-Type"), contentType) {
			t.Errorf("HEAD %s: %+v", path, head)
		}
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
			if got := ask(t, method, url+path); got.status != http.StatusMethodNotAllowed || got.header.Get("Allow") != "GET, HEAD" {
				t.Errorf("%s %s: %+v", method, path, got)
			}
		}
	}
	wantParts(t, ask(t, http.MethodGet, url).header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'sha256-")
}

func TestAProbeOfTheWrongPortFails(t *testing.T) {
	url := urlOf(run(t, admin.Module(onLoopback)))
	for _, path := range []string{"/readyz", "/health/", "/api/status"} {
		if got := ask(t, http.MethodGet, url+path); got.status != http.StatusNotFound {
			t.Errorf("GET %s: %d", path, got.status)
		}
	}
}

func TestMountsInAnotherServer(t *testing.T) {
	handler := run(t, admin.Module(admin.Config{}))
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.Handle("/ops/admin/", handler)
	mux.Handle("/stripped/", http.StripPrefix("/stripped", handler))
	mux.Handle("/bare/", http.StripPrefix("/bare/", handler))
	server := httptest.NewServer(mux)
	defer server.Close()
	for _, prefix := range []string{"", "/ops/admin", "/stripped", "/bare"} {
		for path, contentType := range contentTypes {
			got := ask(t, http.MethodGet, server.URL+prefix+path)
			if got.status != http.StatusOK || !strings.HasPrefix(got.header.Get("Content-Type"), contentType) {
				t.Errorf("GET %s: %d %v", prefix+path, got.status, got.header)
			}
		}
	}
}

func TestAStrippedPrefixGetsItsSlash(t *testing.T) {
	handler := http.StripPrefix("/ops/admin", run(t, admin.Module(admin.Config{})))
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/ops/admin", nil))
	if to := answer.Header().Get("Location"); answer.Code != http.StatusFound || to != "./admin/" {
		t.Errorf("got %d to %q", answer.Code, to)
	}
}

func TestOddNamesBreakNothing(t *testing.T) {
	names := []string{`say "hi"`, `back\slash`, "two\nlines", "bad\xff", "bad\xfe", "bad\uFFFD", "{a=b},", "数据库"}
	var recorder *status.Recorder
	var collector *admin.Collector
	url := urlOf(run(t, admin.Module(onLoopback), fx.Populate(&recorder, &collector)))
	// Through the recorder, so that the test does not rest on what a declaration allows.
	recorder.Report(func(s *status.Snapshot) {
		s.Revision, s.Flags = "v\xff", &status.Flags{}
		for _, name := range names {
			s.Dependencies = append(s.Dependencies, status.Dependency{Name: name, Severity: name, Error: name, State: "down"})
			s.Flags.Pins = append(s.Flags.Pins, status.Pin{Key: name})
		}
	})

	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(collector))
	_, err := registry.Gather()
	must(t, err)
	metrics := get(t, url+"/metrics")
	for _, series := range []string{"\nreadyfx_dependency_misconfigured{", "\nreadyfx_flag_drift{"} {
		if got := strings.Count(metrics, series); got != len(names) {
			t.Errorf("%d series of %q, want %d", got, series, len(names))
		}
	}
	if !utf8.ValidString(metrics+get(t, url)) || !json.Valid([]byte(get(t, url+"/status"))) {
		t.Error("an answer is not well formed")
	}
}

func TestShowsAnErrorAsTextAndWithoutItsPassword(t *testing.T) {
	var cache *deps.Handle[*client[int]]
	fails := func(context.Context) error { return errors.New("<b>dial</b> redis://app:hunter2@cache: refused") }
	url := urlOf(run(t, admin.Module(onLoopback), deps.Optional("cache", driverOf[int](fails)), fx.Populate(&cache)))
	await(t, func() bool { return cache.Status().State == deps.Down })
	wantParts(t, get(t, url), "Degraded", "&lt;b&gt;dial&lt;/b&gt;")
	wantParts(t, get(t, url+"/metrics"), `readyfx_dependency_state{class="optional",name="cache",severity="ticket",state="down"} 1`)
	for path := range contentTypes {
		if body := get(t, url+path); strings.Contains(body, "hunter2") || strings.Contains(body, "<b>dial") {
			t.Errorf("%s shows:\n%s", path, body)
		}
	}
}

func TestAWarningShowsEverywhereWhileItStands(t *testing.T) {
	var db *deps.Handle[*client[int]]
	var mended atomic.Bool
	check := func(context.Context) error {
		if mended.Load() {
			return nil
		}
		return deps.Warn(errors.New("<b>read-only</b> postgres://app:hunter2@db"))
	}
	url := urlOf(run(t, admin.Module(onLoopback), fx.Populate(&db),
		deps.Critical("db", patience, driverOf[int](check), deps.CheckEvery(10*time.Millisecond))))
	const series = `readyfx_dependency_warning{class="critical",name="db",severity="page"} `
	wantParts(t, get(t, url), "</span> Degraded</h1>", "(critical) has a warning: &lt;b&gt;read-only", "<samp>&lt;b&gt;read-only", "</span> raised")
	wantParts(t, get(t, url+"/metrics"), series+"1")
	if d := statusAt(t, url).Dependencies[0]; d.State != "up" || !strings.Contains(d.Warning, "read-only") {
		t.Errorf("/status has %+v", d)
	}
	for path := range contentTypes {
		if body := get(t, url+path); strings.Contains(body, "hunter2") {
			t.Errorf("%s shows:\n%s", path, body)
		}
	}

	mended.Store(true)
	await(t, func() bool { return strings.Contains(get(t, url), "</span> cleared") })
	wantParts(t, get(t, url), "</span> Healthy</h1>")
	wantParts(t, get(t, url+"/metrics"), series+"0")
	if d := statusAt(t, url).Dependencies[0]; d.Warning != "" {
		t.Errorf("/status has %+v", d)
	}
}

func TestImpactIsOneBoundedLineOfTextEverywhere(t *testing.T) {
	var cache *deps.Handle[*client[int]]
	fails := func(context.Context) error { return errors.New("refused") }
	impact := deps.Impact("No <b>\"search\"</b>,\n\tat all\xff" + strings.Repeat("!", 10_000))
	url := urlOf(run(t, admin.Module(onLoopback), deps.Optional("cache", driverOf[int](fails), impact), fx.Populate(&cache)))
	await(t, func() bool { return cache.Status().State == deps.Down })
	wantParts(t, get(t, url), "No &lt;b&gt;&#34;search&#34;&lt;/b&gt;, at all\uFFFD!")
	wantParts(t, get(t, url+"/metrics"), `readyfx_dependency_info{class="optional",impact="No <b>\"search\"</b>, at all`)
	if got := statusAt(t, url).Dependencies[0].Impact; utf8.RuneCountInString(got) != 301 || !strings.HasSuffix(got, "!…") {
		t.Errorf("/status has %q", got)
	}
}

func TestNamesTheServiceAndTheReplica(t *testing.T) {
	host, err := os.Hostname()
	must(t, err)
	for _, c := range []struct{ config, env, want string }{{"orders", "shop", "orders"}, {"", "shop", "shop"}, {"", "", "admin.test"}} {
		t.Setenv("OTEL_SERVICE_NAME", c.env)
		s := statusAt(t, urlOf(run(t, admin.Module(admin.Config{Addr: onLoopback.Addr, Service: c.config}))))
		if !strings.HasPrefix(s.Service, c.want) || s.Replica != host {
			t.Errorf("%+v: got %q on %q", c, s.Service, s.Replica)
		}
	}
}

func TestConsumersShowUntilTheirWorkIsDone(t *testing.T) {
	var queue *deps.Handle[*client[int]]
	var handler *admin.Handler
	app := newApp(admin.Module(onLoopback), deps.Critical("queue", patience, driverOf[int](passes)), fx.Populate(&queue, &handler))
	must(t, app.Start(t.Context()))
	url, finish, ended := urlOf(handler), make(chan struct{}), make(chan error)
	for range 2 {
		go func() {
			ended <- queue.Run(t.Context(), func(intake, _ context.Context, _ *client[int]) error {
				<-intake.Done()
				<-finish
				return nil
			})
		}()
	}
	await(t, func() bool { return statusAt(t, url).Dependencies[0].Consumers == 2 })
	wantParts(t, get(t, url), "2 consumers running")
	wantParts(t, get(t, url+"/metrics"), `readyfx_dependency_consumers{class="critical",name="queue",severity="page"} 2`)

	go func() { ended <- app.Stop(t.Context()) }()
	await(t, func() bool { return strings.Contains(get(t, url), "finishing the work in hand: 2 running") })
	close(finish)
	must(t, errors.Join(<-ended, <-ended, <-ended))
}

func statusAt(t *testing.T, url string) (s status.Snapshot) {
	t.Helper()
	must(t, json.Unmarshal([]byte(get(t, url+"/status")), &s))
	return s
}
