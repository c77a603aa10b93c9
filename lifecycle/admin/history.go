package admin

import (
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

type changeRow struct {
	status.Change
	clock
	// Ends says how long the trouble lasted that this change ends, as in "was down for 4s".
	// It is empty if there was none, or its beginning has been forgotten.
	Ends string
	// optional is set if the change is one of an optional dependency.
	optional bool
}

// troubles has the states that are trouble, and the words for a time spent in each.
var troubles = map[string]string{"down": "down", "open": "open", "raised": "in trouble", "stalled": "stalled", "held": "held"}

// historyOf puts the newest change first.
func historyOf(s status.Snapshot) []changeRow {
	type subject struct {
		kind status.ChangeKind
		name string
	}
	type trouble struct {
		status.Change
		// warned is how long a warning had stood when it began. A hang is Down only late.
		warned time.Duration
	}
	optional := map[string]bool{}
	for _, d := range s.Dependencies {
		optional[d.Name] = d.Class == string(status.Optional)
	}
	standing := map[subject]trouble{}
	var rows []changeRow
	for _, change := range s.Changes {
		row := changeRow{Change: change, clock: clock{s.Taken}, optional: change.Kind == status.OfDependency && optional[change.Name]}
		of, begins := subject{change.Kind, change.Name}, trouble{Change: change}
		if warning := (subject{status.OfWarning, change.Name}); change.Kind == status.OfDependency {
			if raised, ok := standing[warning]; ok { // A new state ends a warning without a change of its own.
				begins.warned = change.At.Sub(raised.At)
				delete(standing, warning)
			}
		}
		first, inTrouble := standing[of]
		switch _, isTrouble := troubles[change.To]; {
		case isTrouble && !inTrouble:
			standing[of] = begins
		case !isTrouble && inTrouble:
			row.Ends = fmt.Sprintf("was %s for %s", troubles[first.To], brief(change.At.Sub(first.At)))
			if first.warned > 0 {
				row.Ends += fmt.Sprintf(", after %s with a warning", brief(first.warned))
			}
			delete(standing, of)
		}
		rows = append(rows, row)
	}
	slices.Reverse(rows)
	return rows
}

// lastOutage returns the change that ended a dependency's last outage since the service began to serve.
func lastOutage(history []changeRow, name string) (changeRow, bool) {
	for _, row := range history {
		if row.Kind == status.OfService {
			break
		}
		if row.Kind == status.OfDependency && row.Name == name {
			return row, row.Ends != ""
		}
	}
	return changeRow{}, false
}

// Key tells the row from all others.
func (c changeRow) Key() string { return fmt.Sprint(c.At.UnixNano(), c.Kind, c.To) }

// Mark is never red for an optional dependency, as in the table of dependencies.
func (c changeRow) Mark() mark {
	m := markOf(c.To)
	if c.optional {
		m.Tone = max(m.Tone, warn)
	}
	return m
}

// Subject is the kind of change in the page's words.
func (c changeRow) Subject() string {
	if c.Kind == status.OfCircuit {
		return "circuit"
	}
	return string(c.Kind)
}
