package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/load"
	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

type scenario struct {
	name, title string
	note        string // It explains the scenario's chart. Without it there is none.
	lanes       []load.Lane
	broken      string        // It names the server that fails, if one does.
	lasts       time.Duration // The fault lasts at least this long.
	rollout     rollout
	figures     func(outcome) []report.Figure
}

type rollout int

const (
	noRollout    rollout = iota
	begunRollout         // It begins with the fault, and may stall.
	wholeRollout         // The fault lasts until it is over.
)

// outage is twice as long as the manifest's liveness probe waits.
const outage = 2 * time.Minute

// steady has enough clients to keep its rate while their connections time out, as they do at a Service with no endpoint.
var steady = []load.Lane{{Route: load.Catalog, Clients: 100, PerSecond: 50}, {Route: load.Orders, Clients: 100, PerSecond: 50}}

var scenarios = []scenario{
	{
		name: "broker", title: "The broker goes silent during a rollout", note: "No request needs the broker.",
		lanes: steady, broken: "broker", lasts: outage, rollout: begunRollout,
		figures: func(o outcome) []report.Figure {
			return []report.Figure{
				count("Fewest replicas serving", o.fewestServing),
				failed("Failed requests", o.log),
				count("Replicas replaced during the outage", o.replaced),
				count("Container restarts", o.restartsDuring),
			}
		},
	},
	{
		name: "database", title: "The database is away", note: "Half of the requests need it.",
		lanes: steady, broken: "database", lasts: outage,
		figures: func(o outcome) []report.Figure {
			return []report.Figure{
				count("Container restarts", o.restartsDuring),
				failed("Failed requests that need no database", o.log.To(load.Catalog)),
				failed("Failed requests that need it", o.log.To(load.Orders)),
				seconds("From its return to the last failed request", o.recovery()),
			}
		},
	},
	{
		name: "flags", title: "The flag service is down during a rollout", note: "A request on the legacy path counts as failed.",
		lanes: append([]load.Lane{{Route: load.Checkout, Clients: 100, PerSecond: 50}}, steady...), broken: "flags", lasts: outage / 2, rollout: wholeRollout,
		figures: func(o outcome) []report.Figure {
			checkouts := o.log.To(load.Checkout)
			legacy := len(checkouts.FailedWith(load.LegacyPath))
			return []report.Figure{
				share("On the legacy path", legacy, len(checkouts)),
				share("Other failed requests", len(o.log.Failed())-legacy, len(o.log)),
			}
		},
	},
	{
		name: "deploy", title: "A rollout, with no fault", note: "A third of the requests are POSTs.",
		lanes:   []load.Lane{{Route: load.Catalog, Clients: 32, PerSecond: 400}, {Route: load.Orders, Clients: 16, PerSecond: 200}},
		rollout: wholeRollout,
		figures: func(o outcome) []report.Figure {
			posts := o.log.To(load.Orders)
			return []report.Figure{
				failed("Lost requests", o.log),
				failed("Lost POSTs among them", posts),
				count("Rows stored, less POSTs acknowledged", o.rows-(len(posts)-len(posts.Failed()))),
				seconds("From a container's start to Ready", o.timeToReady()),
				{Name: "Revision reported after `set image`", Value: cmp.Or(o.revision, "none")},
			}
		},
	},
	{
		name: "start", title: "A rollout begins while the database is away",
		lanes: steady, broken: "database", lasts: outage / 4, rollout: begunRollout,
		figures: func(o outcome) []report.Figure {
			shown := "no"
			if strings.Contains(o.lastMessage, ":5432") && strings.Contains(o.lastMessage, "connection refused") {
				shown = "yes"
			}
			return []report.Figure{
				count("Fewest replicas serving", o.fewestServing),
				{Name: "`kubectl describe pod` shows why the start failed", Value: shown},
			}
		},
	},
}

func count(name string, n int) report.Figure {
	return report.Figure{Name: name, Value: report.Count(n)}
}

func share(name string, part, whole int) report.Figure {
	return report.Figure{Name: name, Value: report.Count(part) + " of " + report.Count(whole)}
}

func failed(name string, log load.Log) report.Figure { return share(name, len(log.Failed()), len(log)) }

func seconds(name string, d time.Duration) report.Figure {
	return report.Figure{Name: name, Value: fmt.Sprintf("%.1f s", d.Seconds())}
}
