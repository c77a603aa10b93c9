package lifecycle

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	httpRequestText = "GET / HTTP/1.1\r\nHost: test\r\n\r\n"
	httpUpgradeText = "GET / HTTP/1.1\r\nHost: test\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n"
)

func TestKeepAliveLoadLosesNothingInADrain(t *testing.T) {
	svc := serveOnLoopback(t, Config{}, serveRoute)
	var served atomic.Int64
	var clients sync.WaitGroup
	for range 16 {
		conn := httpDial(t, svc.Addr().String(), "")
		clients.Go(func() {
			for {
				body, closing, err := conn.exchange(httpRequestText)
				if err != nil || body != "route" {
					t.Errorf("a request was lost: %q, %v", body, err)
				}
				if served.Add(1); closing || err != nil {
					return
				}
			}
		})
	}
	serveAwait(t, "load", func() bool { return served.Load() > 500 })
	svc.finishInTime() // with no delay at all
	clients.Wait()
	svc.wantLogged("cut_off=0", 1)
}

func TestRequestThatIsArrivingIsServed(t *testing.T) {
	for name, sent := range map[string]int{"connected": 0, "half a header": 10} {
		t.Run(name, func(t *testing.T) {
			svc := serveOnLoopback(t, Config{}, serveRoute)
			conn := httpDial(t, svc.Addr().String(), httpRequestText[:sent])
			finished := svc.finish(time.Hour)
			svc.awaitHandOver()
			if body, closing, err := conn.exchange(httpRequestText[sent:]); body != "route" || !closing {
				t.Errorf("got %q, closing %v, error %v", body, closing, err)
			}
			if err := serveReceive(t, finished); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestKeepAlivePromisedBeforeTheDrainIsKept(t *testing.T) {
	release := make(chan struct{})
	svc := serveOnLoopback(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "5")
		serveRoute(w, r)
		w.(http.Flusher).Flush()
		<-release
	})
	conn := httpDial(t, svc.Addr().String(), "")
	if _, closing, err := conn.exchange(httpRequestText); closing || err != nil {
		t.Fatalf("the first response: closing %v, error %v", closing, err)
	}
	finished := svc.finish(time.Hour)
	svc.awaitHandOver()
	time.AfterFunc(10*servePoll, func() { close(release) })
	if body, closing, err := conn.exchange(httpRequestText); body != "route" || !closing {
		t.Errorf("got %q, closing %v, error %v", body, closing, err)
	}
	if err := serveReceive(t, finished); err != nil {
		t.Error(err)
	}
}

func TestDrainEndsDespiteAnUnusedConnection(t *testing.T) {
	t.Parallel()
	svc := serveOnLoopback(t, Config{Server: func(s *http.Server) { s.ReadHeaderTimeout = 0 }}, serveRoute)
	httpDial(t, svc.Addr().String(), "")
	svc.finishInTime()
}

// httpEcho hijacks the connection and echoes until it breaks.
func httpEcho(w http.ResponseWriter, _ *http.Request) {
	conn, buffer, err := w.(http.Hijacker).Hijack()
	if err != nil {
		panic(err)
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
	_, _ = io.Copy(conn, buffer.Reader)
}

func TestDrainWaitsForAHijackedConnection(t *testing.T) {
	serveEitherWay(t, func(t *testing.T, start func(http.HandlerFunc) (*fixture, string)) {
		svc, addr := start(httpEcho)
		conn := httpDial(t, addr, "")
		if _, _, err := conn.exchange(httpUpgradeText); err != nil {
			t.Fatal(err)
		}
		finished := svc.finish(time.Hour)
		select {
		case err := <-finished:
			t.Fatalf("the drain did not wait, and gave %v", err)
		case <-time.After(100 * time.Millisecond):
		}
		_, _ = io.WriteString(conn, "hello\n")
		if line, err := conn.reader.ReadString('\n'); line != "hello\n" {
			t.Errorf("echo during the drain gave %q, %v", line, err)
		}
		_ = conn.Close()
		if err := serveReceive(t, finished); err != nil {
			t.Error(err)
		}
		svc.wantLogged("cut_off=0", 1)
	})
}

func TestCutoffClosesAHijackedConnection(t *testing.T) {
	serveEitherWay(t, func(t *testing.T, start func(http.HandlerFunc) (*fixture, string)) {
		svc, addr := start(httpEcho)
		conn := httpDial(t, addr, "")
		if _, _, err := conn.exchange(httpUpgradeText); err != nil {
			t.Fatal(err)
		}
		if err := serveReceive(t, svc.finish(20*time.Millisecond)); err != nil {
			t.Error(err)
		}
		if _, err := conn.reader.ReadByte(); !errors.Is(err, io.EOF) {
			t.Errorf("read gave %v, want EOF", err)
		}
		svc.wantLogged("were cut off", 1)
	})
}

func TestCutOffRequestIsCancelledAndGetsNoAnswer(t *testing.T) {
	serveEitherWay(t, func(t *testing.T, start func(http.HandlerFunc) (*fixture, string)) {
		const requests = 8
		causes := make(chan error, requests)
		svc, addr := start(func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			causes <- context.Cause(r.Context())
		})
		var conns []net.Conn
		for range requests {
			conns = append(conns, httpDial(t, addr, httpRequestText))
		}
		serveAwait(t, "the requests", func() bool { return svc.requests.InFlight() == requests })
		if err := serveReceive(t, svc.finish(20*time.Millisecond)); err != nil {
			t.Error(err)
		}
		for _, conn := range conns {
			if cause := serveReceive(t, causes); !errors.Is(cause, errCutOff) {
				t.Errorf("the context's cause is %v", cause)
			}
			if got, err := io.ReadAll(conn); len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("the client read %q, %v; want a closed connection", got, err)
			}
		}
	})
}

func TestTLSRequestsFinishInADrain(t *testing.T) {
	t.Parallel()
	for name, proto := range map[string]int{"HTTP1": 1, "HTTP2": 2} {
		t.Run(name, func(t *testing.T) {
			useTLS, client := httpTLS(t)
			release := make(chan struct{})
			svc := serveOnLoopback(t, Config{Server: func(s *http.Server) {
				useTLS(s)
				if proto == 1 {
					s.Protocols = new(http.Protocols)
					s.Protocols.SetHTTP1(true)
				}
			}}, func(w http.ResponseWriter, r *http.Request) {
				<-release
				serveRoute(w, r)
			})
			client.Transport.(*http.Transport).TLSClientConfig.NextProtos = []string{"h2", "http/1.1"}
			base := "https://" + svc.Addr().String()
			if got := httpGet(client, base+"/readyz"); got.body != "OK" || got.proto != proto {
				t.Fatalf("the probe got %+v", got)
			}
			answer := httpGetLater(client, base)
			serveAwait(t, "the request", func() bool { return svc.requests.InFlight() == 1 })
			svc.beginDrain()
			if got := httpGet(client, base+"/readyz"); got.body != "draining" {
				t.Errorf("the probe got %+v", got)
			}
			finished := svc.finish(time.Hour)
			svc.awaitHandOver()
			close(release)
			if got, err := serveReceive(t, answer), serveReceive(t, finished); got.body != "route" || err != nil {
				t.Errorf("the request got %+v, and the drain %v", got, err)
			}
		})
	}
}

func TestCutoffResetsAnHTTP2StreamInAUsersServer(t *testing.T) {
	svc := serveNew(t, Config{})
	server := httptest.NewUnstartedServer(svc.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	svc.start()
	answer := httpGetLater(server.Client(), server.URL)
	serveAwait(t, "the request", func() bool { return svc.requests.InFlight() == 1 })
	if err, got := serveReceive(t, svc.finish(0)), serveReceive(t, answer); err != nil || got.err == nil {
		t.Errorf("the drain gave %v, and the request %+v; want a reset stream", err, got)
	}
}

func TestDrainEndsDespiteAnIdleHTTP2Client(t *testing.T) {
	t.Parallel()
	useTLS, client := httpTLS(t)
	svc := serveOnLoopback(t, Config{Server: useTLS}, serveRoute)
	if got := httpGet(client, "https://"+svc.Addr().String()); got.body != "route" || got.proto != 2 {
		t.Fatalf("got %+v", got)
	}
	svc.finishInTime()
}
