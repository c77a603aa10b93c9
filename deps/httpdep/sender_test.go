package httpdep_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestAUsersInputCannotOpenTheCircuit(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
		}))
		server.EnableHTTP2 = http2
		server.StartTLS()
		t.Cleanup(server.Close)
		for says, spoil := range map[string]func(*http.Request){
			"invalid header":  func(r *http.Request) { r.Header.Set("User", "a\nb") },
			"invalid trailer": func(r *http.Request) { r.Trailer = http.Header{"User": {"a\nb"}} },
			"too large": func(r *http.Request) {
				r.Body = http.MaxBytesReader(nil, io.NopCloser(strings.NewReader("upload")), 3)
			},
			"unexpected EOF": func(r *http.Request) {
				r.Body = io.NopCloser(io.MultiReader(strings.NewReader("upl"), iotest.ErrReader(io.ErrUnexpectedEOF)))
			},
		} {
			request := func() *http.Request {
				req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, nil)
				spoil(req)
				return req
			}
			_, err := httpdep.Do(t.Context(), server.Client(), request()) //nolint:bodyclose // an error has no body
			if err == nil || !strings.Contains(err.Error(), says) || !httpdep.Driver("").Benign(err) {
				t.Errorf("HTTP/2 %v: Do gave %v, want a benign %q", http2, err, says)
			}
			b := breaker.New("rates", breaker.Config{Failures: 1, Timeout: -1})
			_, err = httpdep.RoundTripper(b, server.Client().Transport).RoundTrip(request()) //nolint:bodyclose // an error has no body
			if err == nil || !strings.Contains(err.Error(), says) || b.State() != breaker.Closed {
				t.Errorf("HTTP/2 %v: RoundTrip gave %v and left the circuit %v, want %q", http2, err, b.State(), says)
			}
			if _, ok := errs.As[*http.MaxBytesError](err); ok != (says == "too large") {
				t.Errorf("HTTP/2 %v: the type of %v is lost", http2, err)
			}
		}
	}
}

type keyed struct {
	next http.RoundTripper
	key  string
}

func (k keyed) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Api-Key", k.key)
	return k.next.RoundTrip(req)
}

func TestAKeyThatEndsInANewlineIsMisconfigured(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client := &http.Client{Transport: keyed{server.Client().Transport, "hunter2\n"}}
	err := httpdep.Driver(server.URL).Check(t.Context(), client)
	if !watch.IsMisconfigured(err) || !strings.Contains(err.Error(), "Api-Key") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want Misconfigured with the header's name and not its value", err)
	}
}

// trickle is an upload from a user on a slow link.
type trickle struct{}

func (trickle) Read(p []byte) (int, error) {
	time.Sleep(300 * time.Millisecond)
	return copy(p, "a"), nil
}

func TestOnlyAnUploadThatWaitsForTheServerOpensTheCircuit(t *testing.T) {
	for want, body := range map[breaker.State]io.Reader{breaker.Closed: trickle{}, breaker.Open: io.MultiReader(strings.NewReader("upload"))} {
		synctest.Test(t, func(t *testing.T) {
			b := breaker.New("rates", breaker.Config{Failures: 1})
			silent := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
				client, server := net.Pipe()
				go func() { _, _ = io.Copy(io.Discard, server) }()
				return client, nil
			}}
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, "http://127.0.0.1/", body)
			_, err := httpdep.RoundTripper(b, silent).RoundTrip(req) //nolint:bodyclose // an error has no body
			if !errors.Is(err, context.DeadlineExceeded) || b.State() != want {
				t.Errorf("got %v and a circuit that is %v, want a timeout and %v", err, b.State(), want)
			}
			time.Sleep(time.Second) // The last Read ends.
		})
	}
}
