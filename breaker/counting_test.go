package breaker_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

func TestRefusalOfAnotherBreakerCountsNeitherWay(t *testing.T) {
	bubble(t, "open", func(t *testing.T) {
		inner, outer := breaker.New("cache", breaker.Config{Failures: 1}), breaker.New("db", breaker.Config{})
		repeat(t, inner, 1, fail)
		repeat(t, outer, 4, fail)
		for range 30 {
			_ = outer.Do(t.Context(), func(ctx context.Context) error { return fmt.Errorf("in a transaction: %w", inner.Do(ctx, succeed)) })
		}
		wantState(t, outer, breaker.Closed)
		repeat(t, outer, 1, fail)
		wantState(t, outer, breaker.Open)
	})
}

func TestNestedCallIsPartOfItsOuterOne(t *testing.T) {
	bubble(t, "it takes no slot, and counts once", func(t *testing.T) {
		b := breaker.New("db", breaker.Config{MaxConcurrent: 1, Failures: 2})
		if err := b.Do(t.Context(), func(ctx context.Context) error { return b.Do(ctx, fail) }); !errors.Is(err, errSick) {
			t.Errorf("got %v", err)
		}
		wantState(t, b, breaker.Closed)
	})
	bubble(t, "a trial can nest", func(t *testing.T) {
		b := halfOpen(t, breaker.Config{})
		repeat(t, b, 1, func(ctx context.Context) error { return b.Do(ctx, succeed) })
		wantState(t, b, breaker.Closed)
	})
	bubble(t, "a context that is kept nests nothing later", func(t *testing.T) {
		b := breaker.New("db", breaker.Config{Failures: 1})
		var kept context.Context
		repeat(t, b, 1, func(ctx context.Context) error { kept = context.WithoutCancel(ctx); return errSick })
		if err := b.Do(kept, succeed); !errors.Is(err, breaker.ErrOpen) {
			t.Errorf("got %v", err)
		}
	})
}

func TestSlowCallsThatFailTogetherAreARunOnlyIfNoLaterCallSucceeded(t *testing.T) {
	for good, want := range map[int]breaker.State{0: breaker.Open, 1: breaker.Closed} {
		bubble(t, want.String(), func(t *testing.T) {
			b := breaker.New("db", breaker.Config{})
			var slow sync.WaitGroup
			for range 5 {
				slow.Go(func() { _ = b.Do(t.Context(), hang) })
			}
			synctest.Wait()
			repeat(t, b, good, succeed)
			slow.Wait()
			wantState(t, b, want)
		})
	}
	bubble(t, "an older success breaks no run", func(t *testing.T) {
		b := breaker.New("db", breaker.Config{})
		done := allow(t.Context(), t, b)
		repeat(t, b, 4, fail)
		done(nil)
		repeat(t, b, 1, fail)
		wantState(t, b, breaker.Open)
	})
}

func TestCallersWhoHangUp(t *testing.T) {
	for _, tc := range []struct {
		name               string
		after              time.Duration
		stream, someAnswer bool
		want               breaker.State
	}{
		{"after a long wait open the circuit", 300 * time.Millisecond, false, false, breaker.Open},
		{"at once do not", 100 * time.Millisecond, false, false, breaker.Closed},
		{"among successes do not", 300 * time.Millisecond, false, true, breaker.Closed},
		{"on streams do not", 300 * time.Millisecond, true, false, breaker.Closed},
	} {
		bubble(t, tc.name, func(t *testing.T) {
			b := breaker.New("db", breaker.Config{})
			for i := range 20 {
				wantState(t, b, breaker.Closed)
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(tc.after, cancel)
				if tc.stream {
					done := allow(ctx, t, b)
					done(hang(ctx))
				} else {
					_ = b.Do(ctx, hang)
				}
				if tc.someAnswer && i%10 == 5 {
					repeat(t, b, 1, succeed)
				}
			}
			wantState(t, b, tc.want)
		})
	}
}
