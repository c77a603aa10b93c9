package pgxdep

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/internal/watch"
)

// tracer reports a pool's calls, and passes each on to the user's tracer.
type tracer struct {
	*multitracer.Tracer
	pool  *pool
	dials dials
	// calls is set once the pool is watched, and guard if it is guarded too.
	calls, guard atomic.Pointer[watch.Calls]
	closed       context.Context
	close        context.CancelFunc
}

func trace(p *pool, config *pgxpool.Config) *tracer {
	t := &tracer{Tracer: multitracer.New(), pool: p}
	if users := config.ConnConfig.Tracer; users != nil {
		t.Tracer = multitracer.New(users)
	}
	t.closed, t.close = context.WithCancel(context.Background())
	config.ConnConfig.Tracer = t
	return t
}

func (t *tracer) TraceConnectStart(ctx context.Context, data pgx.TraceConnectStartData) context.Context {
	t.pool.checker.Yield()
	return t.dials.begin(t.Tracer.TraceConnectStart(ctx, data))
}

func (t *tracer) TraceConnectEnd(ctx context.Context, data pgx.TraceConnectEndData) {
	if data.Err != nil && ctx.Err() == nil {
		t.pool.checker.LoginFailed()
	}
	t.Tracer.TraceConnectEnd(ctx, data)
	t.dials.end(ctx)
}

func (t *tracer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	return t.begin(t.Tracer.TraceQueryStart(ctx, conn, data), conn)
}

func (t *tracer) TraceQueryEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryEndData) {
	t.Tracer.TraceQueryEnd(ctx, conn, data)
	t.end(ctx, conn, data.Err)
}

func (t *tracer) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	return t.begin(t.Tracer.TraceBatchStart(ctx, conn, data), conn)
}

func (t *tracer) TraceBatchEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchEndData) {
	t.Tracer.TraceBatchEnd(ctx, conn, data)
	t.end(ctx, conn, data.Err)
}

// TraceCopyFromStart sets no timeout, since a copy is a stream.
func (t *tracer) TraceCopyFromStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceCopyFromStartData) context.Context {
	stateOf(conn).began = time.Now()
	return t.Tracer.TraceCopyFromStart(ctx, conn, data)
}

func (t *tracer) TraceCopyFromEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceCopyFromEndData) {
	t.Tracer.TraceCopyFromEnd(ctx, conn, data)
	t.end(ctx, conn, data.Err)
}

// begin notes the start of a statement, and returns the context to make it under.
func (t *tracer) begin(ctx context.Context, conn *pgx.Conn) context.Context {
	state := stateOf(conn)
	if conn.PgConn().IsBusy() {
		state.overlapping++ // pgx will refuse it, and the statement that is running must go on.
		return ctx
	}
	state.began, state.overlapping = time.Now(), 0
	ctx, state.cancel = t.guard.Load().Bound(ctx)
	return ctx
}

// end records the result of a statement.
func (t *tracer) end(ctx context.Context, conn *pgx.Conn, err error) {
	state, calls := stateOf(conn), t.calls.Load()
	if state.overlapping > 0 {
		state.overlapping--
		return
	}
	began, cancel := state.began, state.cancel
	if state.began, state.cancel = (time.Time{}), nil; cancel != nil {
		defer cancel()
	}
	if calls == nil || began.IsZero() { // pgx reports the end of a failed batch twice.
		return
	}

	state.mu.Lock()
	defer state.mu.Unlock()
	switch {
	case err == nil:
		state.checkout.Replied()
		calls.Record(ctx, began, nil)
	case !benign(err) || errors.Is(err, context.Canceled):
		if state.checkout.Running() {
			state.checkout.Failed(ctx, began, calls.Timeout(), err)
		} else {
			calls.Record(ctx, began, err)
		}
	case isReply(err):
		state.checkout.Replied()
		calls.Record(ctx, began, t.pool.refusal(err))
	}
}
