package lifecycle

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAnEndlessStreamIsCutOffHalfway(t *testing.T) {
	const within = 8 * time.Second
	for name, tc := range map[string]struct {
		method, header, value string
		after                 time.Duration
		cause                 error
	}{
		"WebSocket":                 {"GET", "Upgrade", "WebSocket", within / 2, errStreamCutOff},
		"EventSource":               {"GET", "Accept", "text/event-stream", within / 2, errStreamCutOff},
		"events that answer a POST": {"POST", "Accept", "text/event-stream", within, errCutOff},
		"an offer of TLS":           {"GET", "Upgrade", "TLS/1.2", within, errCutOff},
		"download":                  {"GET", "Accept", "*/*", within, errCutOff},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				svc := serveNew(t, Config{})
				svc.start()
				request := httptest.NewRequest(tc.method, "/", nil)
				request.Header.Set(tc.header, tc.value)
				causes := make(chan error, 1)
				go svc.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					<-r.Context().Done()
					causes <- context.Cause(r.Context())
				})).ServeHTTP(httptest.NewRecorder(), request)
				synctest.Wait()
				began := time.Now()
				if err, took := <-svc.finish(within), time.Since(began); err != nil || took < tc.after || took > tc.after+100*time.Millisecond {
					t.Errorf("the drain took %v (%v), want %v", took, err, tc.after)
				}
				if cause := <-causes; !errors.Is(cause, tc.cause) {
					t.Errorf("the context's cause is %v, want %v", cause, tc.cause)
				}
				svc.wantLogged("cut_off=1", 1)
			})
		})
	}
}

// endlessTime is how long these drains may take. Half of it is their slack on a loaded machine.
const endlessTime = 5 * time.Second

func TestDrainLeavesAStreamThatWaitsForItsNextEvent(t *testing.T) {
	t.Parallel()
	for name, header := range map[string]string{"WebSocket": "Upgrade: websocket", "EventSource": "Accept: text/event-stream"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nextEvent := make(chan struct{})
			defer close(nextEvent)
			svc := serveOnLoopback(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Upgrade") != "" {
					if _, _, err := http.NewResponseController(w).Hijack(); err != nil {
						t.Error(err)
					}
				}
				<-nextEvent
			})
			conn := httpDial(t, svc.Addr().String(), "GET / HTTP/1.1\r\nHost: test\r\n"+header+"\r\n\r\n")
			serveAwait(t, "the request", func() bool { return svc.requests.InFlight() == 1 })
			if err := serveReceive(t, svc.finish(endlessTime)); err != nil {
				t.Error(err)
			}
			if _, err := conn.reader.ReadByte(); !errors.Is(err, io.EOF) {
				t.Errorf("read gave %v, want EOF", err)
			}
			svc.wantLogged("streams=1", 1)
			svc.wantLogged("outlasted the drain", 0)
		})
	}
}

func TestCuttingAStreamSparesItsHTTP2Connection(t *testing.T) {
	t.Parallel()
	useTLS, client := httpTLS(t)
	streamEnded := make(chan struct{})
	svc := serveOnLoopback(t, Config{Server: useTLS}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			w.(http.Flusher).Flush()
		}
		<-streamEnded
		serveRoute(w, r)
	})
	base := "https://" + svc.Addr().String()
	request, _ := http.NewRequestWithContext(t.Context(), "GET", base+"/events", nil)
	request.Header.Set("Accept", "text/event-stream")
	events, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer events.Body.Close()
	answer := httpGetLater(client, base)
	serveAwait(t, "the requests", func() bool { return svc.requests.InFlight() == 2 })

	finished := svc.finish(endlessTime)
	if _, err := io.ReadAll(events.Body); err == nil {
		t.Error("the stream ended as if it were complete")
	}
	close(streamEnded)
	if got, err := serveReceive(t, answer), serveReceive(t, finished); got.body != "route" || got.proto != 2 || err != nil {
		t.Errorf("the other request got %+v, and the drain %v", got, err)
	}
}
