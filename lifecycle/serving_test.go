package lifecycle

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

// servePatience bounds waits that end at once in a passing test.
const servePatience = 20 * time.Second

// servePoll is how often a test, like the drain, looks at what it waits for.
const servePoll = 2 * time.Millisecond

// fixture is a Service without fx.
type fixture struct {
	*Service
	t        *testing.T
	failures chan error

	logMu sync.Mutex
	logs  bytes.Buffer
}

func serveNew(t *testing.T, cfg Config) *fixture {
	t.Helper()
	svc := &fixture{t: t, failures: make(chan error, 8)}
	registry := watch.NewRegistry(nil, nil, watch.Undecorated{}, watch.Events{})
	registry.SetLogger(slog.New(slog.NewTextHandler(svc, &slog.HandlerOptions{Level: slog.LevelDebug})))
	var err error
	if svc.Service, err = newService(cfg, new(state), registry, func(err error) { svc.failures <- err }); err != nil {
		t.Fatal(err)
	}
	return svc
}

// serveOnLoopback returns a Service that is serving h on its own listener.
func serveOnLoopback(t *testing.T, cfg Config, h http.HandlerFunc) *fixture {
	t.Helper()
	cfg.Addr = "127.0.0.1:0"
	svc := serveNew(t, cfg)
	if err := svc.setHandler(h); err != nil {
		t.Fatal(err)
	}
	if err := svc.listen(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := <-svc.finish(0); err != nil {
			t.Error(err)
		}
		svc.closeListener(time.Now().Add(servePatience))
		if len(svc.failures) > 0 {
			t.Errorf("the service failed: %v", <-svc.failures)
		}
	})
	svc.start()
	return svc
}

// serveEitherWay runs test on the service's listener and on a server of the user's.
func serveEitherWay(t *testing.T, test func(t *testing.T, start func(http.HandlerFunc) (svc *fixture, addr string))) {
	t.Run("own listener", func(t *testing.T) {
		test(t, func(h http.HandlerFunc) (*fixture, string) {
			svc := serveOnLoopback(t, Config{}, h)
			return svc, svc.Addr().String()
		})
	})
	t.Run("user's server", func(t *testing.T) {
		test(t, func(h http.HandlerFunc) (*fixture, string) {
			svc := serveNew(t, Config{})
			server := httptest.NewServer(svc.Wrap(h))
			t.Cleanup(server.Close)
			svc.start()
			return svc, server.Listener.Addr().String()
		})
	})
}

func (r *fixture) Write(p []byte) (int, error) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return r.logs.Write(p)
}

func (r *fixture) logged() string {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	return r.logs.String()
}

func (r *fixture) wantLogged(text string, times int) {
	r.t.Helper()
	if got := strings.Count(r.logged(), text); got != times {
		r.t.Errorf("%q was logged %d times, want %d:\n%s", text, got, times, r.logged())
	}
}

func (r *fixture) start() {
	r.state.move(starting)
	r.serve(context.Background())
}

// awaitHandOver returns once the first server accepts no more connections.
func (r *fixture) awaitHandOver() {
	r.t.Helper()
	serveAwait(r.t, "the late server", func() bool { return strings.Contains(r.logged(), "for probes alone") })
}

// finish drains in the background, with the cutoff that far away.
func (r *fixture) finish(within time.Duration) <-chan error {
	r.beginDrain()
	r.registry.Drain()
	result := make(chan error, 1)
	go func() { result <- r.finishWork(context.Background(), time.Now().Add(within)) }()
	return result
}

// finishInTime fails unless the drain ends cleanly, and without need of its cutoff.
func (r *fixture) finishInTime() {
	r.t.Helper()
	if err := serveReceive(r.t, r.finish(time.Hour)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *fixture) url(path string) string { return "http://" + r.Addr().String() + path }

// wantAnswer asks through Wrap, in front of a route that answers "route".
func (r *fixture) wantAnswer(path string, status int, body string) http.Header {
	r.t.Helper()
	w := httptest.NewRecorder()
	r.Wrap(http.HandlerFunc(serveRoute)).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	if w.Code != status || w.Body.String() != body {
		r.t.Errorf("%s answered %d %q, want %d %q", path, w.Code, w.Body, status, body)
	}
	return w.Header()
}

func serveRoute(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "route") }

func serveReceive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(servePatience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}

func serveAwait(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(servePatience); !done(); time.Sleep(servePoll) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func serveWantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error is %v, want it to contain %q", err, part)
		}
	}
}

type httpAnswer struct {
	status, proto int
	body          string
	header        http.Header
	err           error
}

func httpNewClient(t *testing.T) *http.Client {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: servePatience}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func httpGet(client *http.Client, url string) httpAnswer {
	resp, err := client.Get(url)
	if err != nil {
		return httpAnswer{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return httpAnswer{status: resp.StatusCode, proto: resp.ProtoMajor, body: string(body), header: resp.Header, err: err}
}

func httpGetLater(client *http.Client, url string) <-chan httpAnswer {
	answer := make(chan httpAnswer, 1)
	go func() { answer <- httpGet(client, url) }()
	return answer
}

// httpConn is a client that, unlike net/http's, never retries.
type httpConn struct {
	net.Conn
	reader *bufio.Reader
}

func httpDial(t *testing.T, addr, send string) *httpConn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(servePatience))
	if _, err := io.WriteString(conn, send); err != nil {
		t.Fatal(err)
	}
	return &httpConn{Conn: conn, reader: bufio.NewReader(conn)}
}

// exchange sends text and reads one response.
func (c *httpConn) exchange(text string) (body string, closing bool, err error) {
	if _, err := io.WriteString(c, text); err != nil {
		return "", false, err
	}
	resp, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return "", false, err
	}
	defer resp.Body.Close()
	read, err := io.ReadAll(resp.Body)
	return string(read), resp.Close, err
}

// httpTLS returns a certificate for loopback, and an HTTP/2 client that trusts it.
func httpTLS(t *testing.T) (func(*http.Server), *http.Client) {
	donor := httptest.NewUnstartedServer(nil)
	donor.EnableHTTP2 = true
	donor.StartTLS()
	donor.Close()
	t.Cleanup(donor.Client().CloseIdleConnections)
	return func(s *http.Server) { s.TLSConfig = &tls.Config{Certificates: donor.TLS.Certificates} }, donor.Client()
}
