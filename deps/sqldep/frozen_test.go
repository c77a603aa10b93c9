package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// freezable is a server that never answers what reaches it while it is frozen.
type freezable struct {
	echo
	frozen atomic.Bool
}

func (f *freezable) Ping(ctx context.Context) error {
	if f.frozen.Load() {
		<-ctx.Done()
	}
	select {
	case <-time.After(time.Millisecond):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (f *freezable) Connect(ctx context.Context) (driver.Conn, error) {
	if err := f.Ping(ctx); err != nil {
		return nil, err
	}
	return &freezableConn{freezable: f}, nil
}

type freezableConn struct {
	*freezable
	broken bool
}

func (c *freezableConn) IsValid() bool { return !c.broken }

func (c *freezableConn) Ping(ctx context.Context) error {
	err := c.freezable.Ping(ctx)
	c.broken = err != nil
	return err
}

func TestACrowdedPoolFailsFastOnASilentServerAndRecovers(t *testing.T) {
	for _, c := range []struct {
		limit, callers int
		refusesAfter   time.Duration
	}{
		{1, 3, 13 * time.Second}, // Too few calls fail to open the circuit, so the checks must.
		{2, 3, 13 * time.Second},
		{6, 8, 5 * time.Second},
	} {
		t.Run(fmt.Sprint(c.callers, " callers on ", c.limit), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var db *sql.DB
				server := new(freezable)
				defer fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
					deps.Critical("db", time.Second, Connector(server), deps.Guarded()), fx.Populate(&db)).RequireStart().RequireStop()
				db.SetMaxOpenConns(c.limit)

				var answered, refused, waited atomic.Int32
				var callers sync.WaitGroup
				defer callers.Wait()
				running, stop := context.WithCancel(t.Context())
				defer stop()
				for range c.callers {
					callers.Go(func() {
						for ; running.Err() == nil; time.Sleep(200 * time.Millisecond) {
							ctx, cancel := context.WithTimeout(running, time.Second)
							switch err := db.PingContext(ctx); {
							case err == nil:
								answered.Add(1)
							case errors.Is(err, deps.ErrUnavailable):
								refused.Add(1)
							default:
								waited.Add(1)
							}
							cancel()
						}
					})
				}
				watchAfter := func(settle time.Duration) {
					time.Sleep(settle)
					answered.Store(0)
					refused.Store(0)
					waited.Store(0)
					time.Sleep(5 * time.Second)
				}

				time.Sleep(500 * time.Millisecond)
				server.frozen.Store(true)
				const trials = 6 // That is about one a second.
				if watchAfter(c.refusesAfter); refused.Load() == 0 || waited.Load() > trials {
					t.Errorf("in the outage, %d calls were refused and %d waited", refused.Load(), waited.Load())
				}
				server.frozen.Store(false)
				if watchAfter(5 * time.Second); answered.Load() == 0 || refused.Load()+waited.Load() > 0 {
					t.Errorf("after it, %d calls were answered, %d were refused and %d waited", answered.Load(), refused.Load(), waited.Load())
				}
			})
		})
	}
}
