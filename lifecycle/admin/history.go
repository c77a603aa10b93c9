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
	// Ends names the trouble that this change ends, and Lasted is how long that lasted.
	// Ends is empty if there was none, or its beginning has been forgotten.
	Ends   string
	Lasted time.Duration
}

// troubles has the states that are trouble, and the word for a time spent in each.
var troubles = map[string]string{"down": "down", "open": "open", "raised": "in trouble", "stalled": "stalled", "held": "held"}

// historyOf puts the newest change first.
func historyOf(s status.Snapshot) []changeRow {
	type subject struct {
		kind status.ChangeKind
		name string
	}
	began := map[subject]status.Change{}
	var rows []changeRow
	for _, change := range s.Changes {
		row, of := changeRow{Change: change, clock: clock{s.Taken}}, subject{change.Kind, change.Name}
		first, inTrouble := began[of]
		switch _, isTrouble := troubles[change.To]; {
		case isTrouble && !inTrouble:
			began[of] = change
		case !isTrouble && inTrouble:
			row.Ends, row.Lasted = troubles[first.To], change.At.Sub(first.At)
			delete(began, of)
		}
		if change.Kind == status.OfDependency { // A new state ends a warning without a change of its own.
			delete(began, subject{status.OfWarning, change.Name})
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

// Subject is the kind of change in the page's words.
func (c changeRow) Subject() string {
	if c.Kind == status.OfCircuit {
		return "circuit"
	}
	return string(c.Kind)
}
