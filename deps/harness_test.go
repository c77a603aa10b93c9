package deps_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// bubble runs a subtest on synctest's clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// app is an application that records its log and its changes of state.
type app struct {
	*fx.App
	t        *testing.T
	registry *deps.Registry

	mu      sync.Mutex
	lines   []string
	changes []deps.Status
}

// build returns an application whose fx.New may have failed.
func build(t *testing.T, options ...fx.Option) *app {
	a := &app{t: t}
	a.App = fx.New(fx.NopLogger,
		lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
		fx.Supply(slog.New(slog.NewTextHandler(a, nil))),
		fx.Invoke(func(r *deps.Registry) {
			a.registry = r
			r.Subscribe(func(s deps.Status) {
				a.mu.Lock()
				defer a.mu.Unlock()
				a.changes = append(a.changes, s)
			})
		}),
		fx.Options(options...))
	t.Cleanup(func() {
		_ = a.stop()
		time.Sleep(time.Hour) // a bubble's clock stops with its test
	})
	return a
}

// started returns a running application that has settled.
func started(t *testing.T, options ...fx.Option) *app {
	t.Helper()
	a := build(t, options...)
	noError(t, a.start())
	synctest.Wait()
	return a
}

func (a *app) start() error {
	ctx, cancel := context.WithTimeout(context.Background(), a.StartTimeout())
	defer cancel()
	return a.Start(ctx)
}

func (a *app) stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), a.StopTimeout())
	defer cancel()
	return a.Stop(ctx)
}

func (a *app) Write(line []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lines = append(a.lines, string(line))
	return len(line), nil
}

// logged returns the lines that have every part.
func (a *app) logged(parts ...string) []string {
	synctest.Wait()
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.lines), func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

func (a *app) wantLogged(times int, parts ...string) {
	a.t.Helper()
	if got := len(a.logged(parts...)); got != times {
		a.t.Errorf("%d lines have %q, want %d:\n%s", got, parts, times, strings.Join(a.logged(), ""))
	}
}

// wantChanges compares a dependency's whole history, as in "up down stopped".
// It leaves out the changes of Warning alone.
func (a *app) wantChanges(name, want string) {
	a.t.Helper()
	synctest.Wait()
	a.mu.Lock()
	defer a.mu.Unlock()
	var got []string
	var last deps.Status
	for _, s := range a.changes {
		if s.Name != name {
			continue
		}
		if s.State != last.State || s.Breaker != last.Breaker || s.Misconfigured != last.Misconfigured || fmt.Sprint(s.Warning) == fmt.Sprint(last.Warning) {
			got = append(got, s.State.String())
		}
		last = s
	}
	equal(a.t, "changes of "+name, strings.Join(got, " "), want)
}

func (a *app) status(name string) deps.Status {
	synctest.Wait()
	all := a.registry.Snapshot()
	return all[slices.IndexFunc(all, func(s deps.Status) bool { return s.Name == name })]
}

// pass lets time go by, and everything settle.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func timed(fn func()) time.Duration {
	began := time.Now()
	fn()
	return time.Since(began)
}

// here returns its caller's file:line.
func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

// named fills target with the graph's value of that name.
func named[T any](name string, target *T) fx.Option {
	return fx.Invoke(fx.Annotate(func(value T) { *target = value }, fx.ParamTags(fmt.Sprintf("name:%q", name))))
}

func clientOf(t *testing.T, h *handle) *conn {
	t.Helper()
	client, err := deps.Call(t.Context(), h, func(_ context.Context, c *conn) (*conn, error) { return c, nil })
	noError(t, err)
	return client
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func between[T ~int | ~int64](t *testing.T, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %v, want %v to %v", what, got, least, most)
	}
}
