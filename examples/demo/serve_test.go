package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/long"
)

// A terminal is a running -serve, as its user sees it.
type terminal struct {
	t         *testing.T
	keyboard  *io.PipeWriter
	interrupt context.CancelFunc
	wait      func() error

	mu     sync.Mutex
	screen strings.Builder
}

func startServing(t *testing.T) *terminal {
	ctx, interrupt := context.WithCancel(t.Context())
	input, keyboard := io.Pipe()
	term := &terminal{t: t, keyboard: keyboard, interrupt: interrupt}
	done := make(chan error, 1)
	go func() {
		done <- serve(ctx, input, term, quiet, "127.0.0.1:0", "127.0.0.1:0")
		input.Close()
	}()
	term.wait = sync.OnceValue(func() error {
		select {
		case err := <-done:
			return err
		case <-time.After(patience):
			return fmt.Errorf("still serving after %v", patience)
		}
	})
	t.Cleanup(func() {
		if err := term.wait(); err != nil {
			t.Error(err)
		}
	})
	term.await("NAME is redis")
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.Write(p)
}

func (term *terminal) shown() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

// await returns the pattern's last submatch, once the screen has it.
func (term *terminal) await(pattern string) string {
	term.t.Helper()
	var match []string
	want := regexp.MustCompile(pattern)
	if !eventually(term.t.Context(), func() bool {
		match = want.FindStringSubmatch(term.shown())
		return match != nil
	}) {
		term.t.Fatalf("the output lacks %q:\n%s", pattern, term.shown())
	}
	return match[len(match)-1]
}

// enter clears the screen, types a line, and waits for its answer.
func (term *terminal) enter(line, answer string) {
	term.t.Helper()
	term.mu.Lock()
	term.screen.Reset()
	term.mu.Unlock()
	fmt.Fprintln(term.keyboard, line)
	term.await(answer)
}

func awaitState(t *testing.T, metricsURL, state string, names ...string) {
	t.Helper()
	c := newClient(metricsURL)
	defer c.hangUp()
	for _, name := range names {
		want := regexp.MustCompile(fmt.Sprintf(`readyfx_dependency_state\{.*name=%q.*state=%q\} 1`, name, state))
		// An optional dependency that hangs is down after three slow checks.
		for deadline := time.Now().Add(3 * patience); ; pause(t.Context(), 100*time.Millisecond) {
			resp, err := c.http.Get(metricsURL)
			if err != nil {
				t.Fatal(err)
			}
			metrics, err := io.ReadAll(resp.Body)
			resp.Body.Close()
			if err == nil && want.Match(metrics) {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s is not %s (%v):\n%s", name, state, err, metrics)
			}
		}
	}
}

func TestServeBreaksAndMendsEachDependency(t *testing.T) {
	long.Test(t) // A server that hangs is Down only after three checks have timed out.
	t.Parallel()
	term := startServing(t)
	metrics := term.await(`Metrics: +(\S+)`)
	awaitState(t, metrics, "up", "redis", "events", "flags")

	term.enter("refuse events", "events now refuses")
	term.enter("break flags", "flags now refuses")
	term.enter("order", "POST /orders: 201")
	term.enter("  Hang REDIS\r", "redis now hangs")
	term.enter("order", "POST /orders: 503")
	awaitState(t, metrics, "down", "redis", "events", "flags")
	term.enter("status", `(?s)/readyz 200.*redis +hangs +seen as down.*flags +refuses`)

	term.enter("mend all", "flags now works")
	awaitState(t, metrics, "up", "redis", "events", "flags")
	term.enter("order", "POST /orders: 201")
}

func TestServeExplainsTyposAndChangesNothing(t *testing.T) {
	t.Parallel()
	term := startServing(t)
	for line, answer := range map[string]string{
		"hnag redis":       `unknown command "hnag": use refuse, hang`,
		"hang reddis":      `unknown dependency "reddis": use redis, events`,
		"hang":             `hang takes one name, as in "hang redis"`,
		"hang redis flags": "hang takes one name",
		"quit redis":       "quit takes nothing",
		"\n\nhelp":         `(?s)^  refuse NAME.*or all`,
	} {
		term.enter(line, answer)
	}
	term.enter("status", `(?s)redis +works.*events +works.*flags +works`)
}

func TestServeEndsCleanly(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*terminal){
		"interrupt": func(term *terminal) { term.interrupt() },
		"quit":      func(term *terminal) { fmt.Fprintln(term.keyboard, "quit") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			term := startServing(t)
			page, service := newClient(term.await(`Status page: (\S+)`)), newClient(term.await(`Service: +(\S+)`))
			if got := page.send(t.Context(), http.MethodGet, "", ""); got.status != http.StatusOK {
				t.Errorf("the status page: %v, want 200", got)
			}
			term.enter("hang all", "flags now hangs")
			end(term)
			if err := term.wait(); err != nil {
				t.Fatal(err)
			}
			for _, c := range []*client{page, service} {
				if got := c.send(t.Context(), http.MethodGet, "", ""); got.err == nil {
					t.Errorf("%s still answers: %v", c.url, got)
				}
			}
		})
	}
}

func TestServeOutlastsItsInput(t *testing.T) {
	t.Parallel()
	term := startServing(t)
	metrics := term.await(`Metrics: +(\S+)`)
	term.enter("refuse redis", "redis now refuses")
	term.keyboard.Close()
	term.await("End of input: still serving")
	awaitState(t, metrics, "down", "redis")
}

func TestServeRefusesABadAddress(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ addr, admin, want string }{
		{"127.0.0.1:0", "", `-admin "" is not host:port`},
		{"127.0.0.1:0", "127.0.0.1", `-admin "127.0.0.1" is not host:port`},
		{"8080", "127.0.0.1:0", `-addr "8080" is not host:port`},
	} {
		err := serve(t.Context(), strings.NewReader("quit"), io.Discard, quiet, c.addr, c.admin)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want an error that begins with %q", err, c.want)
		}
	}
}
