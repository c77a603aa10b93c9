package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
)

// retireWait is how long a replaced client waits for its last call, and how long
// one that is switched off then has to flush.
const retireWait = 30 * time.Second

// Session is one client, with its gate and the calls that use it.
type Session struct {
	dep    *Dependency
	driver *Driver // It opened the client, and closes it.
	client *Client
	gate   *admission.Gate
	users  *users

	// intake ends when the session is retired or switched off. It is written under dep.mu.
	intake    atomic.Pointer[context.Context]
	endIntake context.CancelFunc

	circuit     atomic.Int32               // It is the circuit's last reported state.
	lastFailure atomic.Pointer[failedCall] // It is the cause if the circuit opens.
	mendedAt    atomic.Pointer[time.Time]  // Calls that began before it failed through a fault that is over.
	observers   [routes]observer
	trials      trials
}

type failedCall struct {
	began, ended time.Time
	err          error
}

// newSession gives a client a fresh gate. The caller holds d.mu.
func (d *Dependency) newSession(driver *Driver, c *Client) *Session {
	s := &Session{dep: d, driver: driver, client: c, users: newUsers()}
	s.trials.session = s
	for by := range routes {
		s.observers[by], s.trials.observers[by] = observer{s, by, false}, observer{s, by, true}
	}
	s.beginIntake()
	if d.Breaker == nil {
		s.gate = admission.Unlimited(driver.Benign)
		return s
	}
	cfg := *d.Breaker
	cfg.Benign, cfg.OnChange = either(driver.Benign, cfg.Benign), s.circuitChanged
	s.gate = (*admission.Gate)(breaker.New(d.Name, cfg))
	return s
}

func either(a, b func(error) bool) func(error) bool {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return func(err error) bool { return a(err) || b(err) }
}

func (s *Session) circuitChanged(from, to breaker.State) {
	if s.users.sealed() {
		return
	}
	d := s.dep
	s.circuit.Store(int32(to))
	d.registry.feed.publish(d)
	if from == breaker.Closed {
		d.CheckSoon()
	}
	var cause error
	if last := s.lastFailure.Load(); last != nil {
		cause = last.err
	}
	d.logCircuit(from, to, cause)
	if onChange := d.Breaker.OnChange; onChange != nil {
		onChange(from, to)
	}
}

// Client returns the session's client.
func (s *Session) Client() *Client { return s.client }

// enter fails if there is no session, or it is retired.
func (s *Session) enter() bool { return s != nil && s.users.enter() }

func (s *Session) retire() {
	s.users.seal()
	s.endIntake()
}

func (s *Session) beginIntake() {
	intake, end := context.WithCancel(context.Background())
	s.intake.Store(&intake)
	s.endIntake = end
}

// retire closes the current client after its last call, and gives it flushTime for
// that. The caller holds d.mu and publishes the change.
func (d *Dependency) retire(flushTime time.Duration) {
	s := d.session
	if s == nil {
		return
	}
	d.session = nil
	s.retire()
	d.tasks.Go(func() {
		select {
		case <-s.users.idle:
		case <-d.cutoff:
		case <-d.oldClients.Done():
		case <-time.After(retireWait):
		}
		d.discardWithin(flushTime, s.driver, s.client)
	})
}

// discard closes a client that was never in use.
func (d *Dependency) discard(driver *Driver, c *Client) { d.discardWithin(d.AttemptTimeout, driver, c) }

// discardWithin logs only the first failure of an outage, which may discard a
// client for each retry.
func (d *Dependency) discardWithin(timeout time.Duration, driver *Driver, c *Client) {
	if c == nil {
		return
	}
	ctx := d.oldClients
	if ctx.Err() != nil { // The client has arrived after the stop, and must still be closed.
		ctx, timeout = context.Background(), d.AttemptTimeout
	}
	err := d.closeClient(ctx, driver, c, time.Now().Add(timeout))
	if err != nil && !d.closeFailed.Swap(true) {
		d.Warn("an old client did not close cleanly", err)
	}
}

func (d *Dependency) closeClient(ctx context.Context, driver *Driver, c *Client, deadline time.Time) error {
	d.openCloses.Add(1)
	return redact.Error(bounded.Until(ctx, deadline, func(ctx context.Context) error {
		defer d.openCloses.Add(-1)
		return driver.Close(forCheck(ctx), c)
	}, nil))
}
