package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
)

// everything is the place of the orchestrator's own hook, before all the others.
const everything = -1

// stop is the last OnStop hook.
func (o *orchestrator) stop(ctx context.Context) error { return o.stopFrom(ctx, everything) }

// stopFrom is what fx calls for the OnStop of hook i.
func (o *orchestrator) stopFrom(ctx context.Context, i int) error {
	o.interruptStart(errStopDuringStart, o.stopDeadline(ctx, 0))
	o.step.Lock()
	defer o.step.Unlock()
	return o.unwind(ctx, i)
}

// unwind takes the stop as far as hook last, and does no step twice.
func (o *orchestrator) unwind(given context.Context, last int) error {
	if o.phase().over() {
		return nil
	}
	var errs []error
	if !o.phase().stopBegun() {
		errs = append(errs, o.drain(given))
	}
	for ; o.hooksStarted > max(last, 0); o.hooksStarted-- {
		switch h := o.hooks[o.hooksStarted-1]; {
		case h.closesDependencies:
			errs = append(errs, o.closeDependencies(o.hooksStarted-1))
		case h.onStop != nil:
			b := o.renewedStopBudget()
			o.barriers.beforeOnStop(b.ctx, o.hooksStarted-1, o.endOfFlush(b, o.hooksStarted-1))
			b = o.renewedStopBudget()
			errs = append(errs, o.runOnStop(b.ctx, h, o.endOfStep(b, o.hooksStarted-1)))
		}
	}
	if last == everything {
		errs = append(errs, o.closeDependencies(0))
		o.service.closeListener(o.stopBudget.deadline)
		o.observers.closeAll(o.stopBudget.deadline)
		o.registry.FlushLog(o.stopBudget.deadline)
		o.move(stopped, aborted)
		o.stopBudget.release()
		o.signals.stop()
	}
	return errors.Join(errs...)
}

// renewedStopBudget returns the stop's budget, or a fresh one if fx's context has
// ended: the clean-up is owed all the same.
func (o *orchestrator) renewedStopBudget() *budget {
	if b := o.stopBudget; b.ctx.Err() != nil {
		b.ctx, b.deadline = context.WithoutCancel(b.given), o.stopDeadline(context.Background(), 0)
	}
	return o.stopBudget
}

// endOfStep leaves time for the steps that follow hook i, if there are any.
func (o *orchestrator) endOfStep(b *budget, i int) time.Time {
	if slices.ContainsFunc(o.hooks[:i], func(h *hook) bool { return h.onStop != nil }) || (!o.depsClosed && len(o.registry.All()) > 0) {
		return bounded.BeforeTail(b.deadline)
	}
	return b.deadline
}

// endOfFlush is endOfStep for a step that waits for a server.
func (o *orchestrator) endOfFlush(b *budget, i int) time.Time {
	deadline := o.endOfStep(b, i)
	if ofStop := o.stopDeadline(context.Background(), 0); o.phase().neverServed() && ofStop.Before(deadline) {
		return ofStop // A start timeout that allows for a migration is too long for a flush.
	}
	return deadline
}

// drain fails readiness, waits for the balancer, and finishes the work in hand.
func (o *orchestrator) drain(given context.Context) error {
	served := o.phase() == serving
	var delay time.Duration
	if served && o.service.wasReady() && o.service.takesTraffic() {
		delay = o.service.cfg.DrainDelay
	}
	o.stopBudget = &budget{ctx: given, given: given, deadline: o.stopDeadline(given, delay)}
	if rollback := o.rollbackDeadline(); !served && rollback.Before(o.stopBudget.deadline) {
		o.stopBudget.deadline = rollback
	}
	// Once its context has ended, fx calls no more hooks.
	o.stopBudget.release = context.AfterFunc(given, func() { _ = o.stop(given) }) // Failures are logged.

	o.began = time.Now()
	o.signals.beginDrain(delay)
	o.service.beginDrain()
	o.registry.Drain()
	if served {
		o.waitForBalancer(delay)
	} else {
		o.startBudget.release()
		o.abortStart(errStopDuringStart)
	}
	b := o.renewedStopBudget()
	return o.service.finishWork(b.ctx, bounded.BeforeTail(b.deadline))
}

func (o *orchestrator) waitForBalancer(delay time.Duration) {
	if left := max(time.Until(o.stopBudget.deadline), 0); fitDelay(delay, left) < delay {
		o.log().Warn("DrainDelay cannot fit the stop timeout, and is cut to half of it: raise fx.StopTimeout",
			"drain_delay", delay, "has", left.Round(time.Millisecond))
		delay = fitDelay(delay, left)
	}
	o.log().Info("draining: readiness fails, and requests are served until the balancer notices",
		"delay", delay.Round(time.Millisecond), "consumers", o.registry.Consumers())
	select {
	case <-time.After(delay):
	case <-o.stopBudget.given.Done():
	case <-o.signals.hurry:
		o.log().Info("draining: a second Ctrl-C has cut the delay short")
	}
}

func (o *orchestrator) runOnStop(ctx context.Context, h *hook, deadline time.Time) error {
	o.logOnStop.Do(func() { o.log().Info("stopping: running OnStop hooks") })
	allowed := time.Until(deadline).Round(time.Millisecond)
	o.service.timeline.stopHook.Store(&h.stopName)
	err := bounded.Until(ctx, deadline, h.onStop, nil)
	o.service.timeline.stopHook.CompareAndSwap(&h.stopName, nil)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bounded.ErrAbandoned):
		err = fmt.Errorf("OnStop hook %s had %v, and %w: make it honour its context, or raise fx.StopTimeout", h.stopName, allowed, err)
	default:
		err = fmt.Errorf("OnStop hook %s failed: %w", h.stopName, withStack(err))
	}
	o.log().Error("stopping: a hook failed", "error", redact.Error(err))
	return err
}

// closeDependencies runs in the place of hook i.
func (o *orchestrator) closeDependencies(i int) error {
	if o.depsClosed {
		return nil
	}
	o.depsClosed = true
	if len(o.registry.All()) > 0 {
		o.log().Info("stopping: closing dependencies")
	}
	b := o.renewedStopBudget()
	err := o.registry.Close(b.ctx, o.endOfFlush(b, i), o.phase().neverServed())
	o.log().Info("service has stopped", "after", time.Since(o.began).Round(time.Millisecond))
	o.registry.FlushLog(o.endOfStep(b, i)) // The logger's own OnStop hook may be next.
	return err
}
