package breaker_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

func TestHowACallCounts(t *testing.T) {
	const ms = time.Millisecond
	// As a trial, each way of counting leads to a state of its own.
	const success, neither, failure = breaker.Closed, breaker.HalfOpen, breaker.Open
	for name, tc := range map[string]struct {
		timeout, deadline, cancelAt, runs time.Duration
		err                               error
		want                              breaker.State
		onlyDo                            bool
	}{
		"nil":                            {want: success},
		"error":                          {err: errSick, want: failure},
		"benign error":                   {err: errNoRows, want: success},
		"somebody else's cancellation":   {err: context.Canceled, want: failure},
		"cancelled":                      {cancelAt: 500 * ms, runs: 600 * ms, err: errSick, want: neither},
		"cancelled, nil":                 {cancelAt: ms, runs: 2 * ms, want: neither},
		"cancelled after the timeout":    {cancelAt: 3000 * ms, runs: 4000 * ms, err: errSick, want: failure, onlyDo: true},
		"timeout":                        {timeout: 10 * ms, runs: 10 * ms, err: errSick, want: failure},
		"timeout, benign error":          {runs: 2000 * ms, err: errNoRows, want: failure, onlyDo: true},
		"late success":                   {runs: 3000 * ms, want: success},
		"impatient caller":               {deadline: 99 * ms, runs: 99 * ms, err: errSick, want: neither},
		"patient caller":                 {deadline: 100 * ms, runs: 100 * ms, err: errSick, want: failure},
		"impatient caller, no timeout":   {timeout: none, deadline: 99 * ms, runs: 99 * ms, err: errSick, want: neither},
		"patient caller, no timeout":     {timeout: none, deadline: 100 * ms, runs: 100 * ms, err: errSick, want: failure},
		"deadline under a short timeout": {timeout: 20 * ms, deadline: 19 * ms, runs: 19 * ms, err: errSick, want: neither},
		"deadline at a short timeout":    {timeout: 20 * ms, deadline: 20 * ms, runs: 20 * ms, err: errSick, want: failure},
		"error before a short deadline":  {deadline: 50 * ms, runs: ms, err: errSick, want: failure},
	} {
		setUp := func(t *testing.T) (*breaker.Breaker, context.Context) {
			b := halfOpen(t, breaker.Config{
				Timeout: tc.timeout, MaxConcurrent: 1,
				Benign: func(err error) bool { return errors.Is(err, errNoRows) },
			})
			ctx, cancel := context.WithCancel(t.Context())
			t.Cleanup(cancel)
			if tc.cancelAt > 0 {
				time.AfterFunc(tc.cancelAt, cancel)
			}
			if tc.deadline > 0 {
				timed, stop := context.WithTimeout(ctx, tc.deadline)
				t.Cleanup(stop)
				return b, timed
			}
			return b, ctx
		}
		check := func(t *testing.T, b *breaker.Breaker) {
			wantState(t, b, tc.want)
			if tc.want != failure {
				repeat(t, b, 1, succeed) // its place is free
			}
		}
		bubble(t, "Do/"+name, func(t *testing.T) {
			b, ctx := setUp(t)
			err := b.Do(ctx, func(context.Context) error {
				time.Sleep(tc.runs)
				return tc.err
			})
			if err != tc.err { //nolint:errorlint // it must not be wrapped
				t.Errorf("got %v, want %v", err, tc.err)
			}
			check(t, b)
		})
		if tc.onlyDo {
			continue
		}
		bubble(t, "Allow/"+name, func(t *testing.T) {
			b, ctx := setUp(t)
			done := allow(ctx, t, b)
			time.Sleep(tc.runs)
			done(tc.err)
			check(t, b)
		})
	}
}

// lateTimer is a context whose deadline passes before its timer fires.
type lateTimer struct {
	context.Context
	deadline time.Time
}

func (c lateTimer) Deadline() (time.Time, bool) { return c.deadline, true }

func TestSocketDeadlineBeatsTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New("db", breaker.Config{Failures: 1})
		done := allow(lateTimer{t.Context(), time.Now().Add(time.Millisecond)}, t, b)
		time.Sleep(time.Millisecond)
		done(errSick)
		wantState(t, b, breaker.Closed)
	})
}

func TestTimeout(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{0: 2 * time.Second, time.Minute: time.Minute, none: time.Hour} {
		bubble(t, timeout.String(), func(t *testing.T) {
			b := breaker.New("db", breaker.Config{Timeout: timeout})
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			var given context.Context
			_ = b.Do(ctx, func(ctx context.Context) error { given = ctx; return nil })
			if given.Err() == nil {
				t.Error("the context outlived Do")
			}
			start := time.Now()
			_ = b.Do(ctx, hang)
			if got := time.Since(start); got != want {
				t.Errorf("the call took %v, want %v", got, want)
			}
		})
	}
}

func TestDoneContextMakesNoCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := halfOpen(t, breaker.Config{MaxConcurrent: 1})
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		expired, stop := context.WithTimeout(t.Context(), 0)
		defer stop()
		for _, ctx := range []context.Context{cancelled, expired} {
			_, allowErr := b.Allow(ctx)
			if err := b.Do(ctx, succeed); !errors.Is(err, ctx.Err()) || !errors.Is(allowErr, ctx.Err()) {
				t.Errorf("got %v and %v, want %v", err, allowErr, ctx.Err())
			}
		}
		wantState(t, b, breaker.HalfOpen)
		repeat(t, b, 1, succeed)
	})
}

func TestCallThatDoesNotReturnIsAFailure(t *testing.T) {
	for name, call := range map[string]func(*testing.T, *breaker.Breaker){
		"panic": func(t *testing.T, b *breaker.Breaker) {
			wantPanic(t, "fn", func() { _ = b.Do(t.Context(), func(context.Context) error { panic("fn") }) })
		},
		"Goexit": func(t *testing.T, b *breaker.Breaker) {
			go func() { _ = b.Do(t.Context(), func(context.Context) error { runtime.Goexit(); return nil }) }()
			synctest.Wait()
		},
		"Benign panics in Do": func(t *testing.T, b *breaker.Breaker) {
			wantPanic(t, "Benign", func() { _ = b.Do(t.Context(), fail) })
		},
		"Benign panics in done": func(t *testing.T, b *breaker.Breaker) {
			wantPanic(t, "Benign", func() { allow(t.Context(), t, b)(errSick) })
		},
	} {
		bubble(t, name, func(t *testing.T) {
			b := breaker.New("db", breaker.Config{Failures: 1, MaxConcurrent: 1, Benign: func(error) bool { panic("Benign") }})
			call(t, b)
			wantState(t, b, breaker.Open)
			time.Sleep(openFor)
			repeat(t, b, 1, succeed)
			wantState(t, b, breaker.Closed)
		})
	}
}

func TestBenignMayCallTheBreaker(t *testing.T) {
	var b *breaker.Breaker
	b = breaker.New("db", breaker.Config{Failures: 1, Benign: func(error) bool { return b.Do(t.Context(), succeed) == nil }})
	repeat(t, b, 1, fail)
	wantState(t, b, breaker.Closed)
}

func TestMaxConcurrent(t *testing.T) {
	for name, tc := range map[string]struct {
		cfg    breaker.Config
		places int
	}{
		"a circuit":  {breaker.Config{MaxConcurrent: 512, Failures: 1}, 512},
		"no circuit": {breaker.Config{MaxConcurrent: 2, OpenFor: none}, 2},
	} {
		bubble(t, name, func(t *testing.T) {
			b := breaker.New("db", tc.cfg)
			var done func(error)
			for range tc.places {
				done = allow(t.Context(), t, b)
			}
			err := wantRefusal(t, b, breaker.ErrFull, time.Second)
			if want := `breaker "db": too many concurrent calls; retry in 1s`; err.Error() != want {
				t.Errorf("got %q, want %q", err, want)
			}
			done(nil)
			done(errSick) // neither counts nor frees a second place
			wantState(t, b, breaker.Closed)
			allow(t.Context(), t, b)
			_ = wantRefusal(t, b, breaker.ErrFull, time.Second)
		})
	}
}

func TestEverythingOff(t *testing.T) {
	b := breaker.New("db", breaker.Config{
		Timeout: none, MaxConcurrent: none, Failures: none, FailureRatio: none,
		Benign: func(error) bool { t.Error("Benign was asked for nothing"); return false },
	})
	for range 1000 {
		allow(t.Context(), t, b)
	}
	repeat(t, b, 100, fail)
	wantState(t, b, breaker.Closed)
}

func TestDoAllocatesOnlyItsCallAndContext(t *testing.T) {
	b := breaker.New("db", breaker.Config{Timeout: time.Hour})
	bare := testing.AllocsPerRun(100, func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		_ = ctx.Err()
	})
	got := testing.AllocsPerRun(100, func() {
		calls := 0 // would move to the heap if fn escaped
		_ = b.Do(context.Background(), func(context.Context) error { calls++; return nil })
	})
	if got > bare+1 { // One more is the call itself, by which a nested call knows of it.
		t.Errorf("Do made %v allocations, context.WithTimeout %v", got, bare)
	}
}

func TestTimeoutIsTheLimitThatDoApplies(t *testing.T) {
	for configured, want := range map[time.Duration]time.Duration{0: 2 * time.Second, time.Minute: time.Minute, none: 0} {
		synctest.Test(t, func(t *testing.T) {
			b := breaker.New("db", breaker.Config{Timeout: configured})
			var applied time.Duration
			err := b.Do(t.Context(), func(ctx context.Context) error {
				if deadline, ok := ctx.Deadline(); ok {
					applied = time.Until(deadline)
				}
				return nil
			})
			if err != nil || b.Timeout() != want || applied != want {
				t.Errorf("configured %v: Timeout is %v and Do applied %v (error: %v), want %v", configured, b.Timeout(), applied, err, want)
			}
		})
	}
}
