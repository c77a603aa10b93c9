package amqpdep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

// redialSpread keeps the replicas that have lost one broker from dialling in one instant.
const redialSpread = 200 * time.Millisecond

// monitor follows and checks one connection.
type monitor struct {
	conn    *amqp.Connection
	server  diagnose.Server
	link    driverkit.Link // That of a provided connection has no socket and no login.
	channel *amqp.Channel  // Only roundTrip uses it.

	state atomic.Pointer[amqp.StateChanged] // It is nil until the first change.
	block atomic.Pointer[amqp.Blocking]
}

// watch follows the library's notices until the connection has closed for good.
func (m *monitor) watch(calls *watch.Calls) (seesReplies bool) {
	m.link.LongestSilence = 2 * m.conn.Config.Heartbeat // The library allows one and a half.
	calls.ExplainHandleErrors(m.explain)
	blocks, changes := m.conn.NotifyBlocked(make(chan amqp.Blocking, 1)), make(chan *amqp.StateChanged, 1)
	m.conn.NotifyStateChange(changes)
	go func() {
		for block := range blocks {
			m.block.Store(&block)
			calls.CheckSoon()
		}
	}()
	go func() {
		for change := range changes {
			m.state.Store(change)
			if m.block.Store(nil); change.To == amqp.StateOpen {
				calls.CheckSoon()
			}
		}
		m.state.CompareAndSwap(nil, &amqp.StateChanged{To: amqp.StateClosed})
		time.AfterFunc(rand.N(redialSpread), calls.CheckSoon)
	}()
	return false // The library has no hook for replies.
}

func (m *monitor) check(ctx context.Context) error {
	if err := m.announced(); err != nil {
		return err
	}
	err := m.link.Check(ctx, m.roundTrip)
	if errors.Is(err, amqp.ErrChannelMax) {
		return m.explain(err)
	}
	return cmp.Or(m.announced(), m.server.Describe(err))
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
	switch state, block := m.state.Load(), m.block.Load(); {
	case state != nil && state.To == amqp.StateReconnecting:
		return m.server.Named(errors.New("the connection was lost, and the library is recovering it"))
	case state != nil && state.To == amqp.StateClosed:
		return watch.Lost(m.server.Named(cmp.Or(state.Err, error(amqp.ErrClosed))))
	case block != nil && block.Active:
		return m.server.Warn(fmt.Errorf("it blocks publishers, and so every call on this connection: %s (free or add memory or disk on the broker)", block.Reason))
	}
	return nil
}

// close uses CloseDeadline only where it has no socket, since each heartbeat of a broker that blocks
// the connection moves that deadline.
func (m *monitor) close(ctx context.Context) error {
	if m.conn.IsClosed() {
		return nil
	} else if m.link.Conn == nil {
		return m.conn.CloseDeadline(time.Now().Add(driverkit.Remaining(ctx)))
	}
	return m.server.Named(m.link.Finish(ctx, m.conn.Close))
}

// hangUp closes a connection that the service has not used, and so has nothing to lose.
func (m *monitor) hangUp() { _ = m.close(context.Background()) }
