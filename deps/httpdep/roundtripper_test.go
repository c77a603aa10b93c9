package httpdep_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps/httpdep"
)

const (
	whole   = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbody"
	partial = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nbody"
	hangUp  = "\x00" // ends a reply after which the server closes the connection
)

func withStatus(code string) string { return strings.Replace(whole, "200", code, 1) }

// replying returns a real transport whose in-memory server sends reply, and then echoes.
func replying(t *testing.T, reply string) http.RoundTripper {
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			_, _ = server.Read(make([]byte, 4096))
			reply, closing := strings.CutSuffix(reply, hangUp)
			if _, err := io.WriteString(server, reply); err == nil && !closing {
				_, _ = io.Copy(server, server)
			}
		}()
		return client, nil
	}}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func send(ctx context.Context, b *breaker.Breaker, next http.RoundTripper) (*http.Response, error) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1/", nil)
	return httpdep.RoundTripper(b, next).RoundTrip(req)
}

// onTrial returns a half-open breaker with one place. Each way of counting leads to a state of its own.
func onTrial(t *testing.T) *breaker.Breaker {
	b := breaker.New("rates", breaker.Config{Failures: 1, MaxConcurrent: 1, OpenFor: time.Hour})
	_ = b.Do(t.Context(), func(context.Context) error { return io.ErrUnexpectedEOF })
	time.Sleep(time.Hour + time.Second)
	return b
}

func wantFreePlace(t *testing.T, b *breaker.Breaker) {
	t.Helper()
	time.Sleep(2 * time.Hour)
	if err := b.Do(t.Context(), func(context.Context) error { return nil }); err != nil {
		t.Errorf("the request still holds its place: %v", err)
	}
}

func TestHowARequestCounts(t *testing.T) {
	const success, neither, failure = breaker.Closed, breaker.HalfOpen, breaker.Open
	type use func(io.ReadCloser, context.CancelFunc) error
	var (
		read use = func(body io.ReadCloser, _ context.CancelFunc) error {
			time.Sleep(time.Second)
			got, err := io.ReadAll(body)
			if string(got) != "body" {
				t.Errorf("the body reads %q", got)
			}
			return err
		}
		closeUnread use = func(body io.ReadCloser, _ context.CancelFunc) error { return body.Close() }
		cancelFirst use = func(body io.ReadCloser, cancel context.CancelFunc) error { cancel(); return body.Close() }
		forget      use = func(io.ReadCloser, context.CancelFunc) error { time.Sleep(time.Minute); return nil }
	)
	for name, tc := range map[string]struct {
		reply              string
		use                use
		deadline, cancelAt time.Duration
		err                error
		want               breaker.State
	}{
		"200":                     {reply: whole, use: read, want: success},
		"404":                     {reply: withStatus("404"), use: read, want: success},
		"429":                     {reply: withStatus("429"), use: read, want: failure},
		"500":                     {reply: withStatus("500"), use: read, want: failure},
		"200, closed unread":      {reply: partial, use: closeUnread, want: success},
		"200, forgotten":          {reply: whole, use: forget, want: success},
		"503, forgotten":          {reply: withStatus("503"), use: forget, want: failure},
		"503, then cancelled":     {reply: withStatus("503"), use: cancelFirst, want: failure},
		"no body to close":        {reply: "HTTP/1.1 204 No Content\r\n\r\n", want: success},
		"silence":                 {err: context.DeadlineExceeded, want: failure},
		"stalled body":            {reply: partial, use: read, err: context.DeadlineExceeded, want: failure},
		"quiet event stream":      {reply: strings.Replace(partial, "OK", "OK\r\nContent-Type: text/event-stream", 1), use: read, err: context.DeadlineExceeded, want: success},
		"broken body":             {reply: partial + hangUp, use: read, err: io.ErrUnexpectedEOF, want: failure},
		"impatient caller":        {deadline: time.Millisecond, err: context.DeadlineExceeded, want: neither},
		"cancelled while waiting": {cancelAt: time.Second, err: context.Canceled, want: neither},
		"cancelled while reading": {reply: partial, use: read, cancelAt: 1500 * time.Millisecond, err: context.Canceled, want: neither},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := onTrial(t)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if tc.cancelAt > 0 {
					time.AfterFunc(tc.cancelAt, cancel)
				}
				if tc.deadline > 0 {
					var stop context.CancelFunc
					ctx, stop = context.WithTimeout(ctx, tc.deadline)
					defer stop()
				}
				resp, err := send(ctx, b, replying(t, tc.reply)) //nolint:bodyclose // what becomes of it is the subject
				if err == nil && tc.use != nil {
					err = tc.use(resp.Body, cancel)
				}
				synctest.Wait()
				if got := b.State(); got != tc.want || !errors.Is(err, tc.err) {
					t.Errorf("got %v and %v, want %v and %v", got, err, tc.want, tc.err)
				}
				wantFreePlace(t, b)
			})
		})
	}
}

type closeRecorder struct {
	io.Reader
	closed bool
}

func (c *closeRecorder) Close() error { c.closed = true; return nil }

func TestAnOpenBodyHoldsItsPlaceAndARefusalClosesTheRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New("rates", breaker.Config{MaxConcurrent: 1, Timeout: -1})
		resp, err := send(t.Context(), b, replying(t, partial))
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		body := &closeRecorder{Reader: strings.NewReader("order")}
		req, _ := http.NewRequest(http.MethodPost, "http://127.0.0.1/", body)
		_, err = httpdep.RoundTripper(b, replying(t, whole)).RoundTrip(req) //nolint:bodyclose // an error has no body
		if !errors.Is(err, breaker.ErrFull) || !body.closed {
			t.Errorf("got %v, and closed is %v", err, body.closed)
		}
		resp.Body.Close()
		wantFreePlace(t, b)
	})
}

func TestAnUpgradeOutlivesTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := onTrial(t)
		resp, err := send(t.Context(), b, replying(t, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		wantFreePlace(t, b)
		echo := make([]byte, 2)
		_, writeErr := io.WriteString(resp.Body.(io.Writer), "hi")
		if _, err := io.ReadFull(resp.Body, echo); string(echo) != "hi" {
			t.Errorf("the echo is %q: %v, %v", echo, writeErr, err)
		}
	})
}

type faultyTransport func()

func (f faultyTransport) RoundTrip(*http.Request) (*http.Response, error) { f(); return nil, nil }

func TestAFaultyTransportIsAFailure(t *testing.T) {
	for wantPanic, next := range map[any]faultyTransport{"bug": func() { panic("bug") }, nil: func() {}} {
		synctest.Test(t, func(t *testing.T) {
			b := onTrial(t)
			defer func() {
				if got := recover(); got != wantPanic || b.State() != breaker.Open {
					t.Errorf("the panic is %v and the circuit %v", got, b.State())
				}
				wantFreePlace(t, b)
			}()
			if _, err := send(t.Context(), b, next); err == nil { //nolint:bodyclose // an error has no body
				t.Error("no error")
			}
		})
	}
}
