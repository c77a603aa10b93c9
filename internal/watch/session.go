package watch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
)

// retireWait is how long a replaced client waits for its last call.
const retireWait = 30 * time.Second

// A session's users are counted in steps of two, which leaves the low bit to
// say that it is retired: one atomic add both enters and checks.
const (
	retiredBit = 1
	oneUser    = 2
)

// Session is one client, with its breaker and the calls that use it.
type Session struct {
	// Breaker is nil if calls are not guarded.
	Breaker *breaker.Breaker

	driver  *Driver // It opened the client, and closes it.
	client  *Client
	calls   *Calls
	benign  func(error) bool
	circuit atomic.Int32            // It is the breaker's last reported state.
	proven  atomic.Bool             // It is set if a call has succeeded since the check began.
	failure atomic.Pointer[failure] // It is the error of the last call that failed.
	users   atomic.Int64
	idle    chan struct{} // It is closed when a retired session's last user leaves.
	setIdle func()
}

// newSession gives a client a fresh breaker. The caller holds d.mu.
func (d *Dependency) newSession(driver *Driver, c *Client) *Session {
	s := &Session{driver: driver, client: c, calls: &d.Calls, benign: driver.Benign, idle: make(chan struct{})}
	s.setIdle = sync.OnceFunc(func() { close(s.idle) })
	if d.Breaker == nil {
		return s
	}
	cfg := *d.Breaker
	s.benign = either(s.benign, cfg.Benign)
	cfg.Benign = s.benign
	cfg.OnChange = func(from, to breaker.State) {
		if s.users.Load()&retiredBit != 0 {
			return
		}
		s.circuit.Store(int32(to))
		d.logCircuit(from, to, s.failure.Load().get())
		d.registry.feed.publish(d)
		if onChange := d.Breaker.OnChange; onChange != nil {
			onChange(from, to)
		}
	}
	s.Breaker = breaker.New(d.Name, cfg)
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

// Enter returns the session for one call, which must Leave it. Unless the
// dependency is Up, it returns nil and the state.
func (d *Dependency) Enter() (*Session, State) {
	v := d.view.Load()
	if v.State != Up {
		return nil, v.State
	}
	if !v.session.enter() {
		return nil, Down // There is no client, or the next view is on its way and is not Up.
	}
	return v.session, Up
}

// enter fails if there is no session, or it is retired.
func (s *Session) enter() bool {
	if s == nil {
		return false
	}
	if s.users.Add(oneUser)&retiredBit != 0 {
		s.Leave()
		return false
	}
	return true
}

// Leave ends a call.
func (s *Session) Leave() {
	if s.users.Add(-oneUser) == retiredBit {
		s.setIdle()
	}
}

// Report takes a call's result, before the breaker does: a success may excuse
// a slow check, and a failure is the cause if the circuit opens.
func (s *Session) Report(ctx context.Context, err error) {
	if err != nil && (s.benign == nil || !s.benign(err)) {
		s.calls.failed(ctx)
		s.failure.Store(&failure{err})
		return
	}
	s.calls.success.Add(1)
	if !s.proven.Load() {
		s.proven.Store(true)
	}
}

type failure struct{ err error }

func (f *failure) get() error {
	if f == nil {
		return nil
	}
	return f.err
}

func (s *Session) retire() {
	if s.users.Or(retiredBit) == 0 {
		s.setIdle()
	}
}

// retire closes the current client after its last call. The caller holds d.mu
// and publishes the change.
func (d *Dependency) retire() {
	s := d.session
	if s == nil {
		return
	}
	d.session = nil
	s.retire()
	d.tasks.Go(func() {
		select {
		case <-s.idle:
		case <-d.closing:
		case <-time.After(retireWait):
		}
		d.discard(s.driver, s.client)
	})
}

// discard closes a client that is no longer, or never was, in use. An outage
// may discard one for each retry, so only its first failure is logged.
func (d *Dependency) discard(driver *Driver, c *Client) {
	if c == nil {
		return
	}
	err := d.closeClient(context.Background(), driver, c, time.Now().Add(d.AttemptTimeout))
	if err != nil && !d.closeFailed.Swap(true) {
		d.Warn("an old client did not close cleanly", err)
	}
}

func (d *Dependency) closeClient(ctx context.Context, driver *Driver, c *Client, deadline time.Time) error {
	d.openCloses.Add(1)
	return redact.Error(bounded.Until(ctx, deadline, func(ctx context.Context) error {
		defer d.openCloses.Add(-1)
		return driver.Close(ctx, c)
	}, nil))
}
