package lifecycle

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestStreamsTakeNoPlaceAndAreDrained(t *testing.T) {
	t.Parallel()
	events := func(w http.ResponseWriter) func() {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		w.(http.Flusher).Flush()
		return func() { _, _ = io.WriteString(w, "goodbye") }
	}
	hijack := func(w http.ResponseWriter) func() {
		conn, _, err := w.(http.Hijacker).Hijack()
		if err != nil {
			return func() { t.Error(err) }
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		return func() { _, _ = io.WriteString(conn, "goodbye"); _ = conn.Close() }
	}
	for name, begin := range map[string]func(http.ResponseWriter) (end func()){"events": events, "events on HTTP/2": events, "hijacked": hijack} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg, client, scheme := Config{MaxInFlight: 1, UnreadyWhenFull: true}, httpNewClient(t), "http://"
			if name == "events on HTTP/2" {
				cfg.Server, client = httpTLS(t)
				scheme = "https://"
			}
			release := make(chan struct{})
			svc := serveOnLoopback(t, cfg, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/stream" {
					defer begin(w)()
					<-release
				}
			})
			url := scheme + svc.Addr().String()
			var streams []<-chan httpAnswer
			for n := range int64(4) {
				streams = append(streams, httpGetLater(client, url+"/stream"))
				serveAwait(t, "a stream without a place", func() bool { return svc.requests.InFlight() == n+1 && svc.Ready() })
			}
			if got := httpGet(client, url); got.status != 200 {
				t.Errorf("beside four streams, a request got %+v", got)
			}

			finished := svc.finish(servePatience)
			select {
			case err := <-finished:
				t.Fatalf("the drain did not wait for the streams: %v", err)
			case <-time.After(time.Second):
			}
			close(release)
			for _, stream := range streams {
				if got := <-stream; got.body != "goodbye" || got.err != nil {
					t.Errorf("a stream ended with %+v", got)
				}
			}
			if err := <-finished; err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAnUploadHoldsItsPlaceUnlessItHasStalled(t *testing.T) {
	for name, c := range map[string]struct {
		bytesASecond int
		holdsPlace   bool
	}{"slow": {1024, true}, "trickling": {1, false}, "stalled": {0, false}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				svc := serveNew(t, Config{MaxInFlight: 1})
				svc.start()
				body, client := io.Pipe()
				received := make(chan int64)
				go svc.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					n, _ := io.Copy(io.Discard, r.Body)
					received <- n
				})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/", body))
				time.Sleep(time.Second / 2)
				svc.wantAnswer("/", 503, "overloaded")
				for range 10 {
					if c.bytesASecond > 0 {
						_, _ = client.Write(make([]byte, c.bytesASecond))
					}
					time.Sleep(time.Second)
				}
				if c.holdsPlace {
					svc.wantAnswer("/", 503, "overloaded")
				} else {
					svc.wantAnswer("/", 200, "route")
				}

				_, _ = io.WriteString(client, "end")
				_ = client.Close()
				time.Sleep(time.Minute)
				svc.wantAnswer("/", 503, "overloaded") // Its handler is at work again.
				if got, want := <-received, int64(10*c.bytesASecond+3); got != want {
					t.Errorf("the handler read %d bytes, want %d", got, want)
				}
				synctest.Wait()
				svc.wantAnswer("/", 200, "route")
			})
		})
	}
}

func TestAStalledUploadIsServedWhereverNetHTTPWaitsForIt(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 1<<14)
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/read":
			_, _ = io.Copy(io.Discard, r.Body)
		case "/close":
			_ = r.Body.Close()
		}
		_, _ = io.WriteString(w, long)
	}
	for _, step := range []string{"read", "close", "write"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			svc := serveOnLoopback(t, Config{MaxInFlight: 1}, handler)
			upload := httpDial(t, svc.Addr().String(), "POST /"+step+" HTTP/1.1\r\nHost: test\r\nContent-Length: 4\r\n\r\nab")
			serveAwait(t, "its place", func() bool { return svc.requests.InFlight() == 1 && !svc.requests.Full() })
			if body, closing, err := upload.exchange("cd"); body != long || closing || err != nil {
				t.Errorf("got %d bytes and %v; closing: %v", len(body), err, closing)
			}
		})
	}
}
