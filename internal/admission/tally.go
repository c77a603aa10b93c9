package admission

import "time"

// The window of Config.FailureRatio.
const (
	windowSeconds  = 10
	windowMinCalls = 20
)

// A tally counts the calls that ended since the circuit closed. Calls are known by
// their numbers, which rise in the order that they began. Its zero value is empty.
// It is not safe for concurrent use.
type tally struct {
	// inARow counts the failures of calls that no successful call began after, and
	// firstInRow is the earliest of those. A few slow calls that time out together,
	// among good ones, are thus no run.
	inARow      int
	firstInRow  uint64
	lastSuccess uint64

	newest  int64
	buckets [windowSeconds]bucket
	// anyGivenUp is set if some bucket has calls that were given up.
	anyGivenUp bool
}

// A bucket counts the calls that were given up apart from the others, since a
// success wipes them out.
type bucket struct{ second, calls, failures, givenUp int64 }

// add counts a call that ended at the given time since the circuit closed.
func (t *tally) add(at time.Duration, call uint64, outcome Outcome) {
	// Callers read the clock before they get the lock, so at may run backwards.
	t.newest = max(t.newest, int64(at/time.Second))
	b := &t.buckets[t.newest%windowSeconds]
	if b.second != t.newest {
		*b = bucket{second: t.newest}
	}
	switch overtaken := call < t.lastSuccess; {
	case outcome == Succeeded:
		b.calls++
		t.addSuccess(call)
	case outcome == Failed:
		b.calls++
		b.failures++
		if !overtaken {
			if t.inARow++; t.inARow == 1 || call < t.firstInRow {
				t.firstInRow = call
			}
		}
	case !overtaken:
		b.givenUp++
		t.anyGivenUp = true
	}
}

func (t *tally) addSuccess(call uint64) {
	t.lastSuccess = max(t.lastSuccess, call)
	if call > t.firstInRow {
		t.inARow = 0
	}
	if t.anyGivenUp {
		t.anyGivenUp = false
		for i := range t.buckets {
			t.buckets[i].givenUp = 0
		}
	}
}

// failedShare returns the share of failures in the window that ends with the
// last call, or 0 if it holds too few calls to tell.
func (t *tally) failedShare() float64 {
	var calls, failures int64
	for _, b := range t.buckets {
		if t.newest-b.second < windowSeconds {
			calls += b.calls + b.givenUp
			failures += b.failures + b.givenUp
		}
	}
	if calls < windowMinCalls {
		return 0
	}
	return float64(failures) / float64(calls)
}
