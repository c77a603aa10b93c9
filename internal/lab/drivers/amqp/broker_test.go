//go:build long

// Package amqp_test tests amqpdep on a RabbitMQ broker.
package amqp_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func TestMain(m *testing.M) { conformance.Main(m) }

// TestRabbitMQ holds every test, since they share one broker.
func TestRabbitMQ(t *testing.T) {
	b := &broker{RabbitMQServer: servers.RabbitMQ(t)}
	t.Cleanup(func() {
		if b.conn != nil {
			b.conn.Close()
		}
	})
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"clean":                  b.testCleanFaults,
		"twins":                  b.testTwins,
		"consumer twins":         b.testConsumerTwins,
		"rotated password":       b.testRotatedPassword,
		"connection limit":       b.testConnectionLimit,
		"refused calls":          b.testRefusedCalls,
		"held connection":        b.testHeldConnection,
		"library's recovery":     b.testLibraryRecovery,
		"close":                  b.testClose,
		"stop under a hung call": b.testStopUnderAHungCall,
		"TLS parameters":         b.testTLSParameters,
		"recipe at a stop":       b.testRecipeAtAStop,
		"recipe in an outage":    b.testRecipeInAnOutage,
		"recipe without a queue": b.testRecipeWithoutAQueue,
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
	// These affect the whole broker.
	t.Run("alarms", b.testAlarms)
	t.Run("restart", b.testRestart)
}

type handle = deps.Handle[*amqp.Connection]

func url(addr string) string { return servers.URL("amqp", addr) }

// broker is the server, and the tests' own connection to it.
type broker struct {
	*servers.RabbitMQServer
	mu   sync.Mutex
	conn *amqp.Connection
}

// do calls fn with a new channel, past the proxies.
func (b *broker) do(fn func(*amqp.Channel) error) (err error) {
	b.mu.Lock()
	if b.conn == nil || b.conn.IsClosed() {
		b.conn, err = amqp.Dial(url(b.Addr))
	}
	conn := b.conn
	b.mu.Unlock()
	if err != nil {
		return err
	}
	return onChannel(conn, fn)
}

func onChannel(conn *amqp.Connection, fn func(*amqp.Channel) error) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	return fn(channel)
}

// ping makes round trips, and publishes nothing.
func ping(_ context.Context, conn *amqp.Connection) error {
	return onChannel(conn, func(channel *amqp.Channel) error { return channel.Qos(1, 0, false) })
}

// publish sends n numbered messages, and waits for the broker to confirm them.
func publish(ctx context.Context, channel *amqp.Channel, queue string, n int) error {
	if err := channel.Confirm(false); err != nil {
		return err
	}
	var confirmations []*amqp.DeferredConfirmation
	for number := range n {
		confirmation, err := channel.PublishWithDeferredConfirm("", queue, false, false,
			amqp.Publishing{MessageId: strconv.Itoa(number), DeliveryMode: amqp.Persistent})
		if err != nil {
			return err
		}
		confirmations = append(confirmations, confirmation)
	}
	return awaitConfirmed(ctx, confirmations...)
}

func awaitConfirmed(ctx context.Context, confirmations ...*amqp.DeferredConfirmation) error {
	for _, confirmation := range confirmations {
		if acked, err := confirmation.WaitContext(ctx); err != nil {
			return err
		} else if !acked {
			return errors.New("the broker has not confirmed a message")
		}
	}
	return nil
}

// newQueue returns the name of a durable queue that holds n messages.
func (b *broker) newQueue(t *testing.T, n int) string {
	t.Helper()
	queue := rand.Text()
	conformance.Must(t, b.do(func(channel *amqp.Channel) error {
		if _, err := channel.QueueDeclare(queue, true, false, false, false, nil); err != nil {
			return err
		}
		return publish(conformance.Within(t, conformance.Patience), channel, queue, n)
	}))
	return queue
}

// wantWaiting waits for a queue to have no consumer, and that many messages.
func (b *broker) wantWaiting(t *testing.T, name string, n int) {
	t.Helper()
	conformance.Must(t, b.do(func(channel *amqp.Channel) error {
		conformance.Eventually(t, fmt.Sprint(n, " messages in the queue"), func() bool {
			queue, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
			return err == nil && queue.Consumers == 0 && queue.Messages == n
		})
		return nil
	}))
}

// newUser adds a user with the usual password, who may use the resources that match pattern.
func (b *broker) newUser(t *testing.T, pattern string) (name string, driver deps.Driver[*amqp.Connection]) {
	t.Helper()
	name = rand.Text()
	conformance.Must(t, b.Eval(fmt.Sprintf(`ok = rabbit_auth_backend_internal:add_user(<<%[1]q>>, <<%[2]q>>, <<"lab">>),
rabbit_auth_backend_internal:set_permissions(<<%[1]q>>, <<"/">>, <<%[3]q>>, <<%[3]q>>, <<%[3]q>>, <<"lab">>)`, name, servers.Password, pattern)))
	return name, amqpdep.Driver(strings.Replace(url(b.Addr), servers.User, name, 1))
}

// watch is conformance.Watch with quick checks at any READYFX_LAB_PACE, since a login comes only with every twelfth.
func watch(t *testing.T, source deps.Source[*amqp.Connection], options ...fx.Option) (h *handle, service *conformance.Service) {
	t.Helper()
	service = conformance.NewService(t, fx.Options(options...), fx.Populate(&h), deps.Optional("server", source,
		deps.CheckEvery(100*time.Millisecond), deps.AttemptTimeout(conformance.Attempt), deps.Backoff(10*time.Millisecond, 200*time.Millisecond)))
	conformance.Must(t, service.Start())
	return h, service
}

func awaitWarning(t *testing.T, h *handle, says string) {
	t.Helper()
	conformance.Eventually(t, "a Warning with "+says, func() bool {
		warning := h.Status().Warning
		return warning != nil && strings.Contains(warning.Error(), says)
	})
}

func awaitHealthy(t *testing.T, h *handle) {
	t.Helper()
	conformance.Eventually(t, "health", func() bool { s := h.Status(); return s.State == deps.Up && s.Warning == nil })
}

// connOf returns the connection of a healthy dependency.
func connOf(t *testing.T, h *handle) *amqp.Connection {
	t.Helper()
	awaitHealthy(t, h)
	conn, done, err := h.Acquire(t.Context())
	conformance.Must(t, err)
	done(nil)
	return conn
}
