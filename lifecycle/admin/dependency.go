package admin

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// overdueCheck is how long a check must have run for the page to mention it.
const overdueCheck = time.Second

// condition is how a dependency stands for the service's calls, the worst first.
type condition int

const (
	misconfigured condition = iota
	down
	// failing means that it is up, but calls fail or its circuit turns them away.
	failing
	warned
	// unconfirmed means that its last calls failed while its checks passed, and none has been made since.
	unconfirmed
	connecting
	// recovered means that checks have seen its fault end, and the circuit waits for a call.
	recovered
	unused
	working
)

func conditionOf(d status.Dependency, now time.Time) condition {
	last := cmp.Or(d.LastFailure, &status.Failure{})
	switch closed := d.Breaker == "closed"; {
	case d.State == "down" && d.Misconfigured:
		return misconfigured
	case d.State == "down":
		return down
	case d.State == "connecting":
		return connecting
	case d.State != "up":
		return unused
	case d.CallsFail, d.Breaker == "open", !closed && !last.Mended && now.Sub(last.At) < status.RecentWindow:
		return failing
	case d.Warning != "":
		return warned
	case closed:
		return working
	case last.Mended:
		return recovered
	}
	return unconfirmed
}

type dependencyRow struct {
	status.Dependency
	clock
	condition condition
}

// dependencyRowsOf puts the worst first.
func dependencyRowsOf(s status.Snapshot) []dependencyRow {
	var rows []dependencyRow
	for _, d := range s.Dependencies {
		rows = append(rows, dependencyRow{d, clock{s.Taken}, conditionOf(d, s.Taken)})
	}
	slices.SortStableFunc(rows, func(a, b dependencyRow) int {
		return cmp.Or(cmp.Compare(a.Mark().Tone, b.Mark().Tone), cmp.Compare(a.Class, b.Class), cmp.Compare(a.condition, b.condition))
	})
	return rows
}

func (d dependencyRow) troubled() bool { return d.condition <= connecting }

// Unusable reports whether the service has to do without the dependency.
func (d dependencyRow) Unusable() bool { return d.condition <= failing || d.condition == connecting }

func (d dependencyRow) critical() bool { return d.Class == string(status.Critical) }

// Mark is red only for a critical dependency, as the heading is.
func (d dependencyRow) Mark() mark {
	lost := warn
	if d.critical() {
		lost = bad
	}
	switch d.condition {
	case misconfigured:
		return mark{lost, "misconfigured"}
	case down:
		return mark{lost, "down"}
	case failing:
		return mark{lost, "calls fail"}
	case warned:
		return mark{warn, "warning"}
	case unconfirmed:
		return mark{waiting, "unconfirmed"}
	case recovered:
		return mark{good, "recovered"}
	}
	return markOf(d.State)
}

// Trouble completes a sentence that begins with the dependency's name.
func (d dependencyRow) Trouble() string {
	since := fmt.Sprintf("for %s, since %s.", d.Age(d.Since), d.Time(d.Since))
	switch d.condition {
	case misconfigured:
		return "has been misconfigured " + since
	case down:
		return "has been down " + since
	case connecting:
		return "has been connecting " + since
	case failing:
		if d.Breaker != "closed" {
			return "fails the service's calls, so its circuit lets only trial calls through."
		}
		return "fails the service's calls."
	case unconfirmed:
		return "failed the service's last calls, and has had none since. Its checks passed then too, so only the next call can tell."
	case recovered:
		return "has recovered: its checks pass again. Its circuit closes with the next call that succeeds."
	}
	return "has a warning: " + readable(d.Warning)
}

// Checks says what is wrong with the checks, if anything.
func (d dependencyRow) Checks() string {
	switch {
	case d.condition == warned: // The warning says so.
	case d.CheckResult == status.CheckTimedOut:
		return "Checks are timing out."
	case d.CheckResult == status.CheckFailed:
		return "Checks are failing."
	case d.CheckResult == status.CheckInconclusive:
		return "Checks cannot be made."
	case d.Overdue():
		return fmt.Sprintf("Checks are timing out or slow: the current one has had no answer for %s.", d.Age(d.CheckingSince))
	}
	return ""
}

// Overdue reports whether the check that is under way takes unusually long.
func (d dependencyRow) Overdue() bool {
	usual := time.Duration(0)
	if d.CheckResult == status.CheckPassed {
		usual = d.CheckTook.Duration()
	}
	return !d.CheckingSince.IsZero() && d.now.Sub(d.CheckingSince) > max(overdueCheck, 2*usual)
}

// Losses says how the recent calls have fared, if any has failed.
func (d dependencyRow) Losses() string {
	c := d.RecentCalls
	lost, all := c.Failure+c.Refused, c.Failure+c.Refused+c.Success
	switch {
	case lost == 0:
		return ""
	case d.State != "up":
		return fmt.Sprintf("Every call to it fails now. Failed in the last minute: %d.", lost)
	}
	return fmt.Sprintf("Calls to it that failed in the last minute: %d of %d.", lost, all)
}

// Remedy is what the reader should do.
func (d dependencyRow) Remedy() string {
	var remedy string
	switch d.condition {
	case misconfigured:
		remedy = "Waiting will not help: correct the setting or the secret, or roll back."
		if d.critical() {
			return remedy + " Restart replicas only if the error says so: a new one cannot start without it."
		}
	case down:
		remedy = "Repair the cause of the error below. The service reconnects by itself."
	case connecting:
		return "If this lasts, check its address and what it is declared to come after."
	case failing:
		remedy = "Repair the cause of the error below. Calls resume by themselves."
		if d.Checks() == "" { // A new replica would pass its checks too, and start.
			return remedy
		}
	case warned:
		if d.critical() && (d.CheckResult == status.CheckFailed || d.CheckResult == status.CheckTimedOut) {
			return "Find out why its checks fail. Do not restart replicas: a new one cannot start until they pass."
		}
		return ""
	case unconfirmed:
		return "Send a request that uses it."
	default:
		return ""
	}
	if d.critical() {
		return remedy + " Do not restart replicas: a new one cannot start without it."
	}
	return remedy
}

// A callCount is one outcome of calls, in plain words.
type callCount struct {
	Count   uint64
	Outcome string
	Lost    bool
}

func callsOf(c status.Calls) []callCount {
	return slices.DeleteFunc([]callCount{
		{c.Success, "answered", false}, // A refused write counts here too, so "succeeded" would be false.
		{c.Failure, "failed", true},
		{c.Refused - min(c.Shed, c.Refused), "failed unsent", true},
		{c.Shed, "failed unsent (overload)", true},
		{c.Cancelled, "cancelled by the caller", false},
	}, func(c callCount) bool { return c.Count == 0 })
}
