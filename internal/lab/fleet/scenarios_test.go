//go:build linux && long

package fleet_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/readyfx/readyfx/internal/lab/fleet/load"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type scenario struct {
	lanes     []load.Lane
	noRetries bool // HAProxy sends no refused request to another replica.
	play      func(*fleet)
}

func steady(more ...load.Lane) []load.Lane {
	return append(more, load.Lane{Route: load.Catalog, Clients: 2, PerSecond: 25}, load.Lane{Route: load.Orders, Clients: 3, PerSecond: 25})
}

func TestReplays(t *testing.T) {
	servers.Program(t, "haproxy", "haproxy", "/usr/sbin")
	servers.Program(t, "initdb", "postgresql", "/usr/lib/postgresql/*/bin")
	program := servers.Build(t, "replica")
	for name, s := range map[string]scenario{
		"broker":   {play: silentBroker, lanes: steady()},
		"database": {play: databaseAway, lanes: steady()},
		"flags":    {play: flagServiceDown, lanes: steady(load.Lane{Route: load.Checkout, Clients: 4, PerSecond: 25})},
		"deploy":   {play: rollingDeploy, lanes: steady(load.Lane{Route: load.Orders, Clients: 16, PerSecond: 200}), noRetries: true},
		"overload": {play: overload, lanes: steady()},
		"deadlock": {play: deadlock, lanes: steady(load.Lane{Route: load.Jobs, Clients: 12, PerSecond: 25})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var running sync.WaitGroup
			for _, wiring := range []string{"readyfx", "usual"} {
				running.Go(func() { t.Run(wiring, func(t *testing.T) { s.play(startFleet(t, program, wiring, s)) }) })
			}
			running.Wait()
		})
	}
}

// promise fails the test unless readyfx does well.
func (f *fleet) promise(well bool, format string, args ...any) {
	f.t.Helper()
	if !well && f.wiring == "readyfx" {
		f.t.Errorf(format, args...)
	}
}

// contrast is a promise that the usual wiring must break, which shows that the fault was felt.
func (f *fleet) contrast(well bool, format string, args ...any) {
	f.t.Helper()
	f.promise(well, format, args...)
	if well && f.wiring == "usual" {
		f.t.Errorf("the control did not show the outage: "+format, args...)
	}
}

func silentBroker(f *fleet) {
	f.broker.Freeze()
	replaced := f.roll(true)
	f.outlastLiveness()
	f.broker.Restore()
	f.awaitWord("announced")

	failures := f.load.Stop().Failures()
	restarts, _ := f.supervision()
	f.contrast(f.fewestServing == replicas, "at worst %d replicas served", f.fewestServing)
	f.contrast(len(failures) == 0, "failed requests: %v", failures)
	f.contrast(replaced == replicas, "%d replicas were replaced", replaced)
	f.contrast(restarts == 0, "%d restarts", restarts)
}

func databaseAway(f *fleet) {
	f.db.Stop()
	f.outlastLiveness()
	f.db.Start()
	back := time.Now()
	f.awaitWord("announced")
	recovery := time.Since(back)

	log := f.load.Stop()
	restarts, _ := f.supervision()
	f.contrast(restarts == 0, "%d restarts", restarts)
	f.contrast(len(log.To(load.Catalog).Failed()) == 0, "failed requests that need no database: %v", log.To(load.Catalog).Failures())
	f.promise(len(log.To(load.Orders).Failed()) > 0, "no order failed without the database")
	f.promise(recovery <= 10*time.Second, "every replica stored orders %v after the database's return", recovery)
}

func flagServiceDown(f *fleet) {
	f.awaitWord("current")
	f.flags.Stop()
	f.roll(false)
	if f.wiring == "readyfx" {
		f.awaitWord("current") // These replicas have never reached the flag service.
	}
	must(f.t, f.flags.Start())
	f.awaitWord("current")

	failures := f.load.Stop().Failures()
	f.contrast(failures[load.LegacyPath] == 0, "%d requests took the legacy path", failures[load.LegacyPath])
	f.promise(len(failures) == 0, "failed requests: %v", failures)
}

func rollingDeploy(f *fleet) {
	f.roll(false)
	f.awaitWord("announced")

	log := f.load.Stop()
	posts := log.To(load.Orders)
	var rows int
	f.onDatabase(func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "select count(*) from orders").Scan(&rows)
	})
	f.contrast(len(log.Failed()) == 0, "lost requests: %v", log.Failures())
	f.promise(rows == len(posts), "%d rows for %d POSTs", rows, len(posts))
}

// overload asks for six times the queries that the pools can run.
func overload(f *fleet) {
	const clients = 24 * replicas
	surge := load.Start(f.t.Context(), f.balancer.Addr, load.Lane{Route: load.Reports, Clients: clients, PerSecond: clients})
	defer surge.Stop()
	f.outlastLiveness()
	slow := surge.Stop()
	f.awaitWord("announced")

	cheap := f.load.Stop().To(load.Catalog)
	_, failedProbes := f.supervision()
	f.contrast(failedProbes == 0, "%d probes failed", failedProbes)
	f.contrast(f.fewestServing == replicas, "at worst %d replicas served", f.fewestServing)
	f.promise(len(slow.Saying("report")) > 0 && len(slow.FailedWith(load.Refused)) > 0, "of %d slow requests, these failed: %v", len(slow), slow.Failures())
	f.promise(100*len(cheap.Failed()) < len(cheap), "of %d requests that need no database, these failed: %v", len(cheap), cheap.Failures())
}

func deadlock(f *fleet) {
	victim := f.current[0]
	if got := load.Ask(victim.addr, load.Jobs, "nested"); got.Failure != "" {
		f.t.Fatalf("the job that deadlocks the worker got %s", got.Failure)
	}
	f.await("a job times out", func() bool { return len(f.load.Log().To(load.Jobs).Failed()) > 0 })
	f.outlastLiveness()
	if f.wiring == "readyfx" {
		f.awaitWord("taken")
	}

	others := f.load.Stop().To(load.Catalog, load.Orders).Failures()
	restarts, _ := f.supervision()
	own := victim.restarts.Load()
	f.contrast(own == 1, "the deadlocked replica restarted %d times", own)
	f.promise(restarts == own, "the others restarted %d times", restarts-own)
	f.promise(len(others) == 0, "other failed requests: %v", others)
}
