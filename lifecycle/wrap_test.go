package lifecycle

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestWrapIsTransparent(t *testing.T) {
	type key struct{}
	svc := serveNew(t, Config{})
	svc.start()
	recorder := httptest.NewRecorder()
	var kept context.Context
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		kept = r.Context()
		_, hasDeadline := kept.Deadline()
		if w != http.ResponseWriter(recorder) || kept.Value(key{}) != "value" || !hasDeadline || kept.Err() != nil || r.PathValue("id") != "7" {
			t.Errorf("the handler got writer %T and context %v", w, kept)
		}
		if got := svc.requests.InFlight(); got != 1 {
			t.Errorf("a request that is wrapped twice counts %d times", got)
		}
		if err := r.ParseMultipartForm(1024); err != nil {
			t.Error(err)
		}
	})
	ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "value"), time.Hour)
	defer cancel()
	r := httptest.NewRequestWithContext(ctx, "POST", "/orders/7", strings.NewReader("--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--\r\n"))
	r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
	svc.Wrap(svc.Wrap(mux)).ServeHTTP(recorder, r)

	if recorder.Code != 200 || r.Pattern != "POST /orders/{id}" || r.MultipartForm == nil {
		t.Fatalf("status %d; outer middleware sees pattern %q and form %v", recorder.Code, r.Pattern, r.MultipartForm)
	}
	if kept.Err() == nil || !isClosed(kept.Done()) {
		t.Error("the context outlives its request")
	}
}

func TestRequestContextFollowsItsParent(t *testing.T) {
	svc := serveNew(t, Config{})
	svc.start()
	for _, derive := range []bool{false, true} {
		gone := errors.New("the client has gone")
		parent, cancel := context.WithCancelCause(t.Context())
		svc.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			ctx := r.Context()
			if derive {
				var release context.CancelFunc
				ctx, release = context.WithCancel(ctx)
				defer release()
			}
			cancel(gone)
			if !errors.Is(ctx.Err(), context.Canceled) || !errors.Is(context.Cause(ctx), gone) || !isClosed(ctx.Done()) {
				t.Errorf("derived %v: Err is %v, and Cause is %v", derive, ctx.Err(), context.Cause(ctx))
			}
		})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(parent, "GET", "/", nil))
		cancel(nil)
	}
}

func TestPanickingHandlerFreesItsPlace(t *testing.T) {
	svc := serveOnLoopback(t, Config{MaxInFlight: 1}, func(http.ResponseWriter, *http.Request) { panic("broken route") })
	if answer := httpGet(httpNewClient(t), svc.url("/")); answer.err == nil {
		t.Errorf("got %+v, want a broken connection", answer)
	}
	svc.wantAnswer("/", 200, "route")
	svc.wantLogged("broken route", 1)
}

func TestMaxInFlightRefusesRoutesButNotProbes(t *testing.T) {
	for unreadyWhenFull, wantReady := range map[bool]string{false: "OK", true: "unready"} {
		t.Run(wantReady, func(t *testing.T) {
			release := make(chan struct{})
			svc := serveOnLoopback(t, Config{MaxInFlight: 2, UnreadyWhenFull: unreadyWhenFull}, func(http.ResponseWriter, *http.Request) { <-release })
			client := httpNewClient(t)
			first, second := httpGetLater(client, svc.url("/")), httpGetLater(client, svc.url("/"))
			serveAwait(t, "two requests", func() bool { return svc.requests.InFlight() == 2 })

			if got := httpGet(client, svc.url("/")); got.status != 503 || got.header.Get("Retry-After") != "1" {
				t.Errorf("a third request got %+v", got)
			}
			if live, ready := httpGet(client, svc.url("/livez")), httpGet(client, svc.url("/readyz")); live.body != "OK" || ready.body != wantReady {
				t.Errorf("probes got %+v and %+v", live, ready)
			}
			close(release)
			if a, b := <-first, <-second; a.status != 200 || b.status != 200 || httpGet(client, svc.url("/")).status != 200 || !svc.Ready() {
				t.Errorf("the service did not recover: %+v, %+v", a, b)
			}
		})
	}
}

func TestSheddingIsLoggedRarelyWithACount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		svc := serveNew(t, Config{MaxInFlight: 1})
		svc.start()
		go svc.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-svc.Draining() })).
			ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
		synctest.Wait()
		for range 8 {
			svc.wantAnswer("/", 503, "overloaded")
			time.Sleep(time.Second)
		}
		svc.finishInTime()
		svc.wantLogged("refused=", 3)
		for _, line := range []string{"refused=1 total=1", "refused=5 total=6", "refused=2 total=8"} {
			svc.wantLogged(line, 1)
		}
	})
}

func TestDrainIgnoresLaterRequestsInAUsersServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		svc := serveNew(t, Config{})
		svc.start()
		request := func(takes time.Duration) {
			go svc.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				time.Sleep(takes)
				if err := r.Context().Err(); err != nil {
					t.Errorf("a request of %v was cut off: %v", takes, err)
				}
			})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
			synctest.Wait()
		}
		request(time.Second)
		began, finished := time.Now(), svc.finish(5*time.Second)
		synctest.Wait()
		request(10 * time.Second)
		if err, took := <-finished, time.Since(began); err != nil || took < time.Second || took > time.Second+servePoll {
			t.Errorf("the drain took %v (%v), want 1s", took, err)
		}
		time.Sleep(time.Minute)
	})
}

func TestDrainLeavesAHandlerThatIgnoresItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		svc := serveNew(t, Config{})
		svc.start()
		go svc.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Minute)
			if cause := context.Cause(r.Context()); !errors.Is(cause, errCutOff) {
				t.Errorf("the context's cause is %v", cause)
			}
		})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
		synctest.Wait()
		began := time.Now()
		if err, took := <-svc.finish(time.Second), time.Since(began); err != nil || took < time.Second || took > 1100*time.Millisecond {
			t.Errorf("the drain took %v (%v), want its cutoff of 1s", took, err)
		}
		svc.wantLogged("requests=1 still_running=1", 1)
		time.Sleep(time.Hour)
	})
}
