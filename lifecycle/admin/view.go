package admin

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// The page shows this many rows of a list, and folds the rest away.
const (
	openRows    = 12
	openReasons = 5
)

// view is a snapshot arranged for the page: what needs attention comes first.
type view struct {
	status.Snapshot
	Verdict        mark
	Summary        string
	Reasons        folded[string]
	DependencyRows folded[dependencyRow]
	Timeline       timeline
	ChangeRows     folded[changeRow] // The newest comes first.
	PinRows        folded[pinRow]
	HeartbeatRows  folded[heartbeatRow]
}

type dependencyRow struct {
	status.Dependency
	clock
	Mark mark
	// OpenedBy is the error that opened the circuit, while the recent changes still have it.
	OpenedBy string
}

func (d dependencyRow) trouble() string {
	switch {
	case d.Warning != "":
		return fmt.Sprintf("%s (%s): %s: %s", d.Name, d.Class, d.Mark.Word, d.Warning)
	case d.State == "up":
		return fmt.Sprintf("%s (%s): %s, though its checks pass", d.Name, d.Class, d.Mark.Word)
	}
	return fmt.Sprintf("%s (%s): %s for %s", d.Name, d.Class, d.Mark.Word, d.Age(d.Since))
}

type pinRow struct {
	status.Pin
	// FellBack is set if the latest answer was a fallback although a provider is in use.
	FellBack bool
}

type changeRow struct {
	status.Change
	clock
}

type heartbeatRow struct {
	status.Heartbeat
	clock
}

// clock is the time of the snapshot, so that no age depends on the reader's clock.
type clock struct{ now time.Time }

func (c clock) Age(of time.Time) string { return brief(c.now.Sub(of)) }

// folded is a list whose tail is shown on request.
type folded[T any] struct{ Open, More []T }

func fold[T any](rows []T, open int) folded[T] {
	open = min(open, len(rows))
	return folded[T]{rows[:open], rows[open:]}
}

func viewOf(s status.Snapshot) view {
	now := clock{s.Taken}
	v := view{Snapshot: s, Timeline: timelineOf(s)}

	var dependencies []dependencyRow
	var troubles []string
	for _, d := range s.Dependencies {
		dependencies = append(dependencies, dependencyRow{d, now, markOfDependency(d), openedBy(d, s.Changes)})
	}
	slices.SortStableFunc(dependencies, func(a, b dependencyRow) int {
		return cmp.Or(cmp.Compare(a.Mark.Tone, b.Mark.Tone), cmp.Compare(a.Class, b.Class))
	})
	for _, d := range dependencies {
		if d.Mark.Tone <= waiting {
			troubles = append(troubles, d.trouble())
		}
	}
	v.DependencyRows = fold(dependencies, max(openRows, len(troubles)))
	v.Verdict, v.Summary = verdictOf(s, len(troubles))
	reasons := slices.Concat(s.NotLive, s.NotReady)
	if s.Phase == status.Serving {
		reasons = append(reasons, troubles...)
	}
	if s.Flags != nil {
		v.PinRows = fold(pinRowsOf(s), openRows)
		for _, pin := range s.Flags.Pins {
			if pin.Drifts {
				reasons = append(reasons, fmt.Sprintf("flag %s has drifted from its pin", pin.Key))
			}
		}
	}
	v.Reasons = fold(reasons, openReasons)

	var changes []changeRow
	for _, change := range slices.Backward(s.Changes) {
		changes = append(changes, changeRow{change, now})
	}
	v.ChangeRows = fold(changes, openRows)

	var heartbeats []heartbeatRow
	for _, h := range moveToFront(s.Heartbeats, func(h status.Heartbeat) bool { return h.Stalled }) {
		heartbeats = append(heartbeats, heartbeatRow{h, now})
	}
	v.HeartbeatRows = fold(heartbeats, openRows)
	return v
}

func pinRowsOf(s status.Snapshot) []pinRow {
	pinsOnly := slices.ContainsFunc(s.Dependencies, func(d status.Dependency) bool { return d.Name == "flags" && d.State == "off" })
	var rows []pinRow
	for _, pin := range s.Flags.Pins {
		rows = append(rows, pinRow{pin, !pinsOnly && slices.Contains([]string{"last", "pin", "default"}, pin.Source)})
	}
	return moveToFront(rows, func(p pinRow) bool { return p.Drifts || p.FellBack })
}

func openedBy(d status.Dependency, changes []status.Change) string {
	if d.State != "up" || d.Breaker == "closed" {
		return ""
	}
	for _, change := range slices.Backward(changes) {
		if change.Kind == status.OfCircuit && change.Name == d.Name && change.To == "open" {
			return change.Cause
		}
	}
	return ""
}

// moveToFront returns the urgent rows and then the others, each in their old order.
func moveToFront[T any](rows []T, urgent func(T) bool) []T {
	var first, rest []T
	for _, row := range rows {
		if urgent(row) {
			first = append(first, row)
		} else {
			rest = append(rest, row)
		}
	}
	return append(first, rest...)
}

func verdictOf(s status.Snapshot, troubled int) (mark, string) {
	switch {
	case !s.Live:
		return mark{bad, "Stalled"}, "Liveness fails, so the process is due to be restarted."
	case s.Phase == status.Starting:
		return mark{waiting, "Starting"}, "Readiness fails until the start is over."
	case s.Phase == status.Draining:
		return mark{waiting, "Stopping"}, "Readiness fails, so that traffic goes elsewhere."
	case !s.Ready:
		return mark{bad, "Not ready"}, "Readiness fails, so that traffic goes elsewhere."
	case troubled > 0:
		return mark{warn, "Degraded"}, fmt.Sprintf("Still taking traffic, with trouble in %d of %d dependencies.", troubled, len(s.Dependencies))
	}
	return mark{good, "Healthy"}, "Taking traffic, and every dependency in use is up, with no warning."
}

// Uptime is empty before the start.
func (v view) Uptime() string {
	if v.Started.IsZero() {
		return ""
	}
	return brief(v.Taken.Sub(v.Started))
}
