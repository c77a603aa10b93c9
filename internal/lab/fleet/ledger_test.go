//go:build linux && long

package fleet_test

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

// A tally counts requests.
type tally struct {
	sent, failed int
	failures     map[string]int // by cause
}

func (t tally) String() string { return report.Count(t.failed) + " of " + report.Count(t.sent) }

// A ledger records the answers of a replay, and who was serving. It is safe for concurrent use.
type ledger struct {
	mu      sync.Mutex
	answers map[route]map[answer]int
	latest  map[answer]time.Time
	longest map[route]time.Duration
	serving []string
	samples []sample
	open    sample // has the requests since the last sample
}

type sample struct {
	at                    time.Time
	serving, sent, failed int
}

func newLedger() *ledger {
	return &ledger{answers: map[route]map[answer]int{}, latest: map[answer]time.Time{}, longest: map[route]time.Duration{}}
}

func (l *ledger) record(r route, a answer, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers[r] == nil {
		l.answers[r] = map[answer]int{}
	}
	l.answers[r][a]++
	l.latest[a] = time.Now()
	l.longest[r] = max(l.longest[r], took)
	l.open.sent++
	if a.failure != "" {
		l.open.failed++
	}
}

func (l *ledger) sample(serving []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open.at, l.open.serving = time.Now(), len(serving)
	l.samples, l.serving, l.open = append(l.samples, l.open), serving, sample{}
}

func (l *ledger) isServing(replica string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.serving, replica)
}

// heard reports whether the replica has answered with the word after a time.
func (l *ledger) heard(replica, word string, after time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest[answer{replica: replica, word: word}].After(after)
}

// tally counts the requests of the routes, or of all if none is given.
func (l *ledger) tally(routes ...route) tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(routes) == 0 {
		routes = slices.Collect(maps.Keys(l.answers))
	}
	sum := tally{failures: map[string]int{}}
	for _, r := range routes {
		for a, count := range l.answers[r] {
			sum.sent += count
			if a.failure != "" {
				sum.failed += count
				sum.failures[a.failure] += count
			}
		}
	}
	return sum
}

func (l *ledger) longestWait(r route) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.longest[r]
}

func (l *ledger) fewestServing() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.MinFunc(l.samples, func(a, b sample) int { return a.serving - b.serving }).serving
}

// timeline has a point for each second, counted from zero, with that second's fewest serving replicas.
func (l *ledger) timeline(zero time.Time) []report.Point {
	l.mu.Lock()
	defer l.mu.Unlock()
	var points []report.Point
	for _, s := range l.samples {
		second := int(math.Floor(s.at.Sub(zero).Seconds()))
		if len(points) == 0 || points[len(points)-1].Second != second {
			points = append(points, report.Point{Second: second, Serving: s.serving})
		}
		point := &points[len(points)-1]
		point.Serving = min(point.Serving, s.serving)
		point.Sent += s.sent
		point.Failed += s.failed
	}
	return points[:len(points)-1] // the last second is not whole
}
