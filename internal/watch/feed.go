package watch

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/bounded"
)

// maxBacklog is how many changes a subscriber may fall behind before it is
// left with the latest one of each dependency.
const maxBacklog = 4096

// feed hands each change to the subscribers, on goroutines that exist only
// while there is something to deliver.
type feed struct {
	mu          sync.Mutex
	subscribers []*subscriber
}

type subscriber struct {
	notify     func(Status)
	backlog    []Status
	limit      int
	delivering bool
}

// Subscribe calls notify with each change, in order, until cancel is called.
func (r *Registry) Subscribe(notify func(Status)) (cancel func()) {
	sub := &subscriber{limit: maxBacklog, notify: func(status Status) {
		err := bounded.Call(context.Background(), 0, func(context.Context) error { notify(status); return nil }, nil)
		if err != nil {
			r.Find(status.Spec.Name).log(slog.LevelError, "a subscriber failed", err)
		}
	}}
	f := &r.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.subscribers = append(f.subscribers, sub)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.subscribers = slices.DeleteFunc(f.subscribers, func(other *subscriber) bool { return other == sub })
		sub.backlog = nil
	}
}

func (f *feed) publish(d *Dependency) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The view is read under the lock, so that a change of circuit cannot overtake one of state.
	v := d.view.Load()
	status := v.Status
	if v.session != nil {
		status.Breaker = breaker.State(v.session.circuit.Load())
	}
	for _, sub := range f.subscribers {
		if len(sub.backlog) >= sub.limit {
			sub.backlog = latestOfEach(sub.backlog)
			sub.limit = maxBacklog + len(sub.backlog)
		}
		sub.backlog = append(sub.backlog, status)
		if !sub.delivering {
			sub.delivering = true
			go f.deliver(sub)
		}
	}
}

func (f *feed) deliver(sub *subscriber) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(sub.backlog) > 0 {
		status := sub.backlog[0]
		sub.backlog = sub.backlog[1:]
		f.mu.Unlock()
		sub.notify(status)
		f.mu.Lock()
	}
	sub.backlog, sub.delivering = nil, false
}

func latestOfEach(backlog []Status) []Status {
	var latest []Status
	seen := make(map[*Spec]bool)
	for _, status := range slices.Backward(backlog) {
		if !seen[status.Spec] {
			seen[status.Spec] = true
			latest = append(latest, status)
		}
	}
	slices.Reverse(latest)
	return latest
}
