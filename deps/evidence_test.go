package deps_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/watch"
)

// seam is a fake whose driver sees the replies to its bare client.
type seam struct {
	fake
	calls atomic.Pointer[deps.Calls]
}

func (s *seam) driver() deps.Driver[*conn] {
	d := s.building()
	d.Watch = func(_ *conn, calls *deps.Calls) bool { s.calls.Store(calls); return true }
	return d
}

func (s *seam) record(err error) { s.calls.Load().Record(context.Background(), time.Now(), err) }

// traffic calls fn ten times a second, for that long.
func traffic(d time.Duration, fn func()) {
	for range d / (100 * time.Millisecond) {
		fn()
		pass(100 * time.Millisecond)
	}
}

func wantStatus(t *testing.T, h *handle, state deps.State, warning string) {
	t.Helper()
	pass(0)
	status := h.Status()
	equal(t, "state", status.State, state)
	if warning == "" {
		noError(t, status.Warning)
	} else {
		wantError(t, status.Warning, warning)
	}
}

func TestStatusFollowsChecksAndCalls(t *testing.T) {
	errReadOnly, errFull := errors.New("read-only"), errors.New("the pool is full")
	good, none := []error{nil}, []error(nil)
	for name, tc := range map[string]struct {
		check   behaviour
		calls   []error // The calls end with these in turn.
		state   deps.State
		warning string
	}{
		"both pass":                   {succeed, good, deps.Up, ""},
		"no calls":                    {succeed, none, deps.Up, ""},
		"calls fail":                  {succeed, []error{errRefused}, deps.Up, "calls are failing: connection refused"},
		"every other call fails":      {succeed, []error{nil, errRefused}, deps.Up, "calls are failing"},
		"a few calls fail":            {succeed, append(make([]error, 9), errRefused), deps.Up, ""},
		"writes are refused":          {succeed, []error{nil, nil, nil, deps.Warn(errReadOnly)}, deps.Up, "read-only"},
		"every call is denied":        {succeed, []error{watch.Denied(errReadOnly)}, deps.Up, "every call is denied"},
		"most calls are denied":       {succeed, append(slices.Repeat([]error{watch.Denied(errReadOnly)}, 9), nil), deps.Up, ""},
		"the check warns":             {fail(deps.Warn(errReadOnly)), good, deps.Up, "read-only"},
		"checks fail, calls succeed":  {fail(errRefused), good, deps.Up, "checks are failing"},
		"checks hang, calls succeed":  {hang, good, deps.Up, "timed out"},
		"logins fail, calls succeed":  {fail(deps.Misconfigured(errRefused)), good, deps.Up, "connection refused"},
		"checks fail, no calls":       {fail(errRefused), none, deps.Down, ""},
		"both fail":                   {fail(errRefused), []error{errRefused}, deps.Down, ""},
		"the server says no":          {fail(deps.Unfit(errReadOnly)), good, deps.Down, ""},
		"no check can be made":        {fail(watch.Inconclusive(errFull)), none, deps.Up, "the pool is full"},
		"no check, but calls succeed": {fail(watch.Inconclusive(errFull)), good, deps.Up, ""},
	} {
		bubble(t, name, func(t *testing.T) {
			var s seam
			var h *handle
			a := started(t, deps.Critical("db", time.Second, s.driver()), fx.Populate(&h))
			s.check.set(tc.check)
			n := 0
			traffic(2*time.Minute, func() {
				if n++; tc.calls != nil {
					s.record(tc.calls[n%len(tc.calls)])
				}
			})
			wantStatus(t, h, tc.state, tc.warning)
			if tc.state == deps.Up {
				a.wantChanges("db", "up")
				a.wantLogged(min(len(tc.warning), 1), "has a warning")
			}
			s.check.set(succeed)
			pass(15 * time.Second)
			wantStatus(t, h, deps.Up, "")
		})
	}
}

