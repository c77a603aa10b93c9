package deps_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestALostClient(t *testing.T) {
	// start declares a dependency whose first client is lost as soon as the start is over.
	start := func(t *testing.T, options ...deps.Option) (a *app, f *fake, h *handle) {
		f = new(fake)
		a = started(t, deps.Critical("bus", time.Second, f.recovering(), options...), fx.Populate(&h))
		f.check.set(func(context.Context) error {
			if f.checked.Load().id == 1 {
				return watch.Lost(errors.New("the connection has closed"))
			}
			return nil
		})
		return a, f, h
	}

	bubble(t, "is replaced with no outage, and a consumer moves to the new one", func(t *testing.T) {
		a, f, h := start(t)
		f.open.set(slow(2900 * time.Millisecond))
		var consuming atomic.Int32
		go func() {
			_ = h.Run(context.Background(), func(intake, _ context.Context, c *conn) error {
				consuming.Store(c.id)
				return hang(intake)
			})
		}()
		pass(6 * time.Second)
		wantStatus(t, h, deps.Up, "connecting again: the connection has closed")
		equal(t, "refused while connecting", errors.Is(h.Do(t.Context(), returning(nil)), deps.ErrUnavailable), true)
		pass(3 * time.Second)
		wantStatus(t, h, deps.Up, "")
		equal(t, "the handle's client", clientOf(t, h).id, 2)
		equal(t, "the consumer's client", consuming.Load(), 2)
		equal(t, "open clients", f.unclosed(), 1)
		a.wantChanges("bus", "up")
	})

	bubble(t, "costs no call if the next is quick to come", func(t *testing.T) {
		_, f, h := start(t)
		f.open.set(slow(500 * time.Millisecond))
		traffic(10*time.Second, func() { noError(t, h.Do(t.Context(), returning(nil))) })
		equal(t, "the handle's client", clientOf(t, h).id, 2)
	})

	bubble(t, "is an outage if no other can be dialled", func(t *testing.T) {
		a, f, h := start(t)
		f.open.set(fail(errRefused))
		pass(10 * time.Second)
		wantError(t, h.Status().Err, "connection refused")
		f.open.set(nil)
		pass(10 * time.Second)
		a.wantChanges("bus", "up down up")
	})

	bubble(t, "stays Down if the graph holds it", func(t *testing.T) {
		_, f, h := start(t, deps.Eager())
		traffic(time.Minute, func() { _ = h.Do(t.Context(), returning(nil)) })
		wantStatus(t, h, deps.Down, "")
		wantError(t, h.Status().Err, "the connection has closed", "without Eager")
		equal(t, "Misconfigured", h.Status().Misconfigured, true)
		equal(t, "dials", f.open.calls(), 1)
	})
}
