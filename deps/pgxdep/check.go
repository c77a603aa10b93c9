package pgxdep

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/internal/errs"
)

// checkConn is a connection that a check holds.
type checkConn struct {
	*pool
	conn     *pgx.Conn
	borrowed *pgxpool.Conn // It is nil in the check's own.
	failed   bool
}

func (p *pool) borrow(ctx context.Context) (poolcheck.Conn, error) {
	conn, err := p.client.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &checkConn{pool: p, conn: conn.Conn(), borrowed: conn}, nil
}

// dial logs in as the pool would.
func (p *pool) dial(ctx context.Context) (poolcheck.Conn, error) {
	began, config := time.Now(), p.config.ConnConfig.Copy()
	if p.config.BeforeConnect != nil { // It may fetch the password.
		if err := p.config.BeforeConnect(ctx, config); err != nil {
			return nil, err
		}
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if isWrongRole(err) {
		return nil, deps.Unfit(err)
	} else if err != nil {
		return nil, err
	}
	if p.tracer != nil {
		p.tracer.dials.endOvertaken(began)
	}
	if p.config.AfterConnect != nil {
		if err := p.config.AfterConnect(ctx, conn); err != nil {
			hangUp(conn)
			return nil, err
		}
	}
	return &checkConn{pool: p, conn: conn}, nil
}

// Ask repeats ValidateConnect, which pgx runs only once, because a server's role can change.
func (c *checkConn) Ask(ctx context.Context) error {
	results, err := c.conn.PgConn().Exec(ctx, "SHOW transaction_read_only").ReadAll()
	if isReply(err) && benign(err) { // Some servers only speak PostgreSQL's protocol.
		results, err = nil, nil
	}
	if validate := c.config.ConnConfig.ValidateConnect; validate != nil && err == nil {
		err = validate(ctx, c.conn.PgConn())
	}
	_, secondBest := errs.As[*pgconn.NotPreferredError](err)
	switch {
	case isWrongRole(err):
		c.client.Reset() // The connections in use are closed as they come back.
		return deps.Unfit(err)
	case err != nil && !secondBest:
		c.failed = true
		return err
	case c.config.ConnConfig.ValidateConnect != nil: // It has said which roles will do.
		return nil
	case len(results) == 0 || len(results[0].Rows) == 0 || len(results[0].Rows[0]) == 0:
		return nil
	}
	return c.role.Answer(string(results[0].Rows[0][0]) == "on")
}

func (c *checkConn) Close() {
	if c.borrowed != nil && !c.failed {
		c.borrowed.Release()
		return
	}
	if c.borrowed != nil {
		c.borrowed.Hijack() // Release would keep its place in the pool until pgx gave up on it.
	}
	if c.config.BeforeClose != nil {
		c.config.BeforeClose(c.conn)
	}
	hangUp(c.conn)
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	conn.Close(ctx)
	cut(conn.PgConn())
}

func (p *pool) sweep(ctx context.Context) {
	var asking sync.WaitGroup
	for _, idle := range p.client.AcquireAllIdle(ctx) {
		asking.Go(func() {
			conn := &checkConn{pool: p, conn: idle.Conn(), borrowed: idle}
			defer conn.Close()
			_ = conn.Ask(ctx) // Close discards one that has failed.
		})
	}
	asking.Wait()
}
