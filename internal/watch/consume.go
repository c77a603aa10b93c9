package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

const (
	// failuresToWarn is how many failures in a row show that something keeps failing.
	failuresToWarn = 3
	// longestProbation bounds how long a consumer must run to count as working again.
	longestProbation = time.Minute
	// cutoffGrace is how long a consumer gets to react to the end of its work.
	cutoffGrace = 75 * time.Millisecond
)

// ConsumeFunc takes messages until intake ends, and handles them under work.
type ConsumeFunc func(intake, work context.Context, client *Client) error

// consumer is one call of Consume.
type consumer struct {
	*Dependency
	fn       ConsumeFunc
	pace     *pace
	failures int           // It counts the runs in a row that have failed.
	lastRun  time.Duration // It is how long the last of those took.
}

// Consume runs fn whenever the dependency is Up, until ctx ends or the drain begins.
func (d *Dependency) Consume(ctx context.Context, fn ConsumeFunc) error {
	intake, endIntake := context.WithCancel(ctx)
	defer endIntake()
	defer context.AfterFunc(d.registry.serving, endIntake)()

	// What fn has handed to other goroutines may outlive it, so work does not end with Consume.
	work, endWork := context.WithCancelCause(ctx)
	stopWatching := context.AfterFunc(d.registry.working, func() { endWork(context.Cause(d.registry.working)) })
	context.AfterFunc(work, func() { stopWatching() })

	c := &consumer{Dependency: d, fn: fn, pace: newPace(d.Spec)}
	defer c.setWarning(nil)
	for intake.Err() == nil && d.registry.serving.Err() == nil {
		v := d.view.Load()
		if v.State != Up || !v.session.enter() {
			select {
			case <-v.changed:
			case <-intake.Done():
			}
			continue
		}
		c.run(intake, work, v.session)
		select {
		case <-time.After(c.pace.retry()):
		case <-intake.Done():
		}
	}
	return ctx.Err()
}

// run calls fn once, on a session that has been entered.
func (c *consumer) run(intake, work context.Context, s *Session) {
	defer s.users.leave()
	if !c.registry.consumers.enter() {
		return
	}
	defer c.registry.consumers.leave()
	c.consumers.Add(1)
	defer c.consumers.Add(-1)
	c.markUsed()

	intake, endIntake := context.WithCancel(intake)
	defer endIntake()
	defer context.AfterFunc(*s.intake.Load(), endIntake)()

	// A function that takes long to fail must run longer than that to be trusted.
	probation := max(c.MaxBackoff, min(2*c.lastRun, longestProbation))
	passed := make(chan struct{})
	timer := time.AfterFunc(probation, func() { c.setWarning(nil); close(passed) })
	defer timer.Stop()

	began := time.Now()
	err := c.fn(intake, work, s.client)
	if !timer.Stop() {
		<-passed
		c.pace, c.failures = newPace(c.Spec), 0
	}
	switch {
	case err == nil:
		c.failures, c.lastRun = 0, 0
		c.setWarning(nil)
	case intake.Err() == nil && c.State() == Up:
		c.failures, c.lastRun = c.failures+1, time.Since(began)
		if c.failures == 1 {
			c.log(slog.LevelWarn, "a consumer failed, and is started again with backoff", err, c.attrs()...)
		} else if c.failures >= failuresToWarn {
			c.setWarning(fmt.Errorf("a consumer keeps failing: %w", err))
		}
	case errors.Is(intake.Err(), context.Canceled) && !errors.Is(err, context.Canceled) && c.State() != Down:
		c.Warn("a consumer failed while it finished the work in hand", err)
	}
}

// Drain ends the consumers' intake. Checks go on.
func (r *Registry) Drain() {
	r.endServing()
	r.consumers.seal()
}

// Draining reports whether the stop has begun.
func (r *Registry) Draining() bool { return r.serving.Err() != nil }

// Consumers returns how many functions given to Consume are running.
func (r *Registry) Consumers() int { return r.consumers.count() }

// AwaitConsumers follows Drain, and returns when the consumers have finished the
// work in hand. If ctx ends first, it ends their work with cause, and returns the
// names of their dependencies.
func (r *Registry) AwaitConsumers(ctx context.Context, cause error) (cutOff []string) {
	select {
	case <-r.consumers.idle:
		return nil
	case <-ctx.Done():
	}
	for _, d := range r.All() {
		if d.consumers.Load() > 0 {
			cutOff = append(cutOff, d.Name)
		}
	}
	r.endWorking(cause)
	select {
	case <-r.consumers.idle:
	case <-time.After(cutoffGrace):
	}
	return cutOff
}
