package lifecycle

import (
	"context"
	"time"
)

// stopTail is what a step of the stop leaves for the steps after it.
const stopTail = time.Second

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

// deadlineBefore returns the deadline of ctx less a margin, or the zero time.
func deadlineBefore(ctx context.Context, margin func(time.Duration) time.Duration) time.Time {
	deadline, ok := ctx.Deadline()
	if !ok {
		return time.Time{}
	}
	return deadline.Add(-margin(max(time.Until(deadline), 0)))
}

// beforeTail returns when a step must end so that those after it can still run.
// Near the deadline the tail is a third of what is left, so that each of several
// hung steps leaves some time to the next.
func beforeTail(deadline time.Time) time.Time {
	return deadline.Add(-min(stopTail, max(time.Until(deadline)/3, 0)))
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
