package lifecycle

import (
	"context"
	"time"
)

// budget is the time that a start or a stop has. It ends a margin before fx's
// own deadline, whose error would name nothing and skip the clean-up.
type budget struct {
	ctx      context.Context
	given    context.Context // It is the context that fx passed in.
	deadline time.Time       // It is zero if a start has none.
	release  func() bool     // It stops watching given.
}

// marginOfStart is the part of the start timeout that is kept for the rollback.
func marginOfStart(timeout time.Duration) time.Duration { return min(timeout/4, time.Second) }

// marginOfStop is what it takes for an error to get back to fx.
func marginOfStop(timeout time.Duration) time.Duration { return min(timeout/8, 250*time.Millisecond) }

// fitDelay returns the drain delay of a stop that has so much time left.
func fitDelay(delay, left time.Duration) time.Duration {
	if delay > left-marginOfStop(left) {
		return left / 2
	}
	return delay
}

// deadlineBefore returns the deadline of ctx less a margin, or the zero time.
func deadlineBefore(ctx context.Context, margin func(time.Duration) time.Duration) time.Time {
	deadline, ok := ctx.Deadline()
	if !ok {
		return time.Time{}
	}
	return deadline.Add(-margin(max(time.Until(deadline), 0)))
}

// stopDeadline returns when a stop that begins now must be over. fx applies no
// timeout to a Stop whose context has none, so that one gets fx.StopTimeout on top
// of its drain delay.
func (o *orchestrator) stopDeadline(given context.Context, delay time.Duration) time.Time {
	if deadline := deadlineBefore(given, marginOfStop); !deadline.IsZero() {
		return deadline
	}
	timeout := o.app.StopTimeout()
	return time.Now().Add(delay + timeout - marginOfStop(timeout))
}
