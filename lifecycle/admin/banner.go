package admin

import (
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// lately is how long the banner mentions an outage that has ended.
const lately = 10 * time.Minute

// banner is the top of the page: how bad it is, why, and what to do.
type banner struct {
	Verdict mark
	Summary string
	Reasons folded[reason]
}

// A reason is a dependency that is or was in trouble, or else a sentence.
type reason struct {
	// Key stays the same while the reason stands, whatever its words.
	Key        string
	Dependency *dependencyRow
	Text       string
}

func bannerOf(s status.Snapshot, dependencies []dependencyRow, flags []flagRow, history []changeRow) banner {
	var reasons, notes []reason
	if cause, failed := startFailure(s); failed {
		reasons = append(reasons, reason{Key: "failure", Text: cause})
	}
	for _, text := range slices.Concat(s.NotLive, s.NotReady) {
		reasons = append(reasons, reason{Key: "probe", Text: text})
	}
	for _, d := range dependencies {
		switch key := "dependency " + d.Name; {
		case s.Phase != status.Serving:
		case d.troubled(), d.condition == recovered:
			reasons = append(reasons, reason{Key: key, Dependency: &d})
		case d.condition == working && d.Overdue():
			reasons = append(reasons, reason{Key: key, Text: fmt.Sprintf("%s (%s) may be hanging. %s", d.Name, d.Class, d.Checks())})
		case d.State == "off":
			notes = append(notes, reason{Key: key, Text: fmt.Sprintf("%s has been off since %s. %s", d.Name, d.Time(d.Since), d.Loss())})
		case d.condition == working:
			if end, ok := lastOutage(history, d.Name); ok && s.Taken.Sub(end.At) < lately {
				notes = append(notes, reason{Key: key, Text: fmt.Sprintf("%s recovered at %s. It %s.", d.Name, end.Time(end.At), end.Ends)})
			}
		}
	}
	flagServiceWorks := slices.ContainsFunc(dependencies, func(d dependencyRow) bool { return d.Name == flagService && d.condition == working })
	for _, f := range flags {
		switch key := "flag " + f.Key; {
		case f.FellBack && flagServiceWorks:
			reasons = append(reasons, reason{Key: key, Text: fmt.Sprintf("Flag %s fell back when it was last evaluated, at %s, although the flag service is up.", f.Key, f.Time(f.Evaluated))})
		case f.Pin != nil && f.Pin.Drifts:
			reasons = append(reasons, reason{Key: key, Text: fmt.Sprintf("Flag %s has drifted from its pin: a start without the flag service would change it.", f.Key)})
		}
	}
	verdict, summary := verdictOf(s, dependencies)
	return banner{verdict, summary, fold(append(reasons, notes...), openReasons)}
}

// startFailure returns why the start has failed, if it has.
func startFailure(s status.Snapshot) (cause string, failed bool) {
	for _, change := range s.Changes {
		if change.Kind == status.OfService && change.To == "failed" {
			return change.Cause, true
		}
	}
	return "", false
}

func verdictOf(s status.Snapshot, dependencies []dependencyRow) (mark, string) {
	count := func(matches func(dependencyRow) bool) int {
		return len(slices.DeleteFunc(slices.Clone(dependencies), func(d dependencyRow) bool { return !matches(d) }))
	}
	troubled := count(dependencyRow.troubled)
	switch _, startFailed := startFailure(s); {
	case startFailed:
		return mark{bad, "Start failed"}, "The service is closing what it has opened."
	case !s.Live:
		return mark{bad, "Stalled"}, "Liveness fails, so the process is due to be restarted."
	case s.Phase == status.Starting:
		return mark{waiting, "Starting"}, "Readiness fails until the start is over."
	case s.Phase == status.Draining:
		return mark{waiting, "Stopping"}, "Readiness fails, so that traffic goes elsewhere."
	case !s.Ready:
		return mark{bad, "Not ready"}, "Readiness fails, so that traffic goes elsewhere."
	case count(func(d dependencyRow) bool { return d.critical() && d.Unusable() }) > 0:
		return mark{bad, "Critical outage"}, "The service has lost a dependency that it cannot work without. It stays ready on purpose: other replicas most likely share the fault."
	case troubled > count(func(d dependencyRow) bool { return d.condition == unconfirmed }):
		return mark{warn, "Degraded"}, fmt.Sprintf("Still taking traffic, with trouble in %d of %d dependencies.", troubled, len(dependencies))
	case troubled > 0:
		return mark{waiting, "Unconfirmed"}, "No call is failing now, but none has shown that the fault is over."
	case count(func(d dependencyRow) bool { return d.condition == recovered }) > 0:
		return mark{good, "Recovered"}, "Taking traffic, and every dependency in use is up again."
	}
	return mark{good, "Healthy"}, "Taking traffic, and every dependency in use is up, with no warning."
}
