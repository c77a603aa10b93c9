//go:build long

package amqp_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// worker is a service that runs the recipe.
type worker struct {
	*conformance.Service
	t        *testing.T
	handle   *handle
	draining chan struct{}

	mu      sync.Mutex
	handled map[string]bool
}

// startWorker gives each message to handle, and fails the test if a heartbeat stalls.
func startWorker(t *testing.T, addr, queue string, handle func(context.Context, amqp.Delivery) error) *worker {
	w := &worker{t: t, handled: map[string]bool{}, draining: make(chan struct{})}
	recipe := &consumer{queue: queue, stallAfter: 6 * time.Second, handle: func(ctx context.Context, d amqp.Delivery) error {
		if err := handle(ctx, d); err != nil {
			return err
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.handled[d.MessageId] = true
		return nil
	}}
	w.handle, w.Service = watch(t, amqpdep.Driver(url(addr)), fx.Populate(&recipe.service))
	returned, drain := make(chan error, 1), sync.OnceFunc(func() { close(w.draining) })
	go func() {
		returned <- w.handle.Run(context.Background(), func(intake, work context.Context, conn *amqp.Connection) error {
			context.AfterFunc(intake, drain)
			return recipe.consume(intake, work, conn)
		})
	}()
	t.Cleanup(func() {
		conformance.Must(t, errors.Join(w.Stop(), <-returned))
		if strings.Contains(w.Log(), "heartbeat is stalled") {
			t.Error("a heartbeat stalled")
		}
	})
	return w
}

func (w *worker) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.handled)
}

func (w *worker) await(n int) {
	w.t.Helper()
	conformance.Eventually(w.t, fmt.Sprint(n, " messages to be handled"), func() bool { return w.count() >= n })
}

// holding returns a handler that keeps the second message in hand until release is closed.
func holding(release <-chan struct{}) (handle func(context.Context, amqp.Delivery) error, inHand *atomic.Bool) {
	inHand = new(atomic.Bool)
	return func(ctx context.Context, d amqp.Delivery) error {
		if d.MessageId == "1" {
			inHand.Store(true)
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	}, inHand
}

func (b *broker) testRecipeAtAStop(t *testing.T) {
	const messages = 100
	queue, release := b.newQueue(t, messages), make(chan struct{})
	handle, inHand := holding(release)
	first := startWorker(t, b.Addr, queue, handle)
	conformance.Eventually(t, "a message in hand", inHand.Load)
	conformance.Must(t, b.do(func(channel *amqp.Channel) error {
		conformance.Eventually(t, "the prefetch to fill", func() bool {
			q, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
			return err == nil && q.Messages <= messages-prefetch
		})
		return nil
	}))
	go func() { <-first.draining; close(release) }()
	conformance.Must(t, first.Stop())
	if first.count() < prefetch {
		t.Errorf("the stop handled %d messages, of %d or more that had arrived", first.count(), prefetch)
	}
	b.wantWaiting(t, queue, messages-first.count())
}

func (b *broker) testRecipeInAnOutage(t *testing.T) {
	const messages = 50
	queue, release, proxy := b.newQueue(t, messages), make(chan struct{}), conformance.Proxy(t, b.Addr)
	handle, inHand := holding(release)
	w := startWorker(t, proxy.Addr(), queue, handle)
	conformance.Eventually(t, "a message in hand", inHand.Load)
	proxy.Freeze()
	close(release)
	time.Sleep(8 * time.Second) // Each part of the outage is longer than the heartbeat allows.
	proxy.Refuse()
	time.Sleep(8 * time.Second)
	proxy.Restore()
	w.await(messages)

	// A stop does not wait for a silent broker.
	proxy.Freeze()
	conformance.Await(t, w.handle, deps.Down)
	conformance.Must(t, w.Stop())
}

func (b *broker) testRecipeWithoutAQueue(t *testing.T) {
	queue := b.newQueue(t, 1)
	w := startWorker(t, b.Addr, queue, func(_ context.Context, d amqp.Delivery) error {
		if !d.Redelivered {
			return errors.New("the database is away")
		}
		return nil
	})
	w.await(1)
	conformance.Must(t, b.do(func(channel *amqp.Channel) error {
		_, err := channel.QueueDelete(queue, false, false, false)
		return err
	}))
	awaitWarning(t, w.handle, "NOT_FOUND")
}

func (b *broker) testRestart(t *testing.T) {
	const messages = 50
	queue, release := b.newQueue(t, messages), make(chan struct{})
	handle, inHand := holding(release)
	w := startWorker(t, b.Addr, queue, handle)
	conformance.Eventually(t, "a message in hand", inHand.Load)
	conformance.Must(t, b.Eval("rabbit:stop()"))
	close(release)
	if status := conformance.Await(t, w.handle, deps.Down); status.Misconfigured {
		t.Errorf("a restart reads as Misconfigured: %v", status.Err)
	}
	conformance.Must(t, b.Eval("rabbit:start()"))
	w.await(messages)
	conformance.Must(t, w.Stop())
	b.wantWaiting(t, queue, 0)
}
