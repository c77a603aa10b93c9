package load

import (
	"slices"
	"time"
)

// These failures are told apart from the rest.
const (
	LegacyPath = "the legacy path" // The replica answered, but with the flag's stale default.
	Refused    = "503 Service Unavailable"
)

// An Answer is what came of one request.
type Answer struct {
	At      time.Duration // The request ended this long after the run began.
	Route   Route
	Replica string
	Word    string // The replica says in one word what it did.
	Failure string // It is empty for a whole 200.
}

// A Log is a run's answers, oldest first.
type Log []Answer

// Where returns the answers that keep accepts.
func (l Log) Where(keep func(Answer) bool) Log {
	return slices.DeleteFunc(slices.Clone(l), func(a Answer) bool { return !keep(a) })
}

// To returns the answers of the given routes.
func (l Log) To(routes ...Route) Log {
	return l.Where(func(a Answer) bool { return slices.Contains(routes, a.Route) })
}

// After returns the answers that came after a time.
func (l Log) After(at time.Duration) Log { return l.Where(func(a Answer) bool { return a.At > at }) }

// Saying returns the answers with the given word.
func (l Log) Saying(word string) Log { return l.Where(func(a Answer) bool { return a.Word == word }) }

// Failed returns the failures.
func (l Log) Failed() Log { return l.Where(func(a Answer) bool { return a.Failure != "" }) }

// FailedWith returns the failures of one kind.
func (l Log) FailedWith(failure string) Log {
	return l.Where(func(a Answer) bool { return a.Failure == failure })
}

// Failures counts the failures by kind.
func (l Log) Failures() map[string]int {
	counts := map[string]int{}
	for _, a := range l.Failed() {
		counts[a.Failure]++
	}
	return counts
}
