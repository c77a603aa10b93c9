package natsdep

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

// The connection's status is polled. Its handlers are the user's to set, and in older versions of
// nats.go, removing one status listener removes those of the user and of JetStream too.
const (
	pollEvery  = 100 * time.Millisecond
	awaitEvery = 5 * time.Millisecond // It applies while a check or a close is waiting.
)

const (
	// repliesPerPoll is more than it takes to outweigh any number of earlier failures.
	repliesPerPoll = 64
	// reconnectSpread keeps the replicas that lose a server together from checking together.
	reconnectSpread = 500 * time.Millisecond
)

// transport is what differs between a connection that the driver built and a provided one.
type transport interface {
	// reconnect is called while the connection is down. It returns nil once settled is
	// closed, or before that the reason why the connection is still down.
	reconnect(ctx context.Context, settled <-chan struct{}) error
	// reads returns a count that grows with the bytes from the server, if they can be seen.
	reads() uint64
	// replace gives up the socket for a new one, provided that isDead still holds.
	replace(isDead func() bool) error
}

// monitor follows one connection until it is closed. nats.go holds one lock through every dial,
// handshake and write, so a monitor calls the connection only on goroutines that nobody must wait for.
type monitor struct {
	conn      *nats.Conn
	options   nats.Options // They are the user's, without the driver's hooks.
	server    diagnose.Server
	transport transport
	calls     atomic.Pointer[watch.Calls]

	life context.Context // It ends when the connection is closed.
	end  context.CancelFunc

	online      atomic.Bool
	hasLoggedIn atomic.Bool
	rejected    atomic.Bool   // It is set once the credentials are known to be wrong.
	confirmed   atomic.Uint64 // It is OutMsgs before the last flush that was answered.

	mu             sync.Mutex
	ping           *ping
	probe          *driverkit.Pending
	confirmedBytes uint64
	discovered     []string
	lastDenial     error
}

func newMonitor(conn *nats.Conn, options nats.Options, transport transport) *monitor {
	m := &monitor{conn: conn, options: options, server: serverOf(&options), transport: transport}
	m.life, m.end = context.WithCancel(context.Background())
	go m.follow()
	go m.countReplies()
	return m
}

// watch is the driver's Watch. The server's replies are the messages that arrive: a publish that
// returns nil proves nothing, because nats.go buffers it while disconnected.
func (m *monitor) watch(calls *watch.Calls) (seesReplies bool) {
	m.calls.Store(calls)
	calls.ExplainHandleErrors(refusal)
	calls.LimitTrials(func() bool { return false }) // The check uses the calls' own socket, so no call can do better.
	if _, ok := m.transport.(provided); ok {
		calls.FlushAtStop(m.flushProvided)
	}
	return true
}

func (m *monitor) checkSoon() { m.calls.Load().CheckSoon() }

func (m *monitor) recordReplies(n uint64) {
	for range min(n, repliesPerPoll) {
		m.calls.Load().Record(context.Background(), time.Now(), nil)
	}
}

// received reads the field, since Conn.Stats would wait for the lock.
func (m *monitor) received() uint64 { return atomic.LoadUint64(&m.conn.InMsgs) }

// follow brings a check forward whenever the connection is lost or comes back.
func (m *monitor) follow() {
	defer m.end()
	for !m.conn.IsClosed() {
		switch up := isUp(m.conn); {
		case up == m.online.Load():
		case up:
			m.noteOnline()
			m.checkSoon()
		default:
			m.online.Store(false)
			time.AfterFunc(rand.N(reconnectSpread), m.checkSoon)
		}
		if !driverkit.Sleep(m.life, pollEvery) {
			return
		}
	}
}

func (m *monitor) noteOnline() {
	m.hasLoggedIn.Store(true)
	m.online.Store(true)
}

// countReplies has a goroutine of its own, since messages go on arriving while follow waits for the lock.
func (m *monitor) countReplies() {
	for counted := m.received(); driverkit.Sleep(m.life, pollEvery); {
		received := m.received()
		m.recordReplies(received - counted)
		counted = received
	}
}

// awaitConnection returns when the connection is up, and fails if it is closed or ctx ends.
func (m *monitor) awaitConnection(ctx context.Context) error {
	for !isUp(m.conn) {
		if m.conn.IsClosed() {
			return watch.Misconfigured(closedError(m.conn))
		}
		if !driverkit.Sleep(ctx, awaitEvery) {
			return ctx.Err()
		}
	}
	return nil
}

// connect returns nil once the connection is up, or else why it is not.
func (m *monitor) connect(ctx context.Context) error {
	if isUp(m.conn) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var err error
	settled := make(chan struct{})
	go func() {
		defer close(settled)
		err = m.awaitConnection(ctx)
	}()
	if cause := m.transport.reconnect(ctx, settled); cause != nil {
		return cause
	}
	return err
}

func isUp(conn *nats.Conn) bool {
	status := conn.Status()
	return status == nats.CONNECTED || status == nats.DRAINING_SUBS || status == nats.DRAINING_PUBS
}
