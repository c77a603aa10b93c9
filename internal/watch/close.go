package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
)

// Drain ends all checks and consumers. Handles keep the state that they have.
func (r *Registry) Drain() { r.endChecks() }

// Close closes every dependency by the deadline, side by side except where
// After orders them. An optional one gets one AttemptTimeout at most, and so do
// all if hurried. Only a critical one's failure is returned; each is logged.
func (r *Registry) Close(ctx context.Context, deadline time.Time, hurried bool) error {
	r.Drain()
	r.mu.Lock()
	again := r.closed
	r.closed = true
	r.mu.Unlock()
	if again {
		return nil
	}

	all := r.All()
	later := make(map[*Dependency][]*Dependency)
	closed := make(map[*Dependency]chan struct{}, len(all))
	for _, d := range all {
		closed[d] = make(chan struct{})
		for _, before := range d.Before() {
			later[before] = append(later[before], d)
		}
	}
	one := func(*Dependency) int { return 1 }
	turn := heaviest(func(d *Dependency) []*Dependency { return later[d] }, one)
	toGo := heaviest((*Dependency).Before, one)
	capped := func(d *Dependency) bool { return hurried || !d.Critical }
	cappedToGo := heaviest((*Dependency).Before, func(d *Dependency) int { return int(oneIf(capped(d))) })

	began := time.Now()
	errs := make([]error, len(all))
	var wg sync.WaitGroup
	for i, d := range all {
		// Each link of a chain has a share, so one that hangs leaves the rest theirs.
		share := deadline.Sub(began) / time.Duration(turn(d)+toGo(d)-1)
		if capped(d) {
			share = min(share, d.AttemptTimeout/time.Duration(max(turn(d)+cappedToGo(d)-1, 1)))
		}
		latest := began.Add(share * time.Duration(turn(d)))
		// A refused application may have a cycle, where turns do not rise.
		first := slices.DeleteFunc(slices.Clone(later[d]), func(other *Dependency) bool { return turn(other) >= turn(d) })
		wg.Go(func() {
			defer close(closed[d])
			for _, other := range first {
				<-closed[other] // It ends within its own share, which may be longer than ours.
			}
			if err := d.close(ctx, time.Now().Add(max(time.Until(latest), share))); err != nil && d.Critical {
				errs[i] = fmt.Errorf("%v did not close cleanly: %w", d.Spec, err)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (d *Dependency) close(ctx context.Context, deadline time.Time) error {
	d.mu.Lock()
	s := d.session
	d.session = nil
	close(d.closing)
	d.mu.Unlock()

	var err error
	if s != nil {
		s.retire()
		select {
		case <-s.idle:
		case <-time.After(min(time.Until(deadline), d.AttemptTimeout) / 2):
		}
		err = d.closeClient(ctx, s.driver, s.client, deadline)
	}
	// Old clients report their own failures; this only waits for them.
	_ = bounded.Until(ctx, deadline, func(context.Context) error { d.tasks.Wait(); return nil }, nil)

	d.mu.Lock()
	defer d.mu.Unlock()
	d.moveTo(Stopped, err)
	return err
}
