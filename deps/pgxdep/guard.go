package pgxdep

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

var errLost = errors.New("the connection was lost")

// connState is the tracer's state for one connection. Its user's goroutine owns the fields above mu.
type connState struct {
	// began and cancel belong to the statement that is running.
	began  time.Time
	cancel context.CancelFunc
	// overlapping counts the statements that were begun while another was running.
	overlapping int
	// followed is set once a goroutine waits for the connection's end.
	followed bool

	mu       sync.Mutex
	checkout driverkit.Checkout
}

func stateOf(conn *pgx.Conn) *connState {
	const key = "readyfx"
	data := conn.PgConn().CustomData()
	state, ok := data[key].(*connState)
	if !ok {
		state = new(connState)
		data[key] = state
	}
	return state
}

func (s *connState) endCheckout() {
	s.mu.Lock()
	checkout := s.checkout
	s.checkout = driverkit.Checkout{}
	s.mu.Unlock()
	checkout.End()
}

// acquisition is the context of one Acquire. A tracer cannot return an error, so a refusal is a
// context that has ended with it.
type acquisition struct {
	context.Context
	began    time.Time
	cancel   context.CancelFunc
	checkout driverkit.Checkout
	refusal  error
}

type acquisitionKey struct{}

var alreadyDone = func() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (a *acquisition) Done() <-chan struct{} {
	if a.refusal != nil {
		return alreadyDone
	}
	return a.Context.Done()
}

func (a *acquisition) Err() error {
	if a.refusal != nil {
		return a.refusal
	}
	return a.Context.Err()
}

func (a *acquisition) Value(key any) any {
	if key == (acquisitionKey{}) {
		return a
	}
	return a.Context.Value(key)
}

func (t *tracer) TraceAcquireStart(ctx context.Context, pool *pgxpool.Pool, data pgxpool.TraceAcquireStartData) context.Context {
	a := &acquisition{Context: t.Tracer.TraceAcquireStart(ctx, pool, data), began: time.Now()}
	if guard := t.guard.Load(); guard != nil {
		a.checkout, a.refusal = driverkit.Admit(a.Context, guard)
		a.Context, a.cancel = guard.Bound(a.Context)
	}
	return a
}

func (t *tracer) TraceAcquireEnd(ctx context.Context, pool *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	a, _ := ctx.Value(acquisitionKey{}).(*acquisition) // The pool hands back what TraceAcquireStart has returned.
	if a.cancel != nil {
		defer a.cancel()
	}
	t.Tracer.TraceAcquireEnd(a.Context, pool, data)
	switch calls := t.calls.Load(); {
	case calls == nil, a.refusal != nil:
	case data.Err != nil && a.checkout.Running():
		a.checkout.Failed(ctx, a.began, calls.Timeout(), t.pool.describe(data.Err))
		a.checkout.End()
	case data.Err != nil:
		calls.Record(ctx, a.began, t.pool.describe(data.Err))
	case a.checkout.Running():
		state := stateOf(data.Conn)
		state.mu.Lock()
		state.checkout = a.checkout
		state.mu.Unlock()
		t.follow(data.Conn, state)
	}
}

// follow ends the checkout of a connection that is hijacked, and so never released, when it closes.
func (t *tracer) follow(conn *pgx.Conn, state *connState) {
	if state.followed {
		return
	}
	state.followed = true
	gone := conn.PgConn().CleanupDone()
	go func() {
		select {
		case <-gone:
		case <-t.closed.Done():
			state.endCheckout()
			return
		}
		// The statement that broke the connection has yet to report, unless it was hijacked.
		time.AfterFunc(farewell, state.endCheckout)
	}()
}

func (t *tracer) TraceRelease(pool *pgxpool.Pool, data pgxpool.TraceReleaseData) {
	t.Tracer.TraceRelease(pool, data)
	if t.guard.Load() == nil {
		return
	}
	state := stateOf(data.Conn)
	if data.Conn.IsClosed() { // pgx does not trace a ping, or a call on the PgConn.
		state.mu.Lock()
		state.checkout.Lost(errLost)
		state.mu.Unlock()
	}
	state.endCheckout()
}
