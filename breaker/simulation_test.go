package breaker_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

// A server is a simulated dependency: a pool of workers behind a queue.
type server struct {
	// workers is the size of the pool, or zero if there is no limit.
	workers int
	// cost returns how long the work takes that begins at that time.
	cost func(at time.Duration, random *rand.Rand) time.Duration
	// anyOrder serves a random waiter, as database/sql does.
	anyOrder bool
	// finishes goes on with the work of a caller who has left, as most HTTP servers do.
	finishes bool
	// reconnects is how long a worker is lost when its caller leaves, as pgx's connection is.
	reconnects time.Duration
}

func takes(d time.Duration) func(time.Duration, *rand.Rand) time.Duration {
	return func(time.Duration, *rand.Rand) time.Duration { return d }
}

// traffic is what the callers do.
type traffic struct {
	lasts time.Duration
	// perSecond gives the rate of calls, which arrive at random.
	perSecond func(at time.Duration) float64
	// bursts are further calls that arrive within a few milliseconds.
	bursts map[time.Duration]int
	// hangUp is when callers cancel, or zero.
	hangUp time.Duration
	// deadline gives a caller's own, or zero. It may be nil.
	deadline func(*rand.Rand) time.Duration
}

func steady(perSecond float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return perSecond }
}

// A record is one call, with times from the start of the simulation.
type record struct {
	began, ended, deadline time.Duration
	err                    error
}

type simulation struct {
	server
	began time.Time
	tasks sync.WaitGroup

	mu       sync.Mutex
	random   *rand.Rand
	busy     int
	waiting  []chan struct{}
	records  []record
	openedAt []time.Duration
}

// simulate runs the traffic through a default breaker. Call it in a bubble.
func simulate(seed uint64, srv server, load traffic) *simulation {
	s := &simulation{server: srv, began: time.Now(), random: rand.New(rand.NewPCG(seed, 1))}
	b := breaker.New("server", breaker.Config{OnChange: func(_, to breaker.State) {
		if to == breaker.Open {
			s.locked(func() { s.openedAt = append(s.openedAt, s.now()) })
		}
	}})
	random := rand.New(rand.NewPCG(seed, 2))
	var arrivals []time.Duration
	for at := time.Duration(0); at < load.lasts; at += time.Duration(random.ExpFloat64() / load.perSecond(at) * float64(time.Second)) {
		arrivals = append(arrivals, at)
	}
	for at, calls := range load.bursts {
		for i := range calls {
			arrivals = append(arrivals, at+time.Duration(i)*time.Microsecond)
		}
	}
	slices.Sort(arrivals)
	for _, at := range arrivals {
		time.Sleep(at - s.now())
		r := record{began: at}
		if load.deadline != nil {
			r.deadline = load.deadline(random)
		}
		s.tasks.Go(func() { s.call(b, r, load.hangUp) })
	}
	s.tasks.Wait()
	return s
}

func (s *simulation) now() time.Duration { return time.Since(s.began) }

func (s *simulation) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

func (s *simulation) call(b *breaker.Breaker, r record, hangUp time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if hangUp > 0 {
		defer time.AfterFunc(hangUp, cancel).Stop()
	}
	if r.deadline > 0 {
		ctx, cancel = context.WithTimeout(ctx, r.deadline)
		defer cancel()
	}
	r.err = b.Do(ctx, func(ctx context.Context) error {
		if !s.finishes {
			return s.serve(ctx)
		}
		served := make(chan error, 1)
		s.tasks.Go(func() { served <- s.serve(context.WithoutCancel(ctx)) })
		select {
		case err := <-served:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	r.ended = s.now()
	s.locked(func() { s.records = append(s.records, r) })
}

func (s *simulation) serve(ctx context.Context) (err error) {
	turn := make(chan struct{})
	s.locked(func() { s.waiting = append(s.waiting, turn); s.dispatch() })
	defer s.locked(func() {
		if i := slices.Index(s.waiting, turn); i >= 0 {
			s.waiting = slices.Delete(s.waiting, i, i+1)
			return
		}
		lost := time.Duration(0)
		if err != nil {
			lost = s.reconnects
		}
		s.tasks.Go(func() {
			time.Sleep(lost)
			s.locked(func() { s.busy--; s.dispatch() })
		})
	})
	select {
	case <-turn:
	case <-ctx.Done():
		return ctx.Err()
	}
	var cost time.Duration
	s.locked(func() { cost = s.cost(s.now(), s.random) })
	select {
	case <-time.After(cost):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dispatch is called with s.mu held.
func (s *simulation) dispatch() {
	for len(s.waiting) > 0 && (s.workers == 0 || s.busy < s.workers) {
		next := 0
		if s.anyOrder {
			next = s.random.IntN(len(s.waiting))
		}
		close(s.waiting[next])
		s.waiting = slices.Delete(s.waiting, next, next+1)
		s.busy++
	}
}

// count returns how many calls ended in that time with an error that matches target.
func (s *simulation) count(target error, from, to time.Duration) (calls int) {
	for _, r := range s.records {
		if from <= r.ended && r.ended < to && errors.Is(r.err, target) {
			calls++
		}
	}
	return calls
}

// goodput returns the successful calls a second.
func (s *simulation) goodput(from, to time.Duration) float64 {
	return float64(s.count(nil, from, to)) / (to - from).Seconds()
}
