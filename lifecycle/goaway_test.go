package lifecycle

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// postStreams keeps POSTs going whose bodies cannot be replayed, as a proxy's cannot.
func postStreams(t *testing.T, client *http.Client, url string) (served *atomic.Int64, stop func()) {
	served = new(atomic.Int64)
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for ctx.Err() == nil {
				response, err := client.Post(url, "text/plain", io.MultiReader(strings.NewReader("order")))
				if err != nil {
					t.Errorf("a request was lost: %v", err)
					return
				}
				body, _ := io.ReadAll(response.Body)
				_ = response.Body.Close()
				if string(body) != "order" || response.ProtoMajor != 2 {
					t.Errorf("got %q over HTTP/%d", body, response.ProtoMajor)
					return
				}
				served.Add(1)
			}
		})
	}
	return served, func() { cancel(); callers.Wait() }
}

// The client keeps its connection through the whole drain, as it does behind a
// balancer of connections, which sends only new ones to the next replica.
func TestHTTP2DrainLosesNoStreamedRequest(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			serveCheckLeaks(t)
			var adjust func(*http.Server)
			client := httpNewClient(t)
			if scheme == "https" {
				adjust, client = httpTLS(t)
			} else {
				only := new(http.Protocols)
				only.SetUnencryptedHTTP2(true)
				adjust, client.Transport.(*http.Transport).Protocols = func(s *http.Server) { s.Protocols = only }, only
			}
			echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }
			next, old := serveOnLoopback(t, Config{Server: adjust}, echo), serveOnLoopback(t, Config{Server: adjust}, echo)
			var target atomic.Pointer[fixture]
			target.Store(old)
			client.Transport.(*http.Transport).DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, target.Load().Addr().String())
			}
			defer client.CloseIdleConnections()

			served, stop := postStreams(t, client, scheme+"://"+old.Addr().String())
			defer stop()
			serveMore := func() {
				from := served.Load()
				serveAwait(t, "load", func() bool { return served.Load() > from+200 || t.Failed() })
			}
			serveMore()
			old.beginDrain()
			serveMore()
			target.Store(next)
			old.finishInTime()
			serveMore()
		})
	}
}

func TestTCPCheckOfATLSPortIsNotLogged(t *testing.T) {
	useTLS, _ := httpTLS(t)
	var closed atomic.Int64
	svc := serveOnLoopback(t, Config{Server: func(s *http.Server) {
		useTLS(s)
		s.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				closed.Add(1)
			}
		}
	}}, serveRoute)
	for _, sent := range []string{"", "", "not a handshake"} {
		check := httpDial(t, svc.Addr().String(), sent)
		_ = check.Close()
	}
	serveAwait(t, "the checks", func() bool { return closed.Load() == 3 })
	svc.wantLogged("TLS handshake error", 1)
}
