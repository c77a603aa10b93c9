package natsdep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// pingTimeout is longer than nats.go takes to give up a half-open connection by itself.
const pingTimeout = 10 * time.Minute

// errInterrupted ends a flush whose socket was lost. nats.go calls that a closed connection.
var errInterrupted = errors.New("the connection was lost")

// ping is one flush. It outlives the check that began it, and later checks wait for the same one:
// a late answer tells a slow connection from a dead one, and no goroutines pile up behind the lock.
type ping struct {
	*driverkit.Pending

	// The rest is guarded by monitor.mu.
	overdue bool
	silence
}

func (m *monitor) check(ctx context.Context) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	answeredLate := false
	for {
		p, isNew := m.currentPing()
		if !p.Wait(ctx) {
			return m.unanswered(p, answeredLate, ctx.Err())
		}
		switch err := p.Err(); {
		case errors.Is(err, errInterrupted):
			answeredLate = false
		case err == nil && !isNew:
			answeredLate = true
		case errors.Is(err, nats.ErrConnectionClosed): // It may wrap the rejection that closed it.
			return m.server.Describe(err)
		case isRejection(err):
			return m.explainRejection(ctx, err)
		case errors.Is(err, nats.ErrPermissionViolation):
			return m.server.Warn(fmt.Errorf("%w (check the user's permissions)", err))
		default:
			return m.server.Describe(err)
		}
	}
}

// currentPing returns the ping that is waiting for its answer, and begins one if there is none.
func (m *monitor) currentPing() (p *ping, isNew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ping != nil {
		return m.ping, false
	}
	p = &ping{silence: m.newSilence(fullSocket)}
	m.ping, p.Pending = p, driverkit.Begin(func() error {
		err := m.send(p)
		m.mu.Lock()
		m.ping = nil
		overdue := p.overdue
		m.mu.Unlock()
		if overdue && err == nil {
			m.recordReplies(1)
			m.checkSoon()
		}
		return err
	})
	return p, true
}

func (m *monitor) send(p *ping) error {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	if err := m.connect(ctx); err != nil {
		return err
	}
	m.noteOnline() // An outage that this check has ended needs no other.
	published, discovered := m.conn.Stats(), m.conn.DiscoveredServers()
	m.mu.Lock()
	p.silence, m.discovered = m.newSilence(published.OutBytes-m.confirmedBytes), discovered
	m.mu.Unlock()

	if err := m.flush(ctx, published); err != nil {
		return err
	}

	// A publish that permissions deny returns nil, and the server's error comes later.
	denial := m.conn.LastError()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.confirmedBytes = published.OutBytes
	if !errors.Is(denial, nats.ErrPermissionViolation) || errors.Is(denial, m.lastDenial) {
		return nil
	}
	m.lastDenial = denial
	return denial
}

// flush waits until the server has read what was published.
func (m *monitor) flush(ctx context.Context, published nats.Statistics) error {
	err := m.conn.FlushWithContext(ctx)
	if errors.Is(err, nats.ErrConnectionClosed) {
		return errInterrupted
	}
	if err == nil {
		m.confirmed.Store(published.OutMsgs)
	}
	return err
}

// unanswered returns the result of a check whose time is up.
func (m *monitor) unanswered(p *ping, answeredLate bool, timeout error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	p.overdue = true
	if !m.online.Load() {
		return m.server.Describe(timeout)
	}
	if heard := p.hear(m.heard()); heard || answeredLate {
		return m.server.Named(driverkit.ErrSlow)
	}
	m.startProbe()
	if p.mayBeSending() {
		return m.server.Warn(errors.New("it answers a new connection, but has yet to read what was published on this one: the link is slow or full"))
	}
	return m.server.Describe(timeout)
}

// explainRejection calls a rejected login Misconfigured only if the credentials must be at fault.
// A server says the same when its auth callout is away, but only after it has waited for it.
func (m *monitor) explainRejection(ctx context.Context, err error) error {
	if m.hasLoggedIn.Load() {
		return transientRejection(m.server, err)
	}
	if !m.rejected.Load() {
		m.mu.Lock()
		p := m.startProbe()
		m.mu.Unlock()
		p.Wait(ctx)
	}
	if !m.rejected.Load() {
		return transientRejection(m.server, err)
	}
	return m.server.Describe(err)
}