func TestWhatCountsAsASuccess(t *testing.T) {
	for name, tc := range map[string]struct {
		watch func(*conn, *deps.Calls) bool
		call  error
		want  deps.State
	}{
		"nil, without a seam":              {nil, nil, deps.Up},
		"a benign error, without a seam":   {nil, errBenign, deps.Up},
		"nil, if the driver sees no reply": {func(*conn, *deps.Calls) bool { return false }, nil, deps.Up},
		"not an application's error, then": {func(*conn, *deps.Calls) bool { return false }, errBenign, deps.Down},
		"not nil, if it sees replies":      {func(*conn, *deps.Calls) bool { return true }, nil, deps.Down},
	} {
		bubble(t, name, func(t *testing.T) {
			var f fake
			d := f.building()
			d.Watch, d.Benign = tc.watch, func(err error) bool { return errors.Is(err, errBenign) }
			_, h := optionalHandle(t, d)
			f.check.set(fail(errRefused))
			traffic(time.Minute, func() { _ = h.Do(t.Context(), returning(tc.call)) })
			equal(t, "state", h.Status().State, tc.want)
		})
	}
	bubble(t, "not a reply to the check itself", func(t *testing.T) {
		var s seam
		_, h := optionalHandle(t, s.driver())
		s.check.set(func(ctx context.Context) error { s.calls.Load().Record(ctx, time.Now(), nil); return errRefused })
		pass(time.Minute)
		wantStatus(t, h, deps.Down, "")
	})
}

var errBenign = errors.New("out of stock")

func TestCheckThatCannotBeMadeSatisfiesNoStart(t *testing.T) {
	bubble(t, "inconclusive", func(t *testing.T) {
		var f fake
		f.check.set(fail(watch.Inconclusive(errors.New("the pool is full"))))
		wantError(t, build(t, deps.Critical("db", 5*time.Second, f.building())).start(), "within 5s", "the pool is full")
	})
}

func TestBlipOfASecondIsNoOutage(t *testing.T) {
	bubble(t, "even if its failed calls bring checks forward", func(t *testing.T) {
		var f fake
		a, h := optionalHandle(t, f.building())
		pass(time.Second)
		f.check.set(fail(errRefused))
		traffic(time.Second, func() { _ = h.Do(t.Context(), returning(errRefused)) })
		equal(t, "circuit", h.Status().Breaker, breaker.Open)
		f.check.set(succeed)
		pass(time.Second)
		noError(t, h.Do(t.Context(), returning(nil)))
		wantStatus(t, h, deps.Up, "")
		a.wantLogged(0, "is down")
	})
}

func TestCallsWorkWithinTwoSecondsOfAReturn(t *testing.T) {
	for name, outage := range map[string]behaviour{"refused": fail(errRefused), "hung, with a seam": hang} {
		bubble(t, name, func(t *testing.T) {
			var s seam
			d := s.driver()
			if name == "refused" {
				d.Watch = nil
			}
			_, h := optionalHandle(t, d)
			for lasts := 20 * time.Second; lasts < 25*time.Second; lasts += 700 * time.Millisecond {
				var down atomic.Bool
				var admitted atomic.Int32
				call := func() error {
					return h.Do(t.Context(), func(context.Context, *conn) error {
						if admitted.Add(1); down.Load() {
							return errRefused
						}
						if d.Watch != nil {
							s.record(nil)
						}
						return nil
					})
				}
				down.Store(true)
				s.check.set(outage)
				traffic(lasts, func() { _ = call() })
				wantStatus(t, h, deps.Down, "")
				admitted.Store(0)
				traffic(10*time.Second, func() { _ = call() })
				if d.Watch == nil {
					equal(t, "trial calls", admitted.Load(), 0)
				} else {
					between(t, "trial calls", int(admitted.Load()), 7, 13)
				}
				down.Store(false)
				s.check.set(succeed)
				traffic(1900*time.Millisecond, func() { _ = call() })
				noError(t, call())
				pass(time.Minute)
			}
		})
	}
}

