package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/sony/gobreaker/v2"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/pgxdep"
	"github.com/readyfx/readyfx/deps/sqldep"
)

// A query makes one call to PostgreSQL, within callTimeout.
type query func(context.Context) error

var sleepStatement = fmt.Sprintf("SELECT pg_sleep(%v)", queryTakes.Seconds())

// tunedLimit keeps half a second of work waiting, which suits either kind of caller.
const tunedLimit = int(capacity / 2)

var errOverLimit = errors.New("too many calls")

// These index contenders.
const (
	onPgx = iota
	onSQL
	plainPool
	withGobreaker
	tunedCap
	withFailsafe
)

// contenders are the ways of calling an overloaded pool. All but the cap are at their defaults.
var contenders = []struct {
	name string
	open func(l *lab, url string) query
}{
	onPgx: {"readyfx on pgx", func(l *lab, url string) query {
		return throughHandle(l, pgxdep.Driver(url, sizePool), sleepOn)
	}},
	onSQL: {"readyfx on database/sql", func(l *lab, url string) query {
		size := func(db *sql.DB) { db.SetMaxOpenConns(poolSize); db.SetMaxIdleConns(poolSize) }
		return throughHandle(l, sqldep.Driver("pgx", url, size), func(ctx context.Context, db *sql.DB) error {
			_, err := db.ExecContext(ctx, sleepStatement)
			return err
		})
	}},
	plainPool: {"plain", openPool},
	withGobreaker: {"gobreaker", func(l *lab, url string) query {
		next, circuit := openPool(l, url), gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{})
		return func(ctx context.Context) error {
			_, err := circuit.Execute(func() (struct{}, error) { return struct{}{}, next(ctx) })
			return err
		}
	}},
	tunedCap: {"cap", func(l *lab, url string) query {
		next, running := openPool(l, url), make(chan struct{}, tunedLimit)
		return func(ctx context.Context) error {
			select {
			case running <- struct{}{}:
				defer func() { <-running }()
				return next(ctx)
			default:
				return errOverLimit
			}
		}
	}},
	withFailsafe: {"failsafe-go", func(l *lab, url string) query {
		next, executor := openPool(l, url), failsafe.With(adaptivelimiter.NewWithDefaults[struct{}]())
		return func(ctx context.Context) error {
			return executor.WithContext(ctx).Run(func() error { return next(ctx) })
		}
	}},
}

func sizePool(config *pgxpool.Config) { config.MaxConns = poolSize }

func sleepOn(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, sleepStatement)
	return err
}

func openPool(l *lab, url string) query {
	config, err := pgxpool.ParseConfig(url)
	must(err)
	sizePool(config)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	must(err)
	l.cleanup(pool.Close)
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return sleepOn(ctx, pool)
	}
}

func throughHandle[T any](l *lab, driver deps.Driver[T], call func(context.Context, T) error) query {
	var h *deps.Handle[T]
	l.serve(deps.Optional("db", driver), fx.Populate(&h))
	await("PostgreSQL to be up", func() bool { return h.Status().State == deps.Up })
	return func(ctx context.Context) error { return h.Do(ctx, call) }
}
