//go:build long

package http_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

// A backend is a plaintext server for both protocols, whose handlers a test can slow down or break.
// It answers with the status in the query, after the time in it.
type backend struct {
	addr  string
	calls atomic.Int64
	// before, if set, runs ahead of each request, and may return a status to answer with.
	before atomic.Pointer[hook]
}

type hook func(r *http.Request, isCheck bool) (status int)

func startBackend(t *testing.T) *backend {
	b := new(backend)
	b.addr = serve(t, b)
	return b
}

func serve(t *testing.T, handler http.Handler) (addr string) {
	addr = servers.SteadyAddr(t)
	listener, err := net.Listen("tcp", addr)
	conformance.Must(t, err)
	running := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	running.Protocols.SetHTTP1(true)
	running.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = running.Serve(listener) }() // It ends at Close.
	t.Cleanup(func() { running.Close() })
	return addr
}

// cleartext makes a client speak p without TLS, whose handshakes would cost the twins too much.
func (p protocol) cleartext(client *http.Client) {
	transport := client.Transport.(*http.Transport)
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(p == http1)
	transport.Protocols.SetUnencryptedHTTP2(p == http2)
}

func (p protocol) plainClient() *http.Client {
	client := &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}
	p.cleartext(client)
	return client
}

func (b *backend) set(before hook) { b.before.Store(&before) }

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isCheck := r.URL.Path == "/healthz"
	if !isCheck {
		b.calls.Add(1)
	}
	_, _ = io.Copy(io.Discard, r.Body)
	if before := b.before.Load(); before != nil && *before != nil {
		if status := (*before)(r, isCheck); status != 0 {
			w.WriteHeader(status)
			return
		}
	}
	takes, _ := time.ParseDuration(r.FormValue("takes"))
	pause(r, takes)
	if status, err := strconv.Atoi(r.FormValue("status")); err == nil {
		w.WriteHeader(status)
	}
	_, _ = io.WriteString(w, "answer")
}

func pause(r *http.Request, d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.Context().Done():
	}
}

// post sends payload and reads the whole answer.
func post(ctx context.Context, client *http.Client, url string, payload []byte) error {
	req, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	resp, err := httpdep.Do(ctx, client, req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
