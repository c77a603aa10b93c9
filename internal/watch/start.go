package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
)

// ProgressEvery is how often a start says what it is still waiting for.
const ProgressEvery = 3 * time.Second

// Start logs the plan and launches every watcher. Budget is the time that the
// whole start has, or zero if there is no limit.
func (r *Registry) Start(budget time.Duration) error {
	r.mu.Lock()
	r.started = true
	err := cmp.Or(r.refusal, r.checkOrder(true), r.checkOnly(), r.decorator.Validate(r.all))
	r.mu.Unlock()
	if err != nil {
		return err
	}
	all := r.All()
	for _, d := range all {
		if !d.bound() {
			return fmt.Errorf("%v has no driver, since its handle was replaced in the graph: replace its client or its configuration instead", d.Spec)
		}
	}
	r.warnOfOffList(all)
	r.logPlan(all, budget)
	// Critical ones go first, so that a crowd of optional ones is not in their way.
	for _, critical := range []bool{true, false} {
		for _, d := range all {
			if d.Critical == critical {
				d.launch()
				d.awaitImmediate()
			}
		}
	}
	return nil
}

// awaitImmediate waits for the first round of an Immediate dependency.
func (d *Dependency) awaitImmediate() {
	if v := d.view.Load(); d.Immediate && v.State == Connecting {
		select {
		case <-v.changed:
		case <-d.registry.checks.Done():
		}
	}
}

func (r *Registry) logPlan(all []*Dependency, budget time.Duration) {
	needs := heaviest((*Dependency).Before, func(d *Dependency) time.Duration {
		if isClosed(d.firstUp) {
			return 0
		}
		return d.Timeout
	})
	var critical, optional, off []string
	for _, d := range all {
		entry := d.Name
		if len(d.After) > 0 {
			entry += " after " + strings.Join(d.After, "+")
		}
		switch {
		case d.State() == Off:
			off = append(off, d.Name)
		case !d.Critical:
			optional = append(optional, entry)
		default:
			critical = append(critical, fmt.Sprintf("%s (%v)", entry, d.Timeout))
			if budget > 0 && needs(d) > budget {
				r.Log().Warn("a critical dependency's timeout cannot fit the start timeout: raise fx.StartTimeout",
					"dependency", d.Name, "declared", d.Declared, "needs", needs(d), "has", budget.Round(time.Millisecond))
			}
		}
	}
	r.Log().Info("start plan",
		"critical", strings.Join(critical, ", "), "optional", strings.Join(optional, ", "), "off", strings.Join(off, ", "))
}

func (d *Dependency) bound() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.baseDriver != nil
}

// Release lets a Provided client be checked: its constructor's hooks have run.
func (d *Dependency) Release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	closeOnce(d.released)
}

// startClock begins a critical dependency's timeout, now that it is its turn.
func (d *Dependency) startClock() *time.Timer {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.startBy = time.Now().Add(d.Timeout)
	return time.AfterFunc(d.Timeout, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !isClosed(d.firstUp) {
			d.stopWatcher() // A late success must not undo the failure.
			d.registry.failStart()
		}
	})
}

// connectEagerly waits, inside fx.New, until d is Up. The other Eager
// dependencies connect meanwhile.
func (r *Registry) connectEagerly(d *Dependency) error {
	if err := d.launchEarly(); err != nil || isClosed(d.firstUp) {
		return err
	}
	r.events.Waiting()
	for _, other := range r.All() {
		if other.Eager {
			_ = other.launchEarly() // It is tried again, and reported, when the graph asks for it.
		}
	}
	return r.Await(context.Background(), d.WithEarlier())
}

func (d *Dependency) launchEarly() error {
	d.mu.Lock()
	launched := d.launched
	d.mu.Unlock()
	if launched {
		return nil
	}
	// Nothing connects while any declaration is faulty.
	if err := d.registry.checkOrderNow(); err != nil {
		return fmt.Errorf("%v is Eager, so every deps.After must be settled before it connects: %w", d.Spec, err)
	}
	if err := d.registry.Refusal(); err != nil {
		return err
	}
	chain := d.WithEarlier()
	for _, link := range chain {
		switch {
		case link.Provided:
			return fmt.Errorf("%v is Eager but comes After %v, which is Provided and not checked before the start: drop deps.After", d.Spec, link.Spec)
		case !link.bound():
			return fmt.Errorf("%v is Eager, and the graph has yet to build the driver of %v: name %q in its deps.After", d.Spec, link.Spec, link.Name)
		}
		if err := link.build(); err != nil {
			return err
		}
	}
	for _, link := range chain {
		link.launch()
	}
	return nil
}

// Await blocks until each of the critical dependencies has been Up. It fails
// as soon as any critical one has failed its start, or ctx ends.
func (r *Registry) Await(ctx context.Context, critical []*Dependency) error {
	progress := time.NewTicker(ProgressEvery)
	defer progress.Stop()
	for i := 0; i < len(critical); {
		if isClosed(critical[i].firstUp) {
			i++
			continue
		}
		select {
		case <-critical[i].firstUp:
		case <-progress.C:
			r.logWaiting(critical[i:])
		case <-r.startFailed:
			return r.startError(errors.New("another failed the start"))
		case <-ctx.Done():
			if err := r.startError(context.Cause(ctx)); err != nil {
				return err
			}
			return context.Cause(ctx)
		}
	}
	return nil
}

func (r *Registry) logWaiting(critical []*Dependency) {
	for _, d := range critical {
		if v := d.view.Load(); !isClosed(d.firstUp) {
			d.log(slog.LevelInfo, "start is waiting for a dependency", v.Err, append(d.attrs(), slog.Duration("timeout", d.Timeout))...)
		}
	}
}

// startError names each critical dependency that is not up, those at fault
// first; the others were cut short by when.
func (r *Registry) startError(when error) error {
	var atFault, others []error
	for _, d := range r.All() {
		d.mu.Lock()
		startBy, attempts := d.startBy, d.attempts
		d.mu.Unlock()
		if !d.Critical || isClosed(d.firstUp) || startBy.IsZero() {
			continue
		}
		v := d.view.Load()
		last := fmt.Errorf("after %d attempts: %w", attempts, v.Err)
		switch attempts {
		case 0:
			last = errors.New("and its first attempt had no answer")
		case 1:
			last = fmt.Errorf("after 1 attempt: %w", v.Err)
		}
		switch {
		case v.Misconfigured:
			atFault = append(atFault, fmt.Errorf("%v is misconfigured: %w", d.Spec, v.Err))
		case !time.Now().Before(startBy):
			atFault = append(atFault, fmt.Errorf("%v was not up within %v, %w", d.Spec, d.Timeout, last))
		case attempts > 0 || !isClosed(r.startFailed):
			others = append(others, fmt.Errorf("%v was not up when %w, %w", d.Spec, when, last))
		}
	}
	return errors.Join(slices.Concat(atFault, others)...)
}
