//go:build long

// Package http_test tests httpdep on HTTP/1 and HTTP/2 servers in this process.
package http_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"testing"

	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) { conformance.Main(m) }

// poolSize is how many requests can run at once: connections on HTTP/1, streams on HTTP/2.
const poolSize = 4

var certificate, roots = servers.LoopbackCertificate()

// A protocol is HTTP/1 in plaintext, or HTTP/2 over TLS.
type protocol struct {
	major  int
	scheme string
}

var http1, http2 = protocol{1, "http"}, protocol{2, "https"}

func onBothProtocols(t *testing.T, test func(*testing.T, protocol)) {
	t.Parallel()
	for _, p := range []protocol{http1, http2} {
		t.Run("HTTP"+strconv.Itoa(p.major), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// url has the password in each place where a URL can hold one.
func (p protocol) url(addr, path string) string {
	return servers.URL(p.scheme, addr) + path + "?k=" + servers.Password
}

func trust(client *http.Client) {
	client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
}

func limitConnections(client *http.Client) {
	client.Transport.(*http.Transport).MaxConnsPerHost = poolSize
}

// limit makes requests queue on HTTP/2 too, where they would otherwise open another connection.
func (p protocol) limit(client *http.Client) {
	limitConnections(client)
	client.Transport.(*http.Transport).HTTP2.StrictMaxConcurrentRequests = p == http2
}

// server keeps its address through a restart.
type server struct {
	protocol
	t       *testing.T
	addr    string
	release chan struct{}
	running *http.Server
}

func startServer(t *testing.T, p protocol) *server {
	s := &server{protocol: p, t: t, addr: "127.0.0.1:" + strconv.Itoa(servers.SteadyPort(t)), release: make(chan struct{})}
	s.start()
	t.Cleanup(func() { s.running.Close() })
	return s
}

func (s *server) start() {
	listener, err := net.Listen("tcp", s.addr)
	conformance.Must(s.t, err)
	if s.protocol == http2 {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2"}})
	}
	running := &http.Server{Handler: s, ErrorLog: log.New(io.Discard, "", 0), HTTP2: &http.HTTP2Config{MaxConcurrentStreams: poolSize}}
	s.running = running
	go func() { _ = running.Serve(listener) }() // ends at Close
}

func (s *server) restart(meanwhile func()) {
	s.running.Close()
	meanwhile()
	s.start()
}

// ServeHTTP answers /slow with a body that waits for release, and /503 and the like with that status.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor != s.major {
		s.t.Errorf("a request came over %s", r.Proto)
	}
	if _, password, _ := r.BasicAuth(); password != servers.Password {
		http.Error(w, "who is "+password+"?", http.StatusUnauthorized)
		return
	}
	if code, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
		w.Header().Set("Location", "/200")
		w.WriteHeader(code)
		return
	}
	w.(http.Flusher).Flush()
	select {
	case <-s.release:
	case <-r.Context().Done():
	}
}

func get(ctx context.Context, client *http.Client, url string) (*http.Response, error) {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return httpdep.Do(ctx, client, req)
}

func call(url string) func(context.Context, *http.Client) error {
	return func(ctx context.Context, client *http.Client) error {
		resp, err := get(ctx, client, url)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
}

func (s *server) saturate(client *http.Client, url string) (finish func() error) {
	var bodies []io.ReadCloser
	for range poolSize {
		resp, err := get(s.t.Context(), client, url) //nolint:bodyclose // finish closes it
		conformance.Must(s.t, err)
		bodies = append(bodies, resp.Body)
	}
	return func() (failures error) {
		close(s.release)
		for _, body := range bodies {
			_, err := io.ReadAll(body)
			failures = errors.Join(failures, err, body.Close())
		}
		return failures
	}
}
