package source

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"
)

// serverDate is 1800000000 in epoch seconds, and far from the client's clock.
const serverDate = "Fri, 15 Jan 2027 08:00:00 GMT"

func TestWaitsAsLongAsAsked(t *testing.T) {
	for _, headers := range [][]string{
		{"Retry-After", "7"},
		{"Retry-After", "Fri, 15 Jan 2027 08:00:07 GMT"},
		{"Retry-After", "2027-01-15T09:00:07+01:00"},
		{"Retry-After", "7", "X-Ratelimit-Reset", "20"},
		{"Retry-After", "soon", "X-Ratelimit-Reset", "1800000007000"},
		{"X-Ratelimit-Reset", "1800000007"},
		{"X-Ratelimit-Reset", "7"},
		{"X-Ratelimit-Auth-Token-Reset", "1800000007000"},
		{"X-Ratelimit-Reset", "1800000002000", "X-Ratelimit-Auth-Token-Reset", "1800000007000"},
		{"X-Ratelimit-Reset", "1800000007000", "X-Ratelimit-Auth-Token-Reset", "1800000002000"},
	} {
		for _, status := range []int{429, 503} {
			s := serve(t, answer(status, "", append(headers, "Date", serverDate)...), flags)
			o := load(t, Config{Source: s.URL})
			o.wantPages(t, export)
			if o.took != 7*time.Second {
				t.Errorf("%d %q: waited %v, want 7s", status, headers, o.took)
			}
		}
	}
}

func TestBacksOffWithoutAUsableWait(t *testing.T) {
	for _, after := range []string{"", "0", "-5", "NaN", "1999-01-01T00:00:00Z"} {
		s := serve(t, answer(429, "slow down", "Retry-After", after))
		o := load(t, Config{Source: s.URL})
		o.wantError(t, `after 4 attempts, the server answered 429 Too Many Requests ("slow down")`)
		s.wantRequests(t, maxAttempts)
		if o.took < 500*time.Millisecond || o.took > 3*time.Second {
			t.Errorf("Retry-After %q: waited %v", after, o.took)
		}
	}
}

func TestAWaitThatCannotFitFailsAtOnce(t *testing.T) {
	for after, want := range map[string]time.Duration{"31": 0, "99999999999999999999": 0, "20": 20 * time.Second} {
		o := load(t, Config{Source: serve(t, answer(429, "", "Retry-After", after)).URL})
		o.wantError(t, "429", "does not fit the timeout of 30s", "--timeout")
		if o.took != want {
			t.Errorf("Retry-After %s: failed after %v, want %v", after, o.took, want)
		}
	}
}

func TestTimeoutCoversAllPages(t *testing.T) {
	busy := answer(503, "", "Retry-After", "6")
	s := serve(t, busy, linkTo("/2"), busy, flags)
	load(t, Config{Source: s.URL, Timeout: 10 * time.Second}).wantError(t, "page 2", "does not fit the timeout of 10s")
}

func TestTimeoutKeepsTheLastFailure(t *testing.T) {
	s := serve(t, answer(502, ""))
	load(t, Config{Source: s.URL, Timeout: 50 * time.Millisecond}).wantError(t, "timeout of 50ms", "502")
}

func TestTransientFailuresAreRetried(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	cutOff := answer(200, `{"dark`, "Content-Length", "100")
	load(t, Config{Source: serve(t, hangUp, cutOff, answer(500, ""), flags).URL}).wantPages(t, export)
	load(t, Config{Source: serve(t, cutOff).URL}).wantError(t, "cut off after 6 bytes")
	load(t, Config{Source: serve(t, hangUp).URL + "?k=hunter2"}).wantError(t, "after 4 attempts, the request failed")
}

func TestAServerThatStalls(t *testing.T) {
	for _, sendsHeader := range []bool{false, true} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if sendsHeader {
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		})
		_, err := Load(t.Context(), Config{Source: s.URL, Timeout: 50 * time.Millisecond, Getenv: env{}.get})
		outcome{err: err}.wantError(t, "no complete answer within the timeout of 50ms")
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Error("the error is not context.DeadlineExceeded")
		}
	}
}
