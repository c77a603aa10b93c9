package deps_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
)

// A listener is a call that a working server leaves unanswered for long.
type listener func(context.Context, *conn, behaviour) error

func longPoll(ctx context.Context, c *conn, server behaviour) error { return c.query(ctx, server) }

func quietStream(ctx context.Context, c *conn, server behaviour) error {
	ctx, done, err := c.guard.AdmitStream(ctx)
	if err == nil {
		err = server(ctx)
		done(err)
	}
	return err
}

// openCircuit fails five calls with cause, and then keeps eight listeners trying, so that one of them is the trial.
func openCircuit(t *testing.T, f *fake, cause error, listen listener) (c *conn, h *handle) {
	started(t, deps.Optional("db", f.guardable(), deps.Guarded()), fx.Populate(&c, &h))
	for range 5 {
		wantError(t, c.query(t.Context(), fail(cause)), cause.Error())
	}
	var listeners sync.WaitGroup
	t.Cleanup(listeners.Wait)
	for range 8 {
		listeners.Go(func() {
			for errors.Is(listen(t.Context(), c, hang), deps.ErrUnavailable) && t.Context().Err() == nil {
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	return c, h
}

func TestQuietTrialsKeepNobodyOutOnceTheFaultIsOver(t *testing.T) {
	for name, listen := range map[string]listener{"streams": quietStream, "long polls": longPoll} {
		bubble(t, name+" after a reset that no check saw", func(t *testing.T) {
			c, _ := openCircuit(t, new(fake), io.ErrUnexpectedEOF, listen)
			pass(time.Second)
			noError(t, c.query(t.Context(), succeed))
		})
		bubble(t, name+" after an outage", func(t *testing.T) {
			var f fake
			c, h := openCircuit(t, &f, context.DeadlineExceeded, listen)
			f.check.set(fail(errRefused))
			pass(10 * time.Second)
			f.check.set(succeed)
			pass(2 * time.Second)
			equal(t, "the circuit before any answer", h.Status().Breaker, breaker.HalfOpen)
			noError(t, c.query(t.Context(), succeed))
		})
	}
	bubble(t, "streams after faults that no check explains", func(t *testing.T) {
		c, _ := openCircuit(t, new(fake), context.DeadlineExceeded, quietStream)
		pass(6 * time.Second)
		noError(t, c.query(t.Context(), succeed))
	})
}

func TestACallerWhoGivesUpEndsASharedTrial(t *testing.T) {
	bubble(t, "and the next trial keeps others out", func(t *testing.T) {
		c, _ := openCircuit(t, new(fake), io.ErrUnexpectedEOF, longPoll)
		pass(time.Second)
		ctx, hangUp := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, hangUp)
		wantError(t, c.query(ctx, hang), "canceled")
		go func() { _ = c.query(t.Context(), hang) }() // It ends with the test.
		pass(time.Millisecond)
		wantRefused(t, c.query(t.Context(), succeed), "circuit is open")
	})
}

func TestATrialThatHangsKeepsOthersOutAfterTimeouts(t *testing.T) {
	bubble(t, "though checks pass", func(t *testing.T) {
		c, _ := openCircuit(t, new(fake), context.DeadlineExceeded, longPoll)
		for range 20 {
			pass(time.Second + time.Millisecond)
			if err := c.query(t.Context(), succeed); !errors.Is(err, breaker.ErrOpen) {
				t.Fatalf("got %v, want an open circuit", err)
			}
		}
	})
}
