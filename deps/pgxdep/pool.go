package pgxdep

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/internal/watch"
)

// pool is the driver's state for one *pgxpool.Pool.
type pool struct {
	client *pgxpool.Pool
	// config is the user's, without the driver's hooks. Checks log in by it.
	config  *pgxpool.Config
	name    string
	checker *poolcheck.Checker
	role    driverkit.Role
	// These are nil if the pool was built elsewhere.
	tracer  *tracer
	tracker *tracker
}

// newPool takes a nil client for a pool that the driver is about to build.
func newPool(config *pgxpool.Config, client *pgxpool.Pool) *pool {
	p := &pool{client: client, config: config, name: "postgres at " + strings.Join(addresses(config.ConnConfig), ", ")}
	p.checker = poolcheck.New(poolcheck.Pool{
		Stats: p.stats, Borrow: p.borrow, Dial: p.dial, Sweep: p.sweep, Retire: func() { p.client.Reset() },
		DialsUnseen: client != nil, MayBePooler: true, Refused: isReply, Describe: p.describe,
		LimitSetting: "pool_max_conns", Release: "close every Rows, end every Tx and release every Conn",
	})
	return p
}

func (p *pool) check(ctx context.Context) error {
	if isClosed(p.client) {
		return p.describe(errors.New("the pool has been closed: close it only at the stop"))
	}
	return p.checker.Check(ctx)
}

// isClosed reads a channel that never changes once the pool is built. The only other way to tell is
// Acquire, which would make an open pool log in. A test holds the field's name to pgx's releases.
func isClosed(client *pgxpool.Pool) bool {
	field := reflect.ValueOf(client).Elem().FieldByName("closeChan")
	if !field.IsValid() || field.Type() != reflect.TypeFor[chan struct{}]() {
		return false
	}
	select {
	case <-*(*chan struct{})(field.Addr().UnsafePointer()):
		return true
	default:
		return false
	}
}

func (p *pool) stats() poolcheck.Stats {
	s := p.client.Stat()
	return poolcheck.Stats{
		Max: int(s.MaxConns()), Idle: int(s.IdleConns()), InUse: int(s.AcquiredConns()), Connecting: int(s.ConstructingConns()),
		ExpiresIdle: s.TotalConns() > p.config.MinConns, Uses: s.AcquireCount(),
		// pgx counts the wait for a login too, which a larger pool would not shorten.
		Waits: s.EmptyAcquireCount() - s.NewConnsCount(), WaitTime: s.EmptyAcquireWaitTime(), GaveUp: s.CanceledAcquireCount(),
	}
}

func (p *pool) close(ctx context.Context) error {
	p.checker.Close()
	if p.tracker == nil {
		p.client.Close()
		return nil
	}
	defer p.tracer.close()
	return diagnose.Name(p.name, p.tracker.close(ctx, p.client))
}

// pools holds one driver's state for each of its pools.
type pools struct {
	driverkit.Clients[*pgxpool.Pool, pool]
}

func (all *pools) open(config *pgxpool.Config) (_ *pgxpool.Pool, err error) {
	p := newPool(config.Copy(), nil)
	p.tracker, p.tracer = track(config), trace(p, config)
	if p.client, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, deps.Misconfigured(fmt.Errorf("postgres: correct the pool's options: %w", err))
	}
	all.Add(p.client, p)
	return p.client, nil
}

// of also takes a pool that was built elsewhere, or that fx.Decorate has put in place of one.
func (all *pools) of(client *pgxpool.Pool) *pool {
	return all.GetOrAdd(client, func() *pool { return newPool(client.Config(), client) })
}

func (all *pools) watching() deps.Driver[*pgxpool.Pool] {
	return deps.Driver[*pgxpool.Pool]{
		Check:  func(ctx context.Context, client *pgxpool.Pool) error { return all.of(client).check(ctx) },
		Benign: benign,
		Watch: func(client *pgxpool.Pool, calls *deps.Calls) bool {
			p := all.of(client)
			if p.tracer == nil {
				p.checker.OnReconnect(calls.CheckSoon)
				(*watch.Calls)(calls).ExplainHandleErrors(p.refusal)
				return false
			}
			p.tracer.calls.Store((*watch.Calls)(calls))
			return true
		},
	}
}
