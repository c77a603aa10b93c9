package pgxdep

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
)

func check(ctx context.Context, pool *pgxpool.Pool) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	p := probe{pool: pool, config: pool.Config()}
	return describe(p.config, p.reach(ctx))
}

// probe is one check.
type probe struct {
	pool   *pgxpool.Pool
	config *pgxpool.Config
}

// reach pings through the service's pool when that has a connection to spare, which proves the
// service's own path. Otherwise, or if that fails, a separate connection tells a dead server from
// a pool that is busy or stale.
func (p probe) reach(ctx context.Context) error {
	stale := false
	if p.pool.Stat().IdleConns() > 0 {
		if p.pingPool(ctx) == nil {
			return nil
		}
		stale = true
	}
	err := p.pingApart(ctx)
	busy := diagnose.SQLState(err) == diagnose.TooManyConnections
	if err != nil && !busy {
		if isWrongRole(err) {
			p.pool.Reset()
		}
		return err
	}
	if stale {
		p.sweep(ctx)
	}
	if stat := p.pool.Stat(); stat.IdleConns()+stat.AcquiredConns() > 0 {
		return nil
	}
	if busy {
		return err // the service has no connection, and cannot get one
	}
	// An empty pool may be closed, or have an AfterConnect that fails. The server may also still
	// count the separate connection against its limit.
	if err := p.pingPool(ctx); !driverkit.IsTimeout(err) && diagnose.SQLState(err) != diagnose.TooManyConnections {
		return err
	}
	return nil
}

func (p probe) pingPool(ctx context.Context) error {
	ctx, cancel := driverkit.Share(ctx, 1.0/3)
	defer cancel()
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	return p.pingAndRelease(ctx, conn)
}

// sweep pings the idle connections side by side and discards those that fail, each of which would
// have cost the service a call. Connections in use are left alone.
func (p probe) sweep(ctx context.Context) {
	ctx, cancel := driverkit.Share(ctx, 1.0/2)
	defer cancel()
	var pings sync.WaitGroup
	for _, conn := range p.pool.AcquireAllIdle(ctx) {
		pings.Go(func() { _ = p.pingAndRelease(ctx, conn) }) // a failure is the point
	}
	pings.Wait()
}

func (p probe) pingAndRelease(ctx context.Context, conn *pgxpool.Conn) error {
	err := p.ping(ctx, conn.Conn().PgConn())
	if err == nil {
		conn.Release()
		return nil
	}
	if isWrongRole(err) {
		p.pool.Reset() // connections in use are closed as they come back
	}
	// Release would keep a mute connection's place in the pool until pgx gave up on it.
	failed := conn.Hijack()
	go func() { // as in the pool, and like there it ends with pgx's clean-up
		if p.config.BeforeClose != nil {
			p.config.BeforeClose(failed)
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
		defer cancel()
		failed.Close(ctx)
		cut(failed.PgConn())
	}()
	return err
}

// ping repeats ValidateConnect, which pgx runs only once, because a server's role can change.
func (p probe) ping(ctx context.Context, conn *pgconn.PgConn) error {
	err := conn.Ping(ctx)
	if validate := p.config.ConnConfig.ValidateConnect; validate != nil && err == nil {
		err = validate(ctx, conn)
	}
	if _, secondBest := errs.As[*pgconn.NotPreferredError](err); secondBest {
		return nil
	}
	return err
}

func (p probe) pingApart(ctx context.Context) error {
	config := p.config.ConnConfig.Copy()
	if p.config.BeforeConnect != nil { // it may fetch the password
		if err := p.config.BeforeConnect(ctx, config); err != nil {
			return err
		}
	}
	// A silent host must leave time for the next.
	share := driverkit.Remaining(ctx) / time.Duration(len(addresses(config)))
	if config.ConnectTimeout <= 0 || share < config.ConnectTimeout {
		config.ConnectTimeout = share
	}
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return err
	}
	defer cut(conn)
	defer conn.Close(ctx)
	return conn.Ping(ctx) // a pooler may accept a login with no server behind it
}
