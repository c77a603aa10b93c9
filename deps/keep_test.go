package deps_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestContextsAreKeptWhileTheClientHoldsWork(t *testing.T) {
	keeping := func(t *testing.T, holdsWork bool) (*seam, *handle) {
		s := new(seam)
		d := s.building()
		d.IgnoresContext = true
		d.Watch = func(_ *conn, calls *deps.Calls) bool {
			s.calls.Store(calls)
			(*watch.Calls)(calls).KeepContextsWhile(func() bool { return holdsWork })
			return true
		}
		_, h := optionalHandle(t, d, deps.Breaker(breaker.Config{MaxConcurrent: 4}))
		return s, h
	}
	bubble(t, "past the function's return", func(t *testing.T) {
		_, h := keeping(t, false)
		ctx, err := deps.Call(t.Context(), h, func(ctx context.Context, _ *conn) (context.Context, error) { return ctx, nil })
		noError(t, err)
		pass(time.Minute)
		noError(t, ctx.Err())
	})
	bubble(t, "but not for a client without work", func(t *testing.T) {
		_, h := keeping(t, false)
		err := h.Do(t.Context(), func(ctx context.Context, _ *conn) error { return hang(ctx) })
		equal(t, "the function's own error", err, context.DeadlineExceeded)
	})
	for name, answers := range map[string]bool{"while nothing answers": false, "until they crowd out calls that are answered": true} {
		bubble(t, name, func(t *testing.T) {
			s, h := keeping(t, true)
			var cancelled atomic.Int32
			abandon := func() {
				err := h.Do(t.Context(), func(ctx context.Context, _ *conn) error {
					if answers {
						time.Sleep(time.Second)
						s.record(nil)
					}
					if slow(time.Minute)(ctx) != nil {
						cancelled.Add(1)
					}
					return nil
				})
				equal(t, "the caller's timeout", errors.Is(err, context.DeadlineExceeded) || cancelled.Load() > 0, true)
				pass(0)
			}
			abandon()
			abandon()
			equal(t, "cancelled with half the slots taken", cancelled.Load(), 0)
			abandon()
			equal(t, "all cancelled with more taken", cancelled.Load() == 3, answers)
			pass(time.Minute)
			equal(t, "any cancelled", cancelled.Load() > 0, answers)
		})
	}
}

func TestAClientThatResumesEndsTheCircuitsWait(t *testing.T) {
	bubble(t, "at once", func(t *testing.T) {
		s := new(seam)
		_, h := optionalHandle(t, s.driver())
		for range 5 {
			equal(t, "a failing call", h.Do(t.Context(), returning(errRefused)), errRefused)
		}
		pass(2 * time.Second)
		equal(t, "open", errors.Is(h.Do(t.Context(), returning(nil)), breaker.ErrOpen), true)
		(*watch.Calls)(s.calls.Load()).Resumed()
		noError(t, h.Do(t.Context(), returning(nil)))
	})
}
