package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
)

func TestAnswersInEachPhase(t *testing.T) {
	svc := serveNew(t, Config{})
	svc.wantAnswer("/livez", 200, "OK")
	svc.wantAnswer("/readyz", 503, "starting")
	if header := svc.wantAnswer("/", 503, "starting"); header.Get("Retry-After") != "1" {
		t.Errorf("a route while starting has headers %v, want Retry-After", header)
	}

	svc.start()
	for path, body := range map[string]string{"/livez": "OK", "/readyz?verbose": "OK", "/readyz/": "route"} {
		if header := svc.wantAnswer(path, 200, body); header.Get("Connection") != "" {
			t.Errorf("%s closes the connection while serving", path)
		}
	}

	svc.beginDrain()
	svc.beginDrain()
	serveReceive(t, svc.Draining())
	for _, header := range []http.Header{svc.wantAnswer("/livez", 200, "OK"), svc.wantAnswer("/readyz", 503, "draining"), svc.wantAnswer("/", 200, "route")} {
		if header.Get("Connection") != "close" {
			t.Errorf("headers while draining are %v, want Connection: close", header)
		}
	}
	if !svc.wasReady() {
		t.Error("the service forgot that it was ready")
	}
}

func TestAbortedStartNeverServesRoutes(t *testing.T) {
	svc := serveNew(t, Config{})
	svc.beginDrain()
	svc.start()
	svc.wantAnswer("/readyz", 503, "draining")
	svc.wantAnswer("/", 503, "draining")
	if svc.wasReady() {
		t.Error("it counts as having been ready")
	}
}

func TestProbesAnswerAnyMethodOnTheirOwnPaths(t *testing.T) {
	svc := serveNew(t, Config{LivePath: "/live", ReadyPath: "/ready"})
	svc.start()
	svc.wantAnswer("/livez", 200, "route")
	for _, method := range []string{"GET", "HEAD", "POST", "OPTIONS"} {
		for _, path := range []string{"/live", "/ready"} {
			w := httptest.NewRecorder()
			svc.Wrap(nil).ServeHTTP(w, httptest.NewRequest(method, path, nil))
			if w.Code != 200 || w.Header().Get("Cache-Control") != "no-store" {
				t.Errorf("%s %s answered %d, %v", method, path, w.Code, w.Header())
			}
		}
	}
}

func TestProbesTakeNoLock(t *testing.T) {
	svc := serveNew(t, Config{MaxInFlight: 1, UnreadyWhenFull: true})
	svc.start()
	svc.state.mu.Lock()
	defer svc.state.mu.Unlock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		svc.wantAnswer("/livez", 200, "OK")
		svc.wantAnswer("/readyz", 200, "OK")
	}()
	serveReceive(t, done)
}

func TestHoldsOverlapAndLeaveRoutesServed(t *testing.T) {
	svc := serveNew(t, Config{})
	cache, index := svc.Hold("cache"), svc.Hold("index")
	svc.start()
	cache()
	cache()
	svc.wantAnswer("/readyz", 503, "unready")
	svc.wantAnswer("/livez", 200, "OK")
	svc.wantAnswer("/", 200, "route")
	if got := svc.holdReasons(); svc.wasReady() || !slices.Equal(got, []string{"index"}) {
		t.Errorf("holds are %v, and wasReady is %v", got, svc.wasReady())
	}
	index()
	svc.wantAnswer("/readyz", 200, "OK")
	svc.wantLogged("reason=cache", 2)

	svc.Hold("reload")
	if svc.Ready() || !svc.wasReady() {
		t.Errorf("after a later hold, Ready is %v and wasReady is %v", svc.Ready(), svc.wasReady())
	}
}

