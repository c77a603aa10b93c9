package deps_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/errs"
)

func wantRefusal(t *testing.T, err error, retryAfter time.Duration) {
	t.Helper()
	refusal, ok := errs.As[*deps.UnavailableError](err)
	if !ok || !errors.Is(err, deps.ErrUnavailable) {
		t.Fatalf("got %v, want a refusal", err)
	}
	equal(t, "name", refusal.Name, "events")
	equal(t, "retry after", refusal.RetryAfter, retryAfter)
}

func optionalHandle(t *testing.T, d deps.Driver[*conn], opts ...deps.Option) (a *app, h *handle) {
	t.Helper()
	a = started(t, deps.Optional("events", d, opts...), fx.Populate(&h))
	return a, h
}

func hangingCall(ctx context.Context, _ *conn) error { return hang(ctx) }

func TestDo(t *testing.T) {
	bubble(t, "refuses while Down, without the cause or an allocation", func(t *testing.T) {
		var f fake
		f.open.set(fail(errRefused))
		_, h := optionalHandle(t, f.dialling())
		call := returning(errors.New("called"))
		err := h.Do(t.Context(), call)
		wantRefusal(t, err, 5*time.Second)
		equal(t, "text", err.Error(), `dependency "events" is unavailable: it is down`)
		equal(t, "allocations", testing.AllocsPerRun(100, func() { _ = h.Do(context.Background(), call) }), 0)
		_, done, err := h.Acquire(t.Context())
		wantRefusal(t, err, 5*time.Second)
		done(nil)
	})
	bubble(t, "an optional handle has a timeout and a circuit", func(t *testing.T) {
		var changes []breaker.State
		a, h := optionalHandle(t, new(fake).dialling(), deps.Breaker(breaker.Config{OnChange: func(_, to breaker.State) { changes = append(changes, to) }}))
		for range 5 {
			equal(t, "call", timed(func() { wantError(t, h.Do(t.Context(), hangingCall), "deadline") }), 2*time.Second)
		}
		err := h.Do(t.Context(), returning(nil))
		wantRefusal(t, err, 5*time.Second)
		wantError(t, err, `"events" is unavailable`, "circuit is open")
		equal(t, "is ErrOpen", errors.Is(err, breaker.ErrOpen), true)
		equal(t, "breaker", h.Status().Breaker, breaker.Open)
		pass(5 * time.Second)
		noError(t, h.Do(t.Context(), returning(nil)))
		equal(t, "OnChange", slices.Equal(changes, []breaker.State{breaker.Open, breaker.HalfOpen, breaker.Closed}), true)
		a.wantChanges("events", "up up up up")
	})
	bubble(t, "a critical handle has neither", func(t *testing.T) {
		var h *handle
		started(t, deps.Critical("db", time.Second, new(fake).dialling()), fx.Populate(&h))
		for range 50 {
			equal(t, "error", h.Do(t.Context(), returning(errRefused)), errRefused)
		}
		noError(t, h.Do(t.Context(), func(ctx context.Context, _ *conn) error { return slow(time.Hour)(ctx) }))
	})
	bubble(t, "unless it is given a breaker", func(t *testing.T) {
		var h *handle
		started(t, deps.Critical("events", time.Second, new(fake).dialling(), deps.Breaker(breaker.Config{Failures: 1})), fx.Populate(&h))
		equal(t, "error", h.Do(t.Context(), returning(errRefused)), errRefused)
		wantRefusal(t, h.Do(t.Context(), returning(nil)), 5*time.Second)
	})
	bubble(t, "the driver's Benign adds to the breaker's", func(t *testing.T) {
		noRows, notFound := errors.New("no rows"), errors.New("not found")
		d := new(fake).dialling()
		d.Benign = func(err error) bool { return errors.Is(err, noRows) }
		_, h := optionalHandle(t, d, deps.Breaker(breaker.Config{Failures: 1, Benign: func(err error) bool { return errors.Is(err, notFound) }}))
		for _, err := range []error{noRows, notFound, errRefused} {
			equal(t, "error", h.Do(t.Context(), returning(err)), err)
		}
		equal(t, "breaker", h.Status().Breaker, breaker.Open)
	})
	bubble(t, "an ended context is not a refusal", func(t *testing.T) {
		_, h := optionalHandle(t, new(fake).dialling())
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		equal(t, "error", h.Do(ctx, returning(nil)), context.Canceled)
	})
}

func TestAcquire(t *testing.T) {
	bubble(t, "holds a place until done", func(t *testing.T) {
		_, h := optionalHandle(t, new(fake).dialling(), deps.Breaker(breaker.Config{MaxConcurrent: 1, Failures: 1}))
		client, done, err := h.Acquire(t.Context())
		noError(t, err)
		pass(time.Minute)
		_, _, err = h.Acquire(t.Context())
		wantRefusal(t, err, time.Second)
		equal(t, "is ErrFull", errors.Is(err, breaker.ErrFull), true)
		done(nil)
		done(errRefused)
		equal(t, "client", clientOf(t, h), client)
	})
	bubble(t, "a panic in Benign frees the place", func(t *testing.T) {
		d := new(fake).dialling()
		d.Benign = func(error) bool { panic("driver bug") }
		_, h := optionalHandle(t, d, deps.Breaker(breaker.Config{MaxConcurrent: 1}))
		_, done, err := h.Acquire(t.Context())
		noError(t, err)
		func() {
			defer func() { equal(t, "panicked", recover() != nil, true) }()
			done(errRefused)
		}()
		noError(t, h.Do(t.Context(), returning(nil)))
	})
}

func TestWait(t *testing.T) {
	bubble(t, "until Up, the deadline or Off", func(t *testing.T) {
		var f fake
		f.open.set(slow(2 * time.Second))
		a, h := optionalHandle(t, f.dialling())
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, "timed out", errors.Is(h.Wait(ctx), context.DeadlineExceeded), true)
		equal(t, "wait", timed(func() { noError(t, h.Wait(t.Context())) }), time.Second)
		noError(t, a.registry.Switch("events", false))
		wantRefusal(t, h.Wait(t.Context()), 5*time.Second)
	})
	bubble(t, "until the stop", func(t *testing.T) {
		var f fake
		f.open.set(hang)
		a, h := optionalHandle(t, f.dialling())
		result := make(chan error)
		go func() { result <- h.Wait(t.Context()) }()
		pass(time.Minute)
		noError(t, a.stop())
		wantRefusal(t, <-result, 5*time.Second)
		wantError(t, h.Wait(t.Context()), "stopped")
	})
}
