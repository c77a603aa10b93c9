package status

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// maxChanges is how many changes a Recorder remembers.
	maxChanges = 100
	// maxCause is how many characters it keeps of each cause, which may quote a whole response.
	maxCause = 2000
)

// Recorder gathers one application's status. lifecycle.Module puts it in the graph.
// Its zero value is ready, and it is safe for concurrent use.
type Recorder struct {
	mu        sync.Mutex
	reporters []func(*Snapshot)
	changes   []Change
}

// Report registers fill, which adds its part to every later snapshot. fill must not
// wait for a lock that a stuck start or stop may hold.
func (r *Recorder) Report(fill func(*Snapshot)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reporters = append(r.reporters, fill)
}

// Note records a change as of now. It may be called under any lock.
func (r *Recorder) Note(kind ChangeKind, name, to, cause string) {
	cause = shorten(cause, maxCause)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.changes) == maxChanges {
		r.changes = slices.Delete(r.changes, 0, 1)
	}
	r.changes = append(r.changes, Change{At: time.Now(), Kind: kind, Name: name, To: to, Cause: cause})
}

// shorten keeps that many characters of a text, and marks a cut.
func shorten(text string, most int) string {
	if kept := fmt.Sprintf("%.*s", most, text); len(kept) < len(text) {
		return kept + "…"
	}
	return text
}

// Snapshot returns the status as of now. Its lists are never nil.
func (r *Recorder) Snapshot() Snapshot {
	r.mu.Lock()
	reporters := r.reporters
	s := Snapshot{
		Phase: Starting, Live: true, NotReady: []string{}, NotLive: []string{},
		Dependencies: []Dependency{}, Heartbeats: []Heartbeat{}, Start: []Step{},
		Changes: append([]Change{}, r.changes...),
	}
	r.mu.Unlock()
	for _, fill := range reporters {
		fill(&s)
	}
	s.Taken = time.Now()
	slices.SortStableFunc(s.Start, func(a, b Step) int { return a.Began.Compare(b.Began) })
	if len(s.Start) > 0 && (s.Started.IsZero() || s.Start[0].Began.Before(s.Started)) {
		s.Started = s.Start[0].Began // Constructors and Eager dependencies begin before the application starts.
	}
	markWhatHeldReadiness(s.Start)
	s.explainStart()
	return s
}
