package watch

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/status"
)

// sampleEvery is how exact the edge of status.RecentWindow is.
const sampleEvery = time.Second

// counts counts a dependency's admitted and refused calls by outcome, across its clients.
type counts struct {
	success, failure, cancelled, refused, shed atomic.Uint64

	// sampled is set for sampleEvery after each sample, so that a call reads no clock.
	sampled atomic.Bool
	mu      sync.Mutex
	samples []sample // They span status.RecentWindow, the oldest first.
}

// A sample has the totals as they were before a call.
type sample struct {
	at     time.Time
	totals status.Calls
}

// add counts one call.
func (c *counts) add(counter *atomic.Uint64) {
	if !c.sampled.Load() {
		c.sample()
	}
	counter.Add(1)
}

func (c *counts) sample() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.sampled.Load() {
		c.dropOldSamples()
		c.samples = append(c.samples, sample{time.Now(), c.totals()})
		c.sampled.Store(true)
		time.AfterFunc(sampleEvery, func() { c.sampled.Store(false) })
	}
}

func (c *counts) dropOldSamples() {
	oldest := time.Now().Add(-status.RecentWindow)
	c.samples = slices.DeleteFunc(c.samples, func(s sample) bool { return s.at.Before(oldest) })
}

// notAdmitted counts a call that the gate has refused, or whose context had ended.
func (c *counts) notAdmitted(err error) {
	if errors.Is(err, admission.ErrRefused) {
		c.add(&c.refused)
	} else {
		c.add(&c.cancelled)
	}
	if errors.Is(err, admission.ErrFull) {
		c.shed.Add(1)
	}
}

func (c *counts) ended(outcome admission.Outcome, err error) {
	switch {
	case outcome == admission.Succeeded, outcome == admission.Cancelled && err == nil:
		c.add(&c.success)
	case outcome == admission.Failed, outcome == admission.Rushed:
		c.add(&c.failure)
	case outcome == admission.Refused:
		c.add(&c.refused)
	default:
		c.add(&c.cancelled)
	}
}

func (c *counts) totals() status.Calls {
	return status.Calls{
		Success: c.success.Load(), Failure: c.failure.Load(), Cancelled: c.cancelled.Load(),
		Refused: c.refused.Load(), Shed: c.shed.Load(),
	}
}

// recent counts the calls of the last status.RecentWindow.
func (c *counts) recent() status.Calls {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dropOldSamples(); len(c.samples) == 0 {
		return status.Calls{}
	}
	now, then := c.totals(), c.samples[0].totals
	return status.Calls{
		Success: now.Success - then.Success, Failure: now.Failure - then.Failure, Cancelled: now.Cancelled - then.Cancelled,
		Refused: now.Refused - then.Refused, Shed: now.Shed - then.Shed,
	}
}
