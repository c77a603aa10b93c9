package lifecycle

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

// maxHoldSteps bounds the timeline of a service that holds again and again
// without ever turning ready.
const maxHoldSteps = 100

// timeline keeps the hooks and holds of the start. It has a lock of its own, so
// that it can be read while the start is stuck.
type timeline struct {
	stopHook atomic.Pointer[string] // It names the OnStop hook that is running.

	mu      sync.Mutex
	started time.Time
	steps   []status.Step
	holds   int
}

func (t *timeline) start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.started = time.Now()
}

func (t *timeline) begin(kind status.StepKind, name string) (end func(error)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if kind == status.Hold {
		if t.holds++; t.holds > maxHoldSteps {
			return func(error) {}
		}
	}
	i := len(t.steps)
	t.steps = append(t.steps, status.Step{Kind: kind, Name: name, Began: time.Now()})
	return func(err error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.steps[i].Ended = time.Now()
		if err != nil {
			t.steps[i].Error = redact.Text(err.Error())
		}
	}
}

func (t *timeline) report(v *status.Snapshot) {
	if name := t.stopHook.Load(); name != nil {
		v.NotReady = append(v.NotReady, "OnStop hook "+*name+" is still running")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if v.Started = t.started; t.started.IsZero() {
		return
	}
	for _, step := range t.steps {
		// A constructor's hold is older than the start.
		if step.Began.Before(t.started) {
			step.Began = t.started
		}
		if step.Ended.IsZero() || !step.Ended.Before(t.started) {
			v.Start = append(v.Start, step)
		}
	}
}