func TestReplicasDoNotReconnectInOneInstant(t *testing.T) {
	bubble(t, "200 of them", func(t *testing.T) {
		var f fake
		var handles []*handle
		f.check.set(fail(errRefused))
		started(t, fx.Invoke(func(r *deps.Registry) {
			for i := range 200 {
				h, err := deps.AddOptional(r, "replica "+string(rune('一'+i)), f.building())
				noError(t, err)
				handles = append(handles, h)
			}
		}))
		callAll := func() {
			for _, h := range handles {
				_ = h.Do(t.Context(), returning(nil))
			}
		}
		traffic(10*time.Second, callAll)
		f.check.set(succeed)
		traffic(2*time.Second, callAll)
		byTenth := map[time.Time]int{}
		for _, h := range handles {
			wantStatus(t, h, deps.Up, "")
			byTenth[h.Status().Since.Truncate(100*time.Millisecond)]++
		}
		for _, n := range byTenth {
			between(t, "in one tenth of a second", n, 1, 60)
		}
	})
}

func TestNestedCallOnAHandleIsNeverRefused(t *testing.T) {
	bubble(t, "not even once the dependency is Down", func(t *testing.T) {
		var f fake
		_, h := optionalHandle(t, f.building(), deps.Breaker(breaker.Config{Timeout: time.Hour, MaxConcurrent: 1}))
		noError(t, h.Do(t.Context(), func(ctx context.Context, _ *conn) error {
			f.check.set(fail(errRefused))
			pass(time.Minute)
			wantStatus(t, h, deps.Down, "")
			return h.Do(ctx, returning(nil))
		}))
	})
}

func TestCallThatIgnoresItsContext(t *testing.T) {
	deaf := func(t *testing.T) (*app, *handle) {
		d := new(fake).building()
		d.IgnoresContext = true
		return optionalHandle(t, d, deps.Breaker(breaker.Config{MaxConcurrent: 2}))
	}
	bubble(t, "holds its slot, and not its caller", func(t *testing.T) {
		a, h := deaf(t)
		var callers sync.WaitGroup
		for range 2 {
			callers.Go(func() {
				took := timed(func() {
					n, err := deps.Call(t.Context(), h, func(context.Context, *conn) (int, error) { time.Sleep(time.Minute); panic("late bug") })
					equal(t, "a timeout, and no result", errors.Is(err, context.DeadlineExceeded) && n == 0, true)
				})
				between(t, "wait", took, 2*time.Second, 2050*time.Millisecond)
			})
		}
		callers.Wait()
		equal(t, "full", errors.Is(h.Do(t.Context(), returning(nil)), breaker.ErrFull), true)
		pass(time.Minute)
		noError(t, h.Do(t.Context(), returning(nil)))
		a.wantLogged(2, "panicked", "late bug")
	})
	bubble(t, "gives a waiting caller its error and its panic", func(t *testing.T) {
		_, h := deaf(t)
		equal(t, "error", h.Do(t.Context(), returning(errBenign)), errBenign)
		defer func() { equal(t, "panic", recover(), "driver bug") }()
		_ = h.Do(t.Context(), func(ctx context.Context, _ *conn) error { return panics(ctx) })
	})
}

func TestAFailureThatDriverAndHandleBothSeeCountsOnce(t *testing.T) {
	bubble(t, "two failures are no warning, and three are", func(t *testing.T) {
		var calls *deps.Calls
		var h *handle
		d := new(fake).building()
		d.Watch = func(_ *conn, given *deps.Calls) bool { calls = given; return true }
		a := started(t, deps.Optional("db", d), fx.Populate(&h))
		for failures := 1; failures <= 3; failures++ {
			_ = h.Do(t.Context(), func(ctx context.Context, _ *conn) error { calls.Record(ctx, time.Now(), errRefused); return errRefused })
			equal(t, "warned", a.status("db").Warning != nil, failures == 3)
		}
	})
}

func TestABlockingCommandThatReachesTheTimeoutOpensNoCircuit(t *testing.T) {
	bubble(t, "through a handle", func(t *testing.T) {
		var h *handle
		a := started(t, deps.Optional("db", new(fake).building()), fx.Populate(&h))
		for range 30 {
			_ = h.Do(t.Context(), func(ctx context.Context, _ *conn) error { admission.MarkLasting(ctx); return hang(ctx) })
		}
		a.wantChanges("db", "up")
	})
}
