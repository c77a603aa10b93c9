package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

// To replace a pool's connections, they get a lifetime of retiredAfter for retiringFor.
// database/sql has no other way to reach those that are never idle.
const (
	retiredAfter = time.Second
	retiringFor  = 10 * time.Second
)

// pool is the driver's state for one *sql.DB.
type pool struct {
	target
	db        *sql.DB
	connector *connector // It is nil if the pool was built elsewhere.
	checker   *poolcheck.Checker
	role      driverkit.Role
	calls     atomic.Pointer[watch.Calls]
	silent    atomic.Bool // It is set if the last check got no answer in time.

	mu            sync.Mutex
	retiringSince time.Time // It is zero unless the connections are being replaced.
	usualLifetime time.Duration
}

func newPool(db *sql.DB, c *connector) *pool {
	p := &pool{db: db, connector: c}
	checked := poolcheck.Pool{
		Stats: p.stats, Borrow: p.borrow, Sweep: p.sweep, Retire: p.retire, Refused: isReply,
		LimitSetting: "SetMaxOpenConns", Release: "end every Rows, Tx and Conn",
	}
	if c != nil {
		p.target, checked.Dial = c.target, p.dial
		checked.MayBePooler = p.dialect != unknownDialect // Another driver may connect only at its first query.
	} else {
		p.dialect = dialectOf("", db.Driver(), "")
	}
	checked.Describe = p.describe
	p.checker = poolcheck.New(checked)
	return p
}

func (p *pool) watch(calls *watch.Calls) {
	p.calls.Store(calls)
	p.checker.OnReconnect(calls.CheckSoon)
	calls.ExplainHandleErrors(p.refusal)
	if p.dialect == pqDialect {
		calls.IgnoresContext() // On a half-open connection, lib/pq goes on reading.
	}
}

func (p *pool) check(ctx context.Context) error {
	// A pool looks whether it is closed before it looks at the context.
	ended, end := context.WithCancel(ctx)
	end()
	if _, err := p.db.Conn(ended); !errors.Is(err, ended.Err()) {
		return p.describe(err)
	}
	p.endRetiring()
	err := p.checker.Check(ctx)
	p.silent.Store(driverkit.IsTimeout(err) && !watch.IsWarning(err))
	return err
}

func (p *pool) stats() poolcheck.Stats {
	s := p.db.Stats()
	idleTime, known := setting(p.db, "maxIdleTime")
	stats := poolcheck.Stats{
		Max: s.MaxOpenConnections, Idle: s.Idle, InUse: s.InUse, ExpiresIdle: idleTime > 0 || !known,
		Uses: s.WaitCount + s.MaxIdleClosed, Waits: s.WaitCount, WaitTime: s.WaitDuration,
	}
	connecting := queuedDials(p.db)
	if c := p.connector; c != nil {
		connecting += int(c.dialling.Load())
		stats.Uses += c.dials.Load()
	}
	stats.Connecting = min(connecting, s.InUse)
	stats.InUse -= stats.Connecting
	return stats
}

// queuedDials returns how many dials a pool has yet to begin for calls that wait. It counts them
// as connections in use, and for good if it is closed meanwhile.
func queuedDials(db *sql.DB) int {
	if queue := reflect.ValueOf(db).Elem().FieldByName("openerCh"); queue.Kind() == reflect.Chan {
		return queue.Len()
	}
	return 0
}

func (p *pool) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if lifetime, known := setting(p.db, "maxLifetime"); known && p.retiringSince.IsZero() && (lifetime == 0 || lifetime > retiredAfter) {
		p.retiringSince, p.usualLifetime = time.Now(), lifetime
		p.db.SetConnMaxLifetime(retiredAfter)
	}
}

func (p *pool) endRetiring() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retiringSince.IsZero() || time.Since(p.retiringSince) < retiringFor {
		return
	}
	p.retiringSince = time.Time{}
	if lifetime, _ := setting(p.db, "maxLifetime"); lifetime == retiredAfter { // Otherwise the service has set another.
		p.db.SetConnMaxLifetime(p.usualLifetime)
	}
}

// setting reads one of a pool's durations, for which database/sql has only setters. A test holds
// the names of the fields to each release of Go.
func setting(db *sql.DB, field string) (_ time.Duration, known bool) {
	fields := reflect.ValueOf(db).Elem()
	lock, value := fields.FieldByName("mu"), fields.FieldByName(field)
	if !lock.IsValid() || lock.Type() != reflect.TypeFor[sync.Mutex]() || !value.IsValid() || value.Type() != reflect.TypeFor[time.Duration]() {
		return 0, false
	}
	mu := (*sync.Mutex)(lock.Addr().UnsafePointer())
	mu.Lock()
	defer mu.Unlock()
	return time.Duration(value.Int()), true
}

// close waits for the connections in use, which DB.Close leaves open.
func (p *pool) close(ctx context.Context) error {
	ctx, cancel := driverkit.Share(ctx, 3.0/4)
	defer cancel()
	err := bounded.Call(ctx, 0, func(context.Context) error {
		p.checker.Close()
		return p.db.Close()
	}, nil)
	if n := driverkit.AwaitUnused(ctx, func() int { return p.stats().InUse }); n > 0 {
		err = fmt.Errorf("closed with %d of its connections still in use: end every query, Rows, Tx and Conn before the stop", n)
	} else if _, broken := errs.As[*net.OpError](err); broken || errors.Is(err, driver.ErrBadConn) {
		return nil // An idle connection that was already dead is no loss.
	}
	return diagnose.Name(p.name(), err, p.secrets...)
}
