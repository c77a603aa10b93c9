package admin

import (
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
	clock
	banner
	DependencyRows folded[dependencyRow]
	Timeline       timeline
	ChangeRows     folded[changeRow]
	FlagRows       folded[flagRow]
	HeartbeatRows  folded[heartbeatRow]
}

type heartbeatRow struct {
	status.Heartbeat
	clock
}

func viewOf(s status.Snapshot) view {
	now, dependencies, flags, history := clock{s.Taken}, dependencyRowsOf(s), flagRowsOf(s), historyOf(s)
	troubled := 0
	for troubled < len(dependencies) && dependencies[troubled].troubled() {
		troubled++
	}
	var heartbeats []heartbeatRow
	for _, h := range moveToFront(s.Heartbeats, func(h status.Heartbeat) bool { return h.Stalled }) {
		heartbeats = append(heartbeats, heartbeatRow{h, now})
	}
	return view{
		Snapshot: s, clock: now, banner: bannerOf(s, dependencies, flags, history), Timeline: timelineOf(s),
		DependencyRows: fold(dependencies, max(openRows, troubled)),
		ChangeRows:     fold(history, openRows),
		FlagRows:       fold(flags, openRows),
		HeartbeatRows:  fold(heartbeats, openRows),
	}
}

// folded is a list whose tail is shown on request.
type folded[T any] struct{ Open, More []T }

func fold[T any](rows []T, open int) folded[T] {
	open = min(open, len(rows))
	return folded[T]{rows[:open], rows[open:]}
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
