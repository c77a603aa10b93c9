//go:build long

package statuspage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
)

func TestFollowsAServiceFromStartToStop(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	db := new(server).fail(errors.New("the database system is starting up"))
	s := newService(t, critical("db", db), optional("cache", new(server)))
	started := make(chan error, 1)
	go func() { started <- s.Start(t.Context()) }()
	b.open(s.url(t))
	b.want(`window.neverReloaded = true`)

	b.see("header", "Starting", `"db" is not up yet: the database system is starting up`)
	b.see(".held", "db", "so far ◀ holds readiness")
	b.look("stuck-start")

	db.fail(nil)
	must(t, <-started)
	b.see("h1", "Healthy")
	b.see(".held", "db", "held readiness")
	b.await(`document.title.includes("Healthy") && document.querySelector("header").className === "good"`)

	release := s.Hold("warming the cache")
	b.see("header", "✕ Not ready", "warming the cache")
	release()
	s.Heartbeat("consumer", time.Millisecond)
	b.see("header", "✕ Stalled", `heartbeat "consumer"`)

	must(t, s.Stop(context.Background()))
	b.see("#lost", "No contact since", "out of date")
	b.want(`document.title.includes("No contact · orders") && window.neverReloaded`)
	b.look("no-contact")
}

func TestAFailedStartIsToldFromAStop(t *testing.T) {
	t.Parallel()
	for heading, cause := range map[string]error{"◔ Stopping": nil, "✕ Start failed": errors.New("the schema is too old")} {
		b := newBrowser(t)
		seen, done := make(chan struct{}), make(chan error, 1)
		s := newService(t, critical("db", new(server)), fx.Invoke(func(lc fx.Lifecycle) {
			lc.Append(fx.StopHook(func() {
				select {
				case <-seen:
				case <-b.ctx.Done():
				}
			}))
			lc.Append(fx.StartHook(func() error { return cause }))
		}), fx.StopTimeout(6*patience), fx.StartTimeout(6*patience))
		go func() { done <- errors.Join(s.Start(b.ctx), s.Stop(b.ctx)) }()
		b.open(s.url(t))
		b.see("header", heading, "OnStop hook", "is still running")
		if cause != nil {
			b.see("header li", cause.Error())
		}
		b.lookEverywhere(strings.Fields(heading)[1])
		close(seen)
		if err := <-done; !errors.Is(err, cause) {
			t.Errorf("the start and the stop returned %v, want %v", err, cause)
		}
		b.see("#lost", "No contact since")
	}
}

func TestRegainsContactUnderAPrefix(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	s := newService(t)
	must(t, s.Start(t.Context()))
	var answer atomic.Value
	answer.Store(http.HandlerFunc(s.admin.ServeHTTP))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer.Load().(http.HandlerFunc)(w, r) }))
	defer proxy.Close()
	b.open(proxy.URL + "/ops/orders/")
	b.want(`[...document.links].map(a => a.pathname).join() === "/ops/orders/status,/ops/orders/metrics"`)

	for cause, fault := range map[string]http.HandlerFunc{
		"HTTP 502":                func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"something else answered": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<main>Sign in</main>") },
		"timed out":               func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		answer.Store(fault)
		b.see("#lost", cause)
		b.see("h1", "Healthy")
	}
	answer.Store(http.HandlerFunc(s.admin.ServeHTTP))
	b.awaitRefresh()
	b.want(`!document.getElementById("lost").checkVisibility()`)
}

func TestErrorTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `</samp></title>"><img id=markup src=x><script>window.ran=true</script>&amp;`
	b := newBrowser(t)
	db := new(server).fail(errors.New(markup))
	s := newService(t)
	_, err := deps.AddOptional(s.registry, "<img>", db.driver(), append(quickly, deps.Impact("impact "+markup))...)
	must(t, err)
	s.Hold(markup)
	s.Heartbeat(markup, time.Hour)
	must(t, s.Start(t.Context()))
	b.open(s.url(t))
	for _, section := range []string{"header", "#dependencies samp", "#start", "#changes", "#heartbeats"} {
		b.see(section, markup)
	}
	b.see("header", "impact "+markup)
	db.fail(errors.New("again " + markup + strings.Repeat("x", 2000)))
	b.see("#dependencies samp", "again "+markup, "the rest is in /status")
	b.want(`!window.ran && document.images.length === 0 && document.scripts.length === 1`)
	b.want(`performance.getEntriesByType("resource").every(r => r.name === location.href)`)
	// The policy is a second guard: no script runs but the page's own.
	b.want(`document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})), !window.ran`)
	b.resize(phone)
	b.look("markup-phone")
}

func TestLongAndHostileWordsStayText(t *testing.T) {
	t.Parallel()
	hostile := `"} 1 </code><img src=x>{{.}}\` + "\n" + strings.Repeat("w", 1000)
	pins, err := json.Marshal(map[string]any{"version": 1, "flags": map[string]any{hostile: map[string]any{"value": hostile, "static": true, "reason": hostile}}})
	must(t, err)
	b := newBrowser(t)
	var client *openfeature.Client
	s := newService(t, optional("events", new(server).fail(errRefused), deps.Impact(hostile)),
		flags.Module(flags.Config{Pins: pins, Domain: t.Name()}), fx.Populate(&client))
	must(t, s.Start(t.Context()))
	client.String(b.ctx, hostile, "", openfeature.EvaluationContext{})
	b.open(s.url(t))
	b.see("header", `Impact: "} 1 </code><img src=x>{{.}}\ www`, "w…")
	b.see("#flags", `"} 1 </code><img src=x>{{.}}\ www`, "static pin")
	b.want(`document.images.length === 0`)
	b.lookEverywhere("hostile")

	metrics := httptest.NewRecorder()
	s.admin.ServeHTTP(metrics, httptest.NewRequestWithContext(b.ctx, http.MethodGet, "/metrics", nil))
	for _, label := range []string{`impact="\"} 1 </code><img src=x>{{.}}\\ www`, `key="\"} 1 </code><img src=x>{{.}}\\\nwww`} {
		if !strings.Contains(metrics.Body.String(), label) {
			t.Errorf("the metrics lack the label %s", label)
		}
	}
}

func TestTwoHundredDependencies(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	opts := []fx.Option{critical("zz-slow", &server{connectsIn: time.Second}), optional("zz-broken", new(server).fail(deps.Misconfigured(errors.New("wrong password"))))}
	for i := range 198 {
		opts = append(opts, optional(fmt.Sprintf("shard-%03d", i), &server{connectsIn: time.Duration(i) * time.Millisecond}, deps.CheckEvery(time.Hour)))
	}
	s := newService(t, opts...)
	must(t, s.Start(t.Context()))
	b.open(s.url(t))
	b.see("header", "1 of 200")
	b.see("#dependencies tbody", "▲ misconfigured zz-broken", "Never connected")
	b.see("#start .held", "zz-slow")
	b.want(`document.documentElement.scrollHeight < 2000`)
	b.look("many")

	b.want(`document.querySelector("#dependencies summary").click(), getSelection().selectAllChildren(document.querySelector("#dependencies samp")), true`)
	b.awaitRefresh()
	b.see("#dependencies", "188 more", "shard-197")
	b.want(`getSelection().toString().includes("wrong password")`)
	b.resize(phone)
	b.want(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`)
}
