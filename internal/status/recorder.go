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

// Recorder gathers one application's vitals. lifecycle.Module puts it in the graph.
// Its zero value is ready, and it is safe for concurrent use.
type Recorder struct {
	mu        sync.Mutex
	reporters []func(*Snapshot)
	changes   []Change
}

// Report has fill add its part to each later snapshot. It must wait for nothing
// that a stuck start or stop may hold.
func (b *Recorder) Report(fill func(*Snapshot)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reporters = append(b.reporters, fill)
}

// Note records a change as of now. It may be called under any lock.
func (b *Recorder) Note(kind ChangeKind, name, to, cause string) {
	if kept := fmt.Sprintf("%.*s", maxCause, cause); len(kept) < len(cause) {
		cause = kept + "…"
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.changes) == maxChanges {
		b.changes = slices.Delete(b.changes, 0, 1)
	}
	b.changes = append(b.changes, Change{At: time.Now(), Kind: kind, Name: name, To: to, Cause: cause})
}

// Snapshot returns the vitals as of now. Its lists are never nil.
func (b *Recorder) Snapshot() Snapshot {
	b.mu.Lock()
	reporters := b.reporters
	s := Snapshot{
		Phase: Starting, Live: true, NotReady: []string{}, NotLive: []string{},
		Dependencies: []Dependency{}, Heartbeats: []Heartbeat{}, Start: []Step{},
		Changes: append([]Change{}, b.changes...),
	}
	b.mu.Unlock()
	for _, fill := range reporters {
		fill(&s)
	}
	s.Taken = time.Now()
	slices.SortStableFunc(s.Start, func(a, b Step) int { return a.Began.Compare(b.Began) })
	if len(s.Start) > 0 && (s.Started.IsZero() || s.Start[0].Began.Before(s.Started)) {
		s.Started = s.Start[0].Began // an Eager dependency
	}
	markWhatHeldReadiness(s.Start)
	s.explainStart()
	return s
}
