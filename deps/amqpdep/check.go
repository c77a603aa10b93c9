package amqpdep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

// redialSpread keeps the replicas that have lost one broker from dialling in one instant.
const redialSpread = 200 * time.Millisecond

// monitor follows and checks one connection.
type monitor struct {
	conn *amqp.Connection
	name string
	// A provided connection has no login, and its link no socket.
	link  driverkit.Link
	login func(context.Context) error

	state     atomic.Pointer[amqp.StateChanged] // It is nil until the first change.
	blockedBy atomic.Pointer[string]

	mu      sync.Mutex // It is held for a whole check.
	logins  driverkit.LoginProbe
	channel *amqp.Channel // Only roundTrip uses it.
}

// watch follows the library's notices until the connection has closed for good.
func (m *monitor) watch(calls *deps.Calls) {
	m.link.LongestSilence = 2 * m.conn.Config.Heartbeat // The library allows one and a half.
	(*watch.Calls)(calls).ExplainHandleErrors(m.explain)
	blocks, changes := m.conn.NotifyBlocked(make(chan amqp.Blocking, 1)), make(chan *amqp.StateChanged, 1)
	m.conn.NotifyStateChange(changes)
	go func() {
		for {
			select {
			case block, open := <-blocks:
				if m.blockedBy.Store(nil); block.Active {
					m.blockedBy.Store(&block.Reason)
				} else if !open {
					blocks = nil
					continue
				}
			case change, open := <-changes:
				if !open {
					m.state.CompareAndSwap(nil, &amqp.StateChanged{To: amqp.StateClosed})
					time.AfterFunc(rand.N(redialSpread), calls.CheckSoon)
					return
				}
				m.state.Store(change)
				if m.blockedBy.Store(nil); change.To != amqp.StateOpen {
					continue
				}
			}
			calls.CheckSoon()
		}
	}()
}

func (m *monitor) check(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.announced(); err != nil {
		return err
	}
	wait, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	switch err := m.link.Ping(wait, m.roundTrip); {
	case errors.Is(err, amqp.ErrChannelMax):
		return m.explain(err)
	case err != nil:
		return cmp.Or(m.announced(), diagnose.Check(m.name, err, func(error) string { return "" }))
	case m.login != nil:
		return m.logins.Warning(ctx, m.login)
	}
	return nil
}

// roundTrip keeps its channel, since the broker ends a connection that opens one too many.
func (m *monitor) roundTrip() (err error) {
	if m.channel != nil && !m.channel.IsClosed() {
		return m.channel.Qos(0, 0, false)
	}
	m.channel, err = m.conn.Channel()
	return err
}

// announced returns the result of a check, if the library's notices settle it.
func (m *monitor) announced() error {
	switch state, reason := m.state.Load(), m.blockedBy.Load(); {
	case state != nil && state.To == amqp.StateReconnecting:
		return diagnose.Name(m.name, errors.New("the connection was lost, and the library is recovering it"))
	case state != nil && state.To == amqp.StateClosed:
		return watch.Lost(diagnose.Name(m.name, cmp.Or(state.Err, error(amqp.ErrClosed))))
	case reason != nil:
		return m.warn(fmt.Errorf("it blocks publishers, and so every call on this connection: %s (free or add memory or disk on the broker)", *reason))
	}
	return nil
}

// close cannot use CloseDeadline: each heartbeat of a broker that blocks the connection would move that deadline.
func (m *monitor) close(ctx context.Context) error {
	if m.conn.IsClosed() {
		return nil
	}
	return diagnose.Name(m.name, m.link.Finish(ctx, m.conn.Close))
}

// hangUp closes a connection that the service has not used, and so has nothing to lose.
func (m *monitor) hangUp() { _ = m.close(context.Background()) }

func (m *monitor) warn(err error) error { return deps.Warn(diagnose.Name(m.name, err)) }
