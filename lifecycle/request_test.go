package lifecycle

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// serveEachContext runs test with each protocol, under net/http's own base
// context and under one of the user's.
func serveEachContext(t *testing.T, test func(t *testing.T, start func(http.HandlerFunc) (svc *fixture, client *http.Client, url string))) {
	for _, protocol := range []string{"HTTP1", "HTTP2", "unencrypted HTTP2"} {
		for base, canEnd := range map[string]bool{"default base": false, "base that can end": true} {
			t.Run(protocol+"/"+base, func(t *testing.T) {
				t.Parallel()
				test(t, func(h http.HandlerFunc) (*fixture, *http.Client, string) {
					adjust, client, scheme, proto := func(*http.Server) {}, httpNewClient(t), "http://", 2
					switch protocol {
					case "HTTP1":
						proto = 1
					case "HTTP2":
						adjust, client = httpTLS(t)
						scheme = "https://"
					default:
						only := new(http.Protocols)
						only.SetUnencryptedHTTP2(true)
						adjust, client.Transport.(*http.Transport).Protocols = func(s *http.Server) { s.Protocols = only }, only
					}
					svc := serveOnLoopback(t, Config{Server: func(s *http.Server) {
						if adjust(s); canEnd {
							s.BaseContext = func(net.Listener) context.Context { return t.Context() }
						}
					}}, h)
					url := scheme + svc.Addr().String()
					if got := httpGet(client, url+"/readyz"); got.body != "OK" || got.proto != proto {
						t.Fatalf("the probe got %+v", got)
					}
					return svc, client, url
				})
			})
		}
	}
}

func TestEachRequestOfAConnectionHasAContextThatEndsWithIt(t *testing.T) {
	serveEachContext(t, func(t *testing.T, start func(http.HandlerFunc) (*fixture, *http.Client, string)) {
		contexts := make(chan context.Context, 1)
		_, client, url := start(func(_ http.ResponseWriter, r *http.Request) {
			if isClosed(r.Context().Done()) {
				t.Error("the context had ended before its handler")
			}
			contexts <- r.Context()
		})
		for range 2 {
			if got := httpGet(client, url); got.err != nil {
				t.Fatal(got.err)
			}
			serveReceive(t, serveReceive(t, contexts).Done())
		}
	})
}

func TestClientThatLeavesEndsItsOwnRequestAlone(t *testing.T) {
	t.Parallel()
	serveEachContext(t, func(t *testing.T, start func(http.HandlerFunc) (*fixture, *http.Client, string)) {
		release := make(chan struct{})
		svc, client, url := start(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-r.Context().Done():
			case <-release:
				serveRoute(w, r)
			}
		})
		running := func(n int64) {
			serveAwait(t, "the requests", func() bool { return svc.requests.InFlight() == n })
		}
		staying := httpGetLater(client, url)
		running(1)
		ctx, leave := context.WithCancel(t.Context())
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			if response, err := client.Do(request); err == nil {
				_ = response.Body.Close()
			}
		}()
		running(2)
		leave()
		running(1)

		finished := svc.finish(time.Hour)
		svc.awaitHandOver()
		close(release)
		if got, err := serveReceive(t, staying), serveReceive(t, finished); got.body != "route" || err != nil {
			t.Errorf("the other request got %+v, and the drain %v", got, err)
		}
		svc.wantLogged("cut_off=0", 1)
	})
}

// net/http's client returns a context's cause, and not its Err.
func TestCutoffCancelsAHandlersOwnCalls(t *testing.T) {
	const requests = 3
	serveEachContext(t, func(t *testing.T, start func(http.HandlerFunc) (*fixture, *http.Client, string)) {
		called, errs := make(chan struct{}, requests), make(chan error, requests)
		var backend *httptest.Server
		svc, client, url := start(func(_ http.ResponseWriter, r *http.Request) {
			call, err := http.NewRequestWithContext(r.Context(), http.MethodGet, backend.URL, nil)
			if err == nil {
				_, err = backend.Client().Do(call) //nolint:bodyclose // it never answers
			}
			errs <- err
		})
		backend = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			called <- struct{}{}
			<-r.Context().Done()
		}))
		defer backend.Close()
		var answers []<-chan httpAnswer
		for range requests {
			answers = append(answers, httpGetLater(client, url))
			serveReceive(t, called)
		}
		if err := serveReceive(t, svc.finish(0)); err != nil {
			t.Error(err)
		}
		for _, answer := range answers {
			if err := serveReceive(t, errs); !errors.Is(err, context.Canceled) {
				t.Errorf("the handler's call gave %v, want context.Canceled", err)
			}
			// A client may send it again, to the server that answers for the rest of the stop.
			if got := serveReceive(t, answer); got.err == nil && got.body != "draining" {
				t.Errorf("the client got %+v, want no answer", got)
			}
		}
	})
}
