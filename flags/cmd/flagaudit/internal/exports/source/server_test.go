package source

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	export = `{"dark-mode":true}`
	secret = "hunter2/Zq+81x-long"
)

type request struct {
	method, uri, body string
	header            http.Header
}

// A server records what it is asked.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []request
}

func (s *server) requests() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

// serve answers with each handler in turn, and then stays with the last.
func serve(t *testing.T, handlers ...http.HandlerFunc) *server {
	return start(t, httptest.NewServer, handlers...)
}

func start(t *testing.T, listen func(http.Handler) *httptest.Server, handlers ...http.HandlerFunc) *server {
	s := &server{}
	s.Server = listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		handler := handlers[min(len(s.seen), len(handlers)-1)]
		s.seen = append(s.seen, request{r.Method, r.RequestURI, string(body), r.Header.Clone()})
		s.mu.Unlock()
		// An idle connection would keep synctest's clock from advancing.
		w.Header().Set("Connection", "close")
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// answer takes headers as names and values in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

var flags = answer(200, export)

func redirect(status int, to string) http.HandlerFunc { return answer(status, "", "Location", to) }

type env map[string]string

func (e env) get(name string) string { return e[name] }

type outcome struct {
	pages []string
	err   error
	took  time.Duration
}

// load runs on synctest's clock, which moves only during waits. Servers stay outside the bubble.
func load(t *testing.T, cfg Config) (o outcome) {
	t.Helper()
	if cfg.Getenv == nil {
		cfg.Getenv = env{}.get
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		pages, err := Load(t.Context(), cfg)
		o = outcome{err: err, took: time.Since(began)}
		for _, p := range pages {
			o.pages = append(o.pages, string(p))
		}
	})
	return o
}

func (o outcome) wantPages(t *testing.T, want ...string) {
	t.Helper()
	if o.err != nil || !slices.Equal(o.pages, want) {
		t.Fatalf("got %.100q, %v; want %.100q", o.pages, o.err, want)
	}
}

// wantError also holds every error to the rule that it shows no secret.
func (o outcome) wantError(t *testing.T, parts ...string) {
	t.Helper()
	if o.err == nil || o.pages != nil {
		t.Fatalf("got %d pages, %v; want an error alone", len(o.pages), o.err)
	}
	t.Log(o.err)
	for _, part := range parts {
		if !strings.Contains(o.err.Error(), part) {
			t.Errorf("the error lacks %q", part)
		}
	}
	if strings.Contains(o.err.Error(), "hunter2") {
		t.Error("the error shows the secret")
	}
}

func (s *server) wantRequests(t *testing.T, n int) []request {
	t.Helper()
	seen := s.requests()
	if len(seen) != n {
		t.Fatalf("the server got %d requests, want %d", len(seen), n)
	}
	return seen
}
