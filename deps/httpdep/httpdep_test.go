package httpdep_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestBadCheckURLs(t *testing.T) {
	for address, says := range map[string]string{
		" \n":                              "empty",
		"127.0.0.1:80/hunter2":             "must start with http://",
		"ftp://app:hunter2@127.0.0.1":      "must start with http://",
		"http://:80/?k=hunter2":            "no host",
		"http:///hunter2":                  "no host",
		"http://127.0.0.1:70000/hunter2":   "port",
		"http://app:1/hunter2@127.0.0.1":   "percent-encode",
		"http://app:hunter2%zz@127.0.0.1/": "percent-encode",
	} {
		_, err := httpdep.Driver(address).New()
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q and no secret", address, err, says)
		}
	}
}

func TestEachClientHasItsOwnTransportAndOptionsRunLast(t *testing.T) {
	driver := httpdep.Driver("\ufeffhttp://127.0.0.1/\n", nil, func(c *http.Client) { c.Transport.(*http.Transport).MaxIdleConnsPerHost = 7 })
	first, err1 := driver.New()
	second, err2 := driver.New()
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	if first.Transport == second.Transport || first.Transport.(*http.Transport).MaxIdleConnsPerHost != 7 {
		t.Errorf("the transports are %+v and %+v", first.Transport, second.Transport)
	}
}

func TestBenign(t *testing.T) {
	benign := httpdep.Driver("").Benign
	for code, want := range map[int]bool{400: true, 401: true, 404: true, 429: false, 500: false, 503: false} {
		if got := benign(fmt.Errorf("rates: %w", &httpdep.StatusError{StatusCode: code})); got != want {
			t.Errorf("%d: benign is %v", code, got)
		}
	}
	_, malformed := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://%zz", nil)
	for err, want := range map[error]bool{
		errors.New("the basket is empty"):  true,
		malformed:                          true,
		io.EOF:                             true, // A decoder returns it for an empty body.
		&url.Error{Op: "Get", Err: io.EOF}: false,
		io.ErrUnexpectedEOF:                false,
		context.DeadlineExceeded:           false,
		&net.OpError{Op: "read", Err: syscall.ECONNRESET}: false,
	} {
		if got := benign(err); got != want {
			t.Errorf("%v: benign is %v", err, got)
		}
	}
}

func TestDoKeepsTheAnswerOutOfItsErrorsText(t *testing.T) {
	body := strings.Repeat("hunter2 ", 10000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		http.Error(w, body, http.StatusTooManyRequests)
	}))
	defer server.Close()
	req, _ := http.NewRequest(http.MethodGet, server.URL+"/hunter2?k=hunter2", nil)

	_, err := httpdep.Do(t.Context(), server.Client(), req) //nolint:bodyclose // an error has no body
	answer, ok := errs.As[*httpdep.StatusError](err)
	if !ok || err.Error() != server.URL+": status 429 Too Many Requests" {
		t.Fatalf("got %v", err)
	}
	if answer.Header.Get("Retry-After") != "3" || string(answer.Body) != body[:64<<10] {
		t.Errorf("the error holds %v and %d bytes", answer.Header, len(answer.Body))
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = httpdep.Do(cancelled, server.Client(), req) //nolint:bodyclose // an error has no body
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want a cancellation and no secret", err)
	}
}

func TestACheckNamesASilentServerBeforeItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := httpdep.Driver("http://127.0.0.1/").Check(ctx, &http.Client{Transport: replying(t, partial)})
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "127.0.0.1:80") {
			t.Errorf("got %v, want a timeout that names the server", err)
		}
		if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
			t.Error("the check took all its time, so the watcher may miss its error")
		}
	})
}

func TestAPlaceholderSendsNothing(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	ownTransport := func(client *http.Client) { client.Transport = server.Client().Transport }
	for _, address := range []string{server.URL, ""} {
		resp, err := httpdep.Driver(address, ownTransport).Placeholder().Get(server.URL)
		if err == nil {
			resp.Body.Close()
		}
		if !errors.Is(err, deps.ErrUnavailable) {
			t.Errorf("with the address %q: got %v, want a refusal", address, err)
		}
	}
}

func TestChecksKeepNoConnectionBeyondThePoolsIdleLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		driver := httpdep.Driver("http://rates.test/healthz", func(c *http.Client) {
			c.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
				dials.Add(1)
				client, server := net.Pipe()
				go func() {
					for request := make([]byte, 4096); ; _, _ = io.WriteString(server, whole) {
						if _, err := server.Read(request); err != nil {
							return
						}
					}
				}()
				return client, nil
			}
		})
		var client *http.Client
		app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
			deps.Critical("rates", time.Second, driver), fx.Populate(&client))
		defer app.RequireStart().RequireStop()
		for range 10 {
			time.Sleep(time.Minute)
			resp, err := client.Get("http://rates.test/")
			if err != nil {
				t.Fatal(err)
			}
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
		inUse := dials.Load()
		time.Sleep(2 * time.Minute)
		if idle := dials.Load(); inUse != 1 || idle != 2 {
			t.Errorf("there were %d dials under calls and %d after them, want 1 and 2", inUse, idle)
		}
	})
}
