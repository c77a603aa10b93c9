//go:build linux && long

package fleet_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

type scenario struct {
	name, title, note string
	lanes             func(form) []lane
	maxInFlight       int
	noRetries         bool
	// play brings the fault and its end. What it returns is called once the load has ended.
	play func(*fleet) (judge func() []finding)
}

// A finding is a row of the table, and what each wiring must show in it.
type finding struct {
	name, value string
	want        map[wiring]bool
}

// contrast is a finding in which readyfx must do well, and the usual wiring must show the outage.
func contrast(name, value string, well bool) finding {
	return finding{name, value, map[wiring]bool{readyfx: well, usual: !well}}
}

// promise is a finding that binds readyfx alone.
func promise(name, value string, well bool) finding {
	return finding{name, value, map[wiring]bool{readyfx: well}}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

func steady(more ...lane) func(form) []lane {
	return func(form) []lane { return append([]lane{{catalog, 8, 50}, {orders, 16, 50}}, more...) }
}

// maxInFlight is the tuned wiring's limit. readyfx has none, and sheds at the database.
const maxInFlight = 6

var scenarios = []scenario{
	{
		name: "broker", title: "The broker goes silent during a rolling restart", note: "No request needs the broker.",
		lanes: steady(), play: silentBroker,
	},
	{
		name: "database", title: "The database is away", note: "Half of the requests need it.",
		lanes: steady(), play: databaseAway,
	},
	{
		name: "flags", title: "The flag service is down during a rolling restart", note: "A request on the legacy path counts as failed.",
		lanes: steady(lane{checkout, 8, 50}), play: flagServiceDown,
	},
	{
		name: "deploy", title: "A rolling deploy, with retries off", note: "Keep-alive load, a third of it POSTs.",
		lanes: deployLanes, noRetries: true, play: rollingDeploy,
	},
	{
		name: "overload", title: "The database gets six times what it can serve", note: "readyfx sheds the excess; the usual wiring queues it.",
		lanes: overloadLanes, maxInFlight: maxInFlight, play: overload,
	},
	{
		name: "deadlock", title: "One replica's worker deadlocks", note: "A third of the requests need a worker.",
		lanes: steady(lane{jobs, 24, 50}), play: deadlock,
	},
}

func silentBroker(f *fleet) func() []finding {
	f.beginFault("announced", f.broker.Freeze)
	replaced := f.roll(rollout{mayStall: true})
	f.outlastLiveness()
	f.endFault(f.broker.Restore)
	f.awaitWord("announced")
	return func() []finding {
		fewest, requests, restarts := f.ledger.fewestServing(), f.ledger.tally(), f.supervision().Restarts
		return []finding{
			contrast("Fewest replicas serving", report.Count(fewest), fewest == replicas),
			contrast("Failed requests", requests.String(), requests.failed == 0),
			contrast("Replicas replaced", report.Count(replaced), replaced == replicas),
			contrast("Restarts by the supervisor", report.Count(restarts), restarts == 0),
		}
	}
}

func databaseAway(f *fleet) func() []finding {
	f.beginFault("announced", f.db.Stop)
	f.outlastLiveness()
	f.endFault(f.db.Start)
	recovery := f.awaitWord("announced")
	return func() []finding {
		restarts, without, with := f.supervision().Restarts, f.ledger.tally(catalog), f.ledger.tally(orders)
		peak := f.db.peakConnections(f.faultBegan)
		return []finding{
			contrast("Restarts by the supervisor", report.Count(restarts), restarts == 0),
			contrast("Failed requests that need no database", without.String(), without.failed == 0),
			{"Failed requests that need it", with.String(), map[wiring]bool{readyfx: with.failed > 0, usual: with.failed > 0}},
			promise("From its return until all twelve store orders", seconds(recovery), recovery <= 10*time.Second),
			promise("Most new connections in one second", report.Count(peak), peak > 0),
		}
	}
}

func flagServiceDown(f *fleet) func() []finding {
	f.beginFault("current", f.flagService.stop)
	replaced := f.roll(rollout{})
	if f.wiring == readyfx {
		f.awaitWord("current") // from replicas that have never reached the flag service
	}
	f.endFault(f.flagService.start)
	f.awaitWord("current")
	return func() []finding {
		checkouts, all := f.ledger.tally(checkout), f.ledger.tally()
		legacy := tally{sent: checkouts.sent, failed: checkouts.failures[legacyPath]}
		others := tally{sent: all.sent, failed: all.failed - legacy.failed}
		return []finding{
			contrast("On the legacy path", legacy.String(), legacy.failed == 0),
			promise("Other failed requests", others.String(), others.failed == 0),
			{name: "Replicas replaced", value: report.Count(replaced)},
		}
	}
}

func deployLanes(f form) []lane {
	return []lane{{catalog, 32, f.deployRate * 2 / 3}, {orders, 16, f.deployRate / 3}}
}

func rollingDeploy(f *fleet) func() []finding {
	f.beginFault("announced", func() {})
	replaced := f.roll(rollout{requestsPerStep: f.deployRequests/replicas + 1})
	f.faultEnded = time.Now()
	f.awaitWord("announced")
	return func() []finding {
		all, posts := f.ledger.tally(), f.ledger.tally(orders)
		if all.sent < f.deployRequests || posts.sent == 0 {
			f.t.Errorf("the deploy met %d requests, %d of them POSTs: want %d", all.sent, posts.sent, f.deployRequests)
		}
		unmatched := f.db.orders() - (posts.sent - posts.failed)
		return []finding{
			contrast("Lost requests", all.String(), all.failed == 0),
			contrast("Lost POSTs among them", posts.String(), posts.failed == 0),
			promise("Rows stored, less POSTs acknowledged", report.Count(unmatched), unmatched == 0),
			{name: "Replicas replaced", value: report.Count(replaced)},
		}
	}
}

// overloadLanes has too few clients to fill a replica before the overload.
func overloadLanes(form) []lane { return []lane{{catalog, 3, 25}, {orders, 3, 25}} }

func overload(f *fleet) func() []finding {
	// A report takes a second, so each client would always have one running.
	const clients = 24 * replicas
	ctx, cancel := context.WithCancel(f.t.Context())
	var surge sync.WaitGroup
	endSurge := func() { cancel(); surge.Wait() }
	defer endSurge()
	f.beginFault("announced", func() {
		for range clients {
			surge.Go(func() { lane{reports, clients, clients}.drive(ctx, f.balancer.Addr, f.ledger.record) })
		}
	})
	f.outlastLiveness()
	f.endFault(cancel)
	endSurge()
	f.awaitWord("announced")
	return func() []finding {
		seen, fewest, slow := f.supervision(), f.ledger.fewestServing(), f.ledger.tally(reports)
		probes, without := tally{sent: seen.Probes, failed: seen.FailedProbes}, f.ledger.tally(catalog)
		refused := slow.failures["503 Service Unavailable"]
		return []finding{
			contrast("Failed probes", probes.String(), probes.failed == 0),
			promise("Slowest probe", fmt.Sprint(report.Count(int(seen.SlowestProbe.Milliseconds())), " ms"), seen.SlowestProbe < f.rules.Liveness.Timeout),
			contrast("Fewest replicas serving", report.Count(fewest), fewest == replicas),
			promise("Restarts by the supervisor", report.Count(seen.Restarts), seen.Restarts == 0),
			promise("Slow requests served", report.Count(slow.sent-slow.failed), slow.sent > slow.failed),
			promise("Slow requests refused with 503", report.Count(refused), refused > 0),
			{name: "Slow requests that failed otherwise", value: report.Count(slow.failed - refused)},
			{name: "Longest wait of a slow request", value: seconds(f.ledger.longestWait(reports))},
			promise("Failed requests that need no database", without.String(), 100*without.failed < without.sent),
			{name: "Failed orders, which need it", value: f.ledger.tally(orders).String()},
		}
	}
}

func deadlock(f *fleet) func() []finding {
	victim := f.current[replicas/2]
	f.beginFault("taken", func() {
		client := keepAlive{addr: victim.addr}
		defer client.hangUp()
		if got := client.ask(jobs, "nested"); got.failure != "" {
			f.t.Fatalf("the job that deadlocks the worker got %s", got.failure)
		}
	})
	f.await("a job times out", func() bool { return f.ledger.tally(jobs).failed > 0 })
	stuck := time.Now()
	f.outlastLiveness()
	recovery := "never"
	if f.restarts(victim) > 0 {
		f.await("the replica takes jobs again", func() bool { return f.ledger.heard(victim.addr, "taken", stuck) })
		recovery = seconds(time.Since(f.faultBegan))
	}
	f.endFault(func() {})
	return func() []finding {
		own, lost, others := f.restarts(victim), f.ledger.tally(jobs), f.ledger.tally(catalog, orders)
		neighbours := f.supervision().Restarts - own
		return []finding{
			contrast("Until it takes jobs again", recovery, recovery != "never"),
			contrast("Restarts of that replica", report.Count(own), own == 1),
			promise("Restarts of the others", report.Count(neighbours), neighbours == 0),
			{name: "Failed jobs", value: lost.String()},
			promise("Other failed requests", others.String(), others.failed == 0),
		}
	}
}