func TestProbeOfAnUnreadyServiceNamesNoHost(t *testing.T) {
	var down atomic.Bool
	var service *Service
	app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), fx.Populate(&service),
		Module(Config{Addr: "127.0.0.1:0", DrainDelay: -1}),
		deps.Critical("sidecar", servePatience, deps.Driver[int]{
			New: func() (int, error) { return 1, nil },
			Check: func(context.Context, int) error {
				if down.Load() {
					return errors.New("dial tcp db.example:5432: connection refused")
				}
				return nil
			},
		}, deps.FailsReadiness(), deps.CheckEvery(10*time.Millisecond), deps.DownAfter(1)),
	).RequireStart()
	defer app.RequireStop()
	down.Store(true)
	serveAwait(t, "readiness to fail", func() bool { return !service.Ready() })

	client, base := httpNewClient(t), "http://"+service.Addr().String()
	for path, want := range map[string]string{"/readyz?verbose=1": "503 unready", "/livez": "200 OK", "/": "404 404 page not found\n"} {
		answer := httpGet(client, base+path)
		if got := fmt.Sprint(answer.status, " ", answer.body); got != want {
			t.Errorf("%s answered %q (%v), want %q", path, got, answer.err, want)
		}
		if header := fmt.Sprint(answer.header); strings.Contains(header, "example") || strings.Contains(header, "sidecar") {
			t.Errorf("%s has headers %s", path, header)
		}
	}
}

func TestHeartbeatFailsLivenessOnlyWhileServing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		svc := serveNew(t, Config{})
		after := func(d time.Duration, status int, word string) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			svc.wantAnswer("/livez", status, word)
		}
		loop := svc.Heartbeat("loop", time.Minute)
		after(time.Hour, 200, "OK")
		svc.start()
		for range 3 {
			after(59*time.Second, 200, "OK")
			loop.Beat()
		}
		after(61*time.Second, 503, "stalled")
		after(time.Hour, 503, "stalled")
		svc.wantLogged("heartbeat is stalled", 1)
		if got := svc.heartbeatStatuses(); len(got) != 1 || got[0].Name != "loop" || !got[0].Stalled {
			t.Errorf("heartbeats are %+v", got)
		}
		loop.Beat()
		loop.Beat()
		after(0, 200, "OK")
		svc.wantLogged("heartbeat is back", 1)
		after(61*time.Second, 503, "stalled")

		svc.beginDrain()
		loop.Beat()
		after(time.Hour, 200, "OK")
		svc.wantLogged("heartbeat is stalled", 2)
	})
}

func TestStoppedAndUnlimitedHeartbeatsPassLiveness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		svc := serveNew(t, Config{})
		svc.start()
		svc.Heartbeat("unlimited", 0).Beat()
		svc.wantLogged("no time limit", 1)
		first, second := svc.Heartbeat("first", time.Second), svc.Heartbeat("second", time.Second)
		time.Sleep(time.Minute)
		first.Stop()
		first.Stop()
		svc.wantAnswer("/livez", 503, "stalled")
		second.Stop()
		second.Beat()
		time.Sleep(time.Minute)
		svc.wantAnswer("/livez", 200, "OK")
		if got := svc.heartbeatStatuses(); len(got) != 0 {
			t.Errorf("stopped heartbeats are kept: %+v", got)
		}
	})
}

func TestWriteUnavailable(t *testing.T) {
	for _, test := range []struct {
		err        error
		retryAfter string
	}{
		{nil, ""},
		{errors.New("other"), ""},
		{deps.ErrUnavailable, "1"},
		{&deps.UnavailableError{Name: "db"}, "1"},
		{&deps.UnavailableError{Name: "db", RetryAfter: 2 * time.Second}, "2"},
		{fmt.Errorf("save: %w", &deps.UnavailableError{Name: "db", RetryAfter: 2001 * time.Millisecond}), "3"},
	} {
		w := httptest.NewRecorder()
		wrote := WriteUnavailable(w, test.err)
		want := "false 200  "
		if test.retryAfter != "" {
			want = "true 503 " + test.retryAfter + " unavailable"
		}
		if got := fmt.Sprintf("%v %d %s %s", wrote, w.Code, w.Header().Get("Retry-After"), w.Body); got != want {
			t.Errorf("%v gave %q, want %q", test.err, got, want)
		}
	}
}
