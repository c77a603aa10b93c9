package watch

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
)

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

// connectEagerly waits, inside fx.New, until d is Up. The other Eager
// dependencies connect meanwhile.
func (r *Registry) connectEagerly(d *Dependency) error {
	if err := d.launchEarly(); err != nil {
		return err
	}
	r.events.Waiting() // Even if it is Up already, a migration may follow.
	if isClosed(d.firstUp) {
		return nil
	}
	for _, other := range r.All() {
		if other.Eager {
			_ = other.launchEarly() // It is tried again, and reported, when the graph asks for it.
		}
	}
	// The failure of another is not this one's, since fx.Replace may cover that one.
	chain := d.WithEarlier()
	return r.await(context.Background(), chain, chain)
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
		case link.Provided && !link.Eager:
			return fmt.Errorf("%v is Eager but comes After %v, which is Provided and not checked before the start: make that one Eager too, or drop deps.After", d.Spec, link.Spec)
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
