package admission

import (
	"slices"
	"sync"
)

// maxBacklog is how many changes may wait for a slow OnChange before some are left out.
const maxBacklog = 64

// A notifier carries changes of state from under the circuit's lock to
// OnChange, in order, without a goroutine of its own.
type notifier struct {
	onChange func(from, to State)

	mu         sync.Mutex
	told       State   // told is the last state given to onChange.
	backlog    []State // backlog has the states entered since then.
	delivering bool
}

func (n *notifier) add(to State) {
	if n.onChange == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.backlog) >= maxBacklog {
		// Cutting out a round trip leaves a sequence that could have happened.
		if i := slices.Index(n.backlog, to); i >= 0 {
			n.backlog = n.backlog[:i]
		}
	}
	n.backlog = append(n.backlog, to)
}

// deliver empties the backlog, unless another call is doing so, perhaps
// further up this goroutine's stack.
func (n *notifier) deliver() {
	n.mu.Lock()
	busy := n.delivering
	n.delivering = true
	n.mu.Unlock()
	if !busy {
		n.drain()
	}
}

func (n *notifier) drain() {
	drained := false
	defer func() {
		if !drained { // onChange panicked or exited, and later changes must still be delivered.
			n.drain()
		}
	}()
	for from, to, ok := n.next(); ok; from, to, ok = n.next() {
		n.onChange(from, to)
	}
	drained = true
}

// next takes the oldest change or, if there is none, ends the delivery.
func (n *notifier) next() (from, to State, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.backlog) == 0 {
		n.delivering = false
		return from, to, false
	}
	from, to = n.told, n.backlog[0]
	n.told, n.backlog = to, n.backlog[1:]
	return from, to, true
}
