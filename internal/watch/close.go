package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
)

// Close ends the checks, and closes every dependency by the deadline, side by side
// except where After orders them. If hurried, one whose handle was never used gets
// one AttemptTimeout at most. The error names those that may have lost data; each failure is logged.
func (r *Registry) Close(ctx context.Context, deadline time.Time, hurried bool) error {
	r.Drain()
	r.endWorking(nil)
	r.endChecks()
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

	began := time.Now()
	errs := make([]error, len(all))
	var wg sync.WaitGroup
	for i, d := range all {
		// Each link of a chain is waited for during an equal share of the time, so one
		// that hangs leaves the rest theirs. It may itself go on until the deadline.
		share := deadline.Sub(began) / time.Duration(turn(d)+toGo(d)-1)
		ownTurn := began.Add(share * time.Duration(turn(d)-1))
		// A refused application may have a cycle, where turns do not rise.
		first := slices.DeleteFunc(slices.Clone(later[d]), func(other *Dependency) bool { return turn(other) >= turn(d) })
		wg.Go(func() {
			defer close(closed[d])
			for _, other := range first {
				patience := time.Until(ownTurn)
				if !other.mayHoldData() {
					patience = min(patience, other.AttemptTimeout)
				}
				select {
				case <-closed[other]:
				case <-time.After(patience):
				}
			}
			errs[i] = d.close(ctx, deadline, hurried)
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

// EndChecks ends the checks of a Provided client for good, since its owner is about
// to close it.
func (d *Dependency) EndChecks() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopWatcher()
	d.launched = false
}

// markUsed notes that the service has been given the client.
func (d *Dependency) markUsed() {
	if !d.used.Load() {
		d.used.Store(true)
	}
}

// mayHoldData is false of an optional client that nobody has ever been given.
func (d *Dependency) mayHoldData() bool { return d.Critical || d.used.Load() }

func (d *Dependency) close(ctx context.Context, deadline time.Time, hurried bool) error {
	d.Flush(ctx, deadline) // A Provided client may have no OnStop hook.
	d.mu.Lock()
	s := d.session
	d.session = nil
	close(d.closing)
	d.expireWarnings()
	d.mu.Unlock()

	unreachable := d.State() != Up && !d.mayHoldData()
	if soon := time.Now().Add(d.AttemptTimeout); (hurried && !d.used.Load() || unreachable) && soon.Before(deadline) {
		deadline = soon
	}
	// Running calls get all the time but a tail, which is for the flush.
	defer time.AfterFunc(time.Until(bounded.BeforeTail(deadline)), func() { close(d.cutoff) }).Stop()

	var err error
	if s != nil {
		s.retire()
		select {
		case <-s.users.idle:
		case <-d.cutoff:
			d.log(slog.LevelWarn, "a client is closed under running calls: end them before the stop, or raise fx.StopTimeout", nil,
				append(d.attrs(), slog.Int("calls", s.users.count()))...)
		}
		err = d.closeClient(ctx, s.driver, s.client, deadline)
	}
	// Old clients report their own failures; this only waits for them.
	_ = bounded.Until(ctx, deadline, func(context.Context) error { d.tasks.Wait(); return nil }, nil)
	d.abandonOldClients()

	d.mu.Lock()
	defer d.mu.Unlock()
	d.moveTo(Stopped, err)
	if err == nil || unreachable || errors.Is(err, bounded.ErrAbandoned) && !d.mayHoldData() {
		return nil
	}
	return fmt.Errorf("%v did not close cleanly: %w", d.Spec, err)
}
