package flags

import (
	"sync"
	"sync/atomic"

	"github.com/open-feature/go-sdk/openfeature"
)

const changeBacklog = 64

// A changeFeed tells the SDK that flags have changed, and never blocks.
type changeFeed struct {
	events chan openfeature.Event
	// healthy is the result of the last check.
	healthy atomic.Bool
	// fellBack is set if a caller has had a fallback since the last recovery.
	fellBack atomic.Bool

	mu     sync.Mutex
	closed bool
}

func newChangeFeed() *changeFeed {
	return &changeFeed{events: make(chan openfeature.Event, changeBacklog)}
}

func (f *changeFeed) publish(event openfeature.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed || len(f.events) == changeBacklog:
	case len(f.events) == changeBacklog-1:
		// The last free slot gets a general event, which covers those dropped after it.
		f.events <- anythingChanged("flags changed faster than their events were read")
	default:
		f.events <- event
	}
}

func (f *changeFeed) noteFallback() {
	if !f.fellBack.Load() {
		f.fellBack.Store(true)
	}
}

// noteHealth announces a recovery, so that code that reads a flag once and
// again at each change does not keep its fallback for good.
func (f *changeFeed) noteHealth(healthy bool) {
	if was := f.healthy.Swap(healthy); healthy && !was && f.fellBack.Swap(false) {
		f.publish(anythingChanged("live flag values have replaced the fallbacks"))
	}
}

// close ends the goroutine on which the SDK reads the feed.
func (f *changeFeed) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.closed = true
		close(f.events)
	}
}

func anythingChanged(message string) openfeature.Event {
	return openfeature.Event{
		ProviderName:         "readyfx",
		EventType:            openfeature.ProviderConfigChange,
		ProviderEventDetails: openfeature.ProviderEventDetails{Message: message},
	}
}
