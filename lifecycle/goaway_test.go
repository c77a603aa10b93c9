package lifecycle

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// postStreams keeps POSTs going whose bodies cannot be replayed, as a proxy's cannot.
// Each caller waits for its answer, unless there is a pace at which they arrive.
func postStreams(t *testing.T, client *http.Client, url string, pace time.Duration) (served *atomic.Int64, stop func()) {
	served = new(atomic.Int64)
	post := func() {
		response, err := client.Post(url, "text/plain", io.MultiReader(strings.NewReader("order")))
		if err != nil && pace > 0 && strings.Contains(err.Error(), "cannot rewind body") {
			return // It was never sent: the client had picked the connection just as the notice came.
		}
		if err != nil {
			t.Errorf("a request was lost: %v", err)
			return
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if string(body) != "order" || response.ProtoMajor != 2 {
			t.Errorf("got %q over HTTP/%d", body, response.ProtoMajor)
		}
		served.Add(1)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	places := make(chan struct{}, 64) // On a starved machine, arrivals would pile up until all time out.
	post()                            // The others then share its connection.
	for range 16 {
		callers.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				if pace == 0 {
					post()
					continue
				}
				time.Sleep(rand.N(32 * pace)) //nolint:gosec // It is only jitter.
				places <- struct{}{}
				callers.Go(func() { post(); <-places })
			}
		})
	}
	return served, func() { cancel(); callers.Wait() }
}

// distantConn hears late from its server, as over a real network.
type distantConn struct {
	net.Conn
	latency time.Duration
}

func (c distantConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	time.Sleep(c.latency)
	return n, err
}

// The client keeps its connection through the whole drain, as it does behind a
// balancer of connections, which sends only new ones to the next replica.
func TestHTTP2DrainLosesNoStreamedRequest(t *testing.T) {
	for _, load := range []struct {
		scheme string
		pace   time.Duration
	}{{"http", 0}, {"https", 0}, {"http", 5 * time.Millisecond}, {"https", 5 * time.Millisecond}} {
		t.Run(fmt.Sprint(load), func(t *testing.T) {
			if load.pace > 0 { // The others take all the processor that they can get.
				t.Parallel()
			}
			scheme := load.scheme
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
				conn, err := new(net.Dialer).DialContext(ctx, network, target.Load().Addr().String())
				if err != nil {
					return nil, err
				}
				return distantConn{conn, 2 * load.pace}, nil
			}
			defer client.CloseIdleConnections()

			served, stop := postStreams(t, client, scheme+"://"+old.Addr().String(), load.pace)
			defer stop()
			serveMore := func() {
				from := served.Load()
				serveAwait(t, "load", func() bool { return served.Load() > from+50 || t.Failed() })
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
