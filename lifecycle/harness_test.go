package lifecycle_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// Clients of the dependencies in these tests.
type (
	dbClient    struct{}
	queueClient struct{}
)

var errRefused = errors.New("connection refused")

// journal collects events, or log lines, from any goroutine.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) add(entry string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal) Write(line []byte) (int, error) {
	j.add(strings.TrimSpace(string(line)))
	return len(line), nil
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *journal) String() string { return strings.Join(j.all(), "\n") }

func (j *journal) want(t *testing.T, entries ...string) {
	t.Helper()
	if got := j.all(); !slices.Equal(got, entries) {
		t.Errorf("got  %q\nwant %q", got, entries)
	}
}

// wantCount checks how many entries hold all the parts.
func (j *journal) wantCount(t *testing.T, want int, parts ...string) {
	t.Helper()
	got := slices.DeleteFunc(j.all(), func(entry string) bool { return !holdsAll(entry, parts) })
	if len(got) != want {
		t.Errorf("%d entries hold %q, want %d:\n%v", len(got), parts, want, j)
	}
}

func holdsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func wantErrorWith(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil || !holdsAll(err.Error(), parts) {
		t.Errorf("got error %v\nwant one with %q", err, parts)
	}
}

// harness builds an application and records what happens in it.
type harness struct {
	*testing.T
	events, log journal
	app         *fx.App
	service     *lifecycle.Service
}

func withHarness(t *testing.T, test func(*harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(&harness{T: t}) })
}

func (r *harness) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&r.log, nil)) }

// assemble runs fx.New with the harness's logger. The options must hold the module.
func (r *harness) assemble(options ...fx.Option) error {
	r.app = fx.New(fx.NopLogger, fx.Provide(r.logger), fx.Options(options...), fx.Populate(&r.service))
	return r.app.Err()
}

// build is assemble with a default module, for options that must be accepted.
func (r *harness) build(options ...fx.Option) {
	r.Helper()
	r.must(r.assemble(lifecycle.Module(lifecycle.Config{}), fx.Options(options...)))
}

func (r *harness) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\n%v", err, &r.log)
	}
}

func (r *harness) start() error {
	ctx, cancel := context.WithTimeout(context.Background(), r.app.StartTimeout())
	r.Cleanup(cancel)
	return r.app.Start(ctx)
}

func (r *harness) stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), r.app.StopTimeout())
	defer cancel()
	return r.app.Stop(ctx)
}

func (r *harness) startAndStop() {
	r.Helper()
	r.must(r.start())
	r.must(r.stop())
}

// takes checks how long a step takes on the bubble's clock.
func (r *harness) takes(want time.Duration, step func() error) error {
	r.Helper()
	began := time.Now()
	err := step()
	if got := time.Since(began); got != want {
		r.Errorf("took %v, want %v", got, want)
	}
	return err
}

func (r *harness) note(event string) func(context.Context) error {
	return func(context.Context) error { r.events.add(event); return nil }
}

func (r *harness) notingHook(name string) fx.Hook {
	return fx.Hook{OnStart: r.note("start " + name), OnStop: r.note("stop " + name)}
}

func appending(hooks ...fx.Hook) fx.Option {
	return fx.Invoke(func(lc fx.Lifecycle) {
		for _, hook := range hooks {
			lc.Append(hook)
		}
	})
}

// takingTraffic gives a service a drain delay, without a socket.
func takingTraffic() fx.Option { return fx.Invoke(func(s *lifecycle.Service) { s.Wrap(nil) }) }

// checkAfter passes once delay is over, and notes the first time that it does.
func checkAfter[T any](r *harness, name string, delay time.Duration) func(context.Context, *T) error {
	var first sync.Once
	return func(context.Context, *T) error {
		first.Do(func() { time.Sleep(delay); r.events.add("up " + name) })
		return nil
	}
}

func notingDriver[T any](r *harness, name string, delay time.Duration) deps.Driver[*T] {
	return deps.Driver[*T]{
		New:   func() (*T, error) { return new(T), nil },
		Check: checkAfter[T](r, name, delay),
		Close: func(context.Context, *T) error { r.events.add("close " + name); return nil },
	}
}

func refusedDriver[T any](r *harness, name string) deps.Driver[*T] {
	driver := notingDriver[T](r, name, 0)
	driver.Check = func(context.Context, *T) error { return errRefused }
	return driver
}

func (r *harness) criticalDB(opts ...deps.Option) fx.Option {
	return deps.Critical("db", 10*time.Second, notingDriver[dbClient](r, "db", time.Second), opts...)
}

// hang ignores its context, and returns when the test is over.
func (r *harness) hang(context.Context) error {
	<-r.Context().Done()
	return r.Context().Err()
}
