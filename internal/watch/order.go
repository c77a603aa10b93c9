package watch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// checkOrderNow explains each After that cannot be met by the dependencies so
// far. It is silent if there is a Refusal, since a refused name would read as unknown.
func (r *Registry) checkOrderNow() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusal != nil {
		return nil
	}
	return r.checkOrder(true)
}

// checkOrder refuses an After that could never be met. An unknown name is one
// only if the list of dependencies is complete. The caller holds r.mu.
func (r *Registry) checkOrder(complete bool) error {
	var errs []error
	var path []string
	visited := make(map[*Dependency]bool, len(r.all))
	var visit func(d *Dependency)
	visit = func(d *Dependency) {
		if visited[d] {
			return
		}
		visited[d] = true
		path = append(path, d.Name)
		defer func() { path = path[:len(path)-1] }()
		for _, name := range d.After {
			before := r.named[name]
			switch at := slices.Index(path, name); {
			case before == nil && complete:
				errs = append(errs, fmt.Errorf("%v comes After %q, which is unknown: declare it, or name one of %s", d.Spec, name, Names(r.all)))
			case before == nil:
			case at >= 0:
				errs = append(errs, fmt.Errorf("%v is in a cycle, %s after %s: remove one of these circular deps.After options",
					d.Spec, strings.Join(path[at:], " after "), name))
			case d.Critical && !before.Critical:
				errs = append(errs, fmt.Errorf("%v comes After %v, so start would wait for an optional dependency: drop deps.After, or make %q critical",
					d.Spec, before.Spec, name))
			default:
				visit(before)
			}
		}
	}
	for _, d := range r.all {
		visit(d)
	}
	return errors.Join(errs...)
}

// Before returns the known dependencies that d comes directly After.
func (d *Dependency) Before() []*Dependency {
	var before []*Dependency
	for _, name := range d.After {
		if found := d.registry.Find(name); found != nil {
			before = append(before, found)
		}
	}
	return before
}

// heaviest returns a function that gives, for a dependency, the greatest sum
// of weights along a chain that begins with it and follows next. A cycle, which
// a refused application may have, is cut where it closes.
func heaviest[N ~int | ~int64](next func(*Dependency) []*Dependency, weight func(*Dependency) N) func(*Dependency) N {
	known := map[*Dependency]N{}
	var sum func(d *Dependency) N
	sum = func(d *Dependency) N {
		if n, ok := known[d]; ok {
			return n
		}
		known[d] = 0
		var rest N
		for _, other := range next(d) {
			rest = max(rest, sum(other))
		}
		known[d] = weight(d) + rest
		return known[d]
	}
	return sum
}

// WithEarlier returns d and all that it comes After, directly or not.
func (d *Dependency) WithEarlier() []*Dependency {
	chain := []*Dependency{d}
	seen := map[*Dependency]bool{d: true}
	for i := 0; i < len(chain); i++ {
		for _, before := range chain[i].Before() {
			if !seen[before] {
				seen[before] = true
				chain = append(chain, before)
			}
		}
	}
	return chain
}
