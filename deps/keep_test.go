package deps_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestContextsAreKeptWhileTheClientHoldsWork(t *testing.T) {
	keeping := func(t *testing.T, queued int64) *handle {
		s := new(seam)
		d := s.building()
		d.IgnoresContext = true
		d.Watch = func(_ *conn, calls *deps.Calls) bool {
			(*watch.Calls)(calls).KeepContextsWhile(func() int64 { return queued })
			return true
		}
		_, h := optionalHandle(t, d, deps.Breaker(breaker.Config{MaxConcurrent: 4, Failures: -1, FailureRatio: -1}))
		return h
	}
	bubble(t, "past the function's return", func(t *testing.T) {
		h := keeping(t, 0)
		ctx, err := deps.Call(t.Context(), h, func(ctx context.Context, _ *conn) (context.Context, error) { return ctx, nil })
		noError(t, err)
		pass(time.Minute)
		noError(t, ctx.Err())
	})
	bubble(t, "but not for a client without work", func(t *testing.T) {
		h := keeping(t, 0)
		err := h.Do(t.Context(), func(ctx context.Context, _ *conn) error { return hang(ctx) })
		equal(t, "the function's own error", err, context.DeadlineExceeded)
	})
	for queued, want := range map[int64]int{3: 3 + 4, 1 << 20: 20} {
		bubble(t, fmt.Sprintf("with a free slot for each of %d queued", queued), func(t *testing.T) {
			h := keeping(t, queued)
			for range 2 { // The second round finds every slot as the first did.
				var admitted, cancelled atomic.Int32
				for range 20 {
					_ = h.Do(t.Context(), func(ctx context.Context, _ *conn) error {
						admitted.Add(1)
						if slow(time.Minute)(ctx) != nil {
							cancelled.Add(1)
						}
						return nil
					})
				}
				pass(2 * time.Minute)
				equal(t, "admitted", int(admitted.Load()), want)
				equal(t, "cancelled", cancelled.Load(), 0)
			}
		})
	}
}

func TestAClientThatResumesEndsTheCircuitsWait(t *testing.T) {
	bubble(t, "at once", func(t *testing.T) {
		s := new(seam)
		_, h := optionalHandle(t, s.driver())
		for range 5 {
			equal(t, "a failing call", h.Do(t.Context(), returning(context.DeadlineExceeded)), context.DeadlineExceeded)
		}
		pass(2 * time.Second)
		equal(t, "open", errors.Is(h.Do(t.Context(), returning(nil)), breaker.ErrOpen), true)
		(*watch.Calls)(s.calls.Load()).Resumed()
		noError(t, h.Do(t.Context(), returning(nil)))
	})
}
