package lifecycle

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

func wantDrainingProbes(t *testing.T, client *http.Client, base, when string) {
	t.Helper()
	live, ready := httpGet(client, base+"/livez"), httpGet(client, base+"/readyz")
	if live.status != http.StatusOK || ready.status != http.StatusServiceUnavailable || ready.body != "draining" {
		t.Errorf("%s, the probes got %+v and %+v", when, live, ready)
	}
}

func isRefused(addr net.Addr) bool {
	conn, err := net.Dial("tcp", addr.String())
	if err == nil {
		_ = conn.Close()
	}
	return err != nil
}

func TestProbesAreAnsweredUntilTheStopIsOver(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			cfg, client := Config{Addr: "127.0.0.1:0", DrainDelay: -1}, httpNewClient(t)
			if scheme == "https" {
				cfg.Server, client = httpTLS(t)
			}
			var s *Service
			steps := 0
			probe := func(when string) {
				wantDrainingProbes(t, client, scheme+"://"+s.Addr().String(), when)
				steps++
			}
			app := fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), Module(cfg), fx.Populate(&s),
				deps.Critical("db", servePatience, deps.Driver[int]{
					New:   func() (int, error) { return 1, nil },
					Check: func(context.Context, int) error { return nil },
					Close: func(context.Context, int) error { probe("in Close"); return nil },
				}),
				fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StopHook(func() { probe("in OnStop") })) }))
			if err := app.Start(t.Context()); err != nil {
				t.Fatal(err)
			}
			if err := app.Stop(t.Context()); err != nil || steps != 2 {
				t.Errorf("the stop gave %v after %d steps", err, steps)
			}
			if !isRefused(s.Addr()) {
				t.Error("the listener outlived the stop")
			}
		})
	}
}

func TestLateRequestIsServedAndClosesTheListener(t *testing.T) {
	release := make(chan struct{})
	svc := serveOnLoopback(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-release
		}
		serveRoute(w, r)
	})
	client := httpNewClient(t)
	slow := httpGetLater(client, svc.url("/slow"))
	serveAwait(t, "the request", func() bool { return svc.requests.InFlight() == 1 })
	finished := svc.finish(time.Hour)
	svc.awaitHandOver()

	wantDrainingProbes(t, client, svc.url(""), "while a request finishes")
	if body, closing, err := httpDial(t, svc.Addr().String(), "").exchange(httpRequestText); body != "route" || !closing {
		t.Errorf("the late request got %q, closing %v, error %v", body, closing, err)
	}
	serveAwait(t, "the listener to close", func() bool { return isRefused(svc.Addr()) })
	close(release)
	if got, err := serveReceive(t, slow), serveReceive(t, finished); got.body != "route" || err != nil {
		t.Errorf("the slow request got %+v, and the drain %v", got, err)
	}
	svc.wantLogged("raise DrainDelay", 1)
}

func TestNoHandlerRunsOnceRequestsAreFinished(t *testing.T) {
	svc := serveOnLoopback(t, Config{}, func(http.ResponseWriter, *http.Request) { t.Error("the handler ran") })
	svc.finishInTime()
	got := httpGet(httpNewClient(t), svc.url("/"))
	if got.status != http.StatusServiceUnavailable || got.body != "draining" || got.header.Get("Retry-After") != "1" {
		t.Errorf("got %+v", got)
	}
}

func TestServersSettingsHoldForTheRestOfTheStop(t *testing.T) {
	t.Parallel()
	svc := serveOnLoopback(t, Config{Server: func(s *http.Server) { s.MaxHeaderBytes = 1 }}, serveRoute)
	svc.finishInTime()
	probe := "GET /livez HTTP/1.1\r\nHost: test\r\nPadding: " + strings.Repeat("x", 8<<10) + "\r\n\r\n"
	if body, _, err := httpDial(t, svc.Addr().String(), "").exchange(probe); !strings.HasPrefix(body, "431") {
		t.Errorf("a header over the limit got %q, %v", body, err)
	}
}
