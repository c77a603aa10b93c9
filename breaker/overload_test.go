package breaker_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

const (
	ms      = time.Millisecond
	sec     = time.Second
	forever = time.Duration(math.MaxInt64)
)

var seeds = flag.Uint64("seeds", 1, "run each simulation of an overload with this many seeds")

type costFunc = func(time.Duration, *rand.Rand) time.Duration

// eachSeed runs a simulation for each seed, and hands it to check.
func eachSeed(t *testing.T, name string, srv server, load traffic, check func(*testing.T, *simulation)) {
	for seed := range *seeds {
		t.Run(fmt.Sprintf("%s/seed %d", name, seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { check(t, simulate(seed, srv, load)) })
		})
	}
}

func (s *simulation) wantGoodput(t *testing.T, from, to time.Duration, least float64) {
	t.Helper()
	got := s.goodput(from, to)
	if t.Logf("%.1f calls a second from %v to %v", got, from, to); got < least {
		t.Errorf("want %.1f or more", least)
	}
}

func (s *simulation) wantClosed(t *testing.T) {
	t.Helper()
	if len(s.openedAt) > 0 {
		t.Errorf("the circuit opened at %v", s.openedAt)
	}
}

// around returns costs that are spread evenly within spread of their mean.
func around(mean, spread time.Duration) costFunc {
	return func(_ time.Duration, r *rand.Rand) time.Duration {
		return mean - spread + time.Duration(r.Int64N(int64(2*spread)))
	}
}

// mix returns a slow cost for that share of the calls.
func mix(quick, slow time.Duration, share float64) costFunc {
	return func(_ time.Duration, r *rand.Rand) time.Duration {
		if r.Float64() < share {
			return slow
		}
		return quick
	}
}

// during changes the cost for a while.
func during(from, to time.Duration, then, otherwise costFunc) costFunc {
	return func(at time.Duration, r *rand.Rand) time.Duration {
		if from <= at && at < to {
			return then(at, r)
		}
		return otherwise(at, r)
	}
}

func stepAt(when time.Duration, before, after float64) func(time.Duration) float64 {
	return func(at time.Duration) float64 {
		if at < when {
			return before
		}
		return after
	}
}

func TestNothingIsRefusedThatCouldFinish(t *testing.T) {
	pool := server{workers: 4, cost: takes(50 * ms)}
	longTail := func(_ time.Duration, r *rand.Rand) time.Duration {
		return min(time.Duration(float64(300*ms)*math.Exp(0.7*r.NormFloat64())), 1900*ms)
	}
	burst := func(calls int) map[time.Duration]int { return map[time.Duration]int{3 * sec: calls, 6 * sec: calls} }
	for name, c := range map[string]struct {
		server
		perSecond func(time.Duration) float64
		bursts    map[time.Duration]int
	}{
		"below capacity":                 {pool, steady(72), nil},
		"bursts that fit":                {pool, steady(10), burst(140)},
		"a rush that fits":               {pool, stepAt(1500*ms, 160, 20), nil},
		"5,000 at once on a large pool":  {server{workers: 500, cost: takes(100 * ms)}, steady(20), map[time.Duration]int{3 * sec: 5000}},
		"bursts of slow calls":           {server{cost: takes(1500 * ms)}, steady(10), burst(1000)},
		"quick and slow calls":           {server{cost: mix(ms, 1800*ms, 0.3)}, steady(100), burst(600)},
		"mostly slow calls":              {server{cost: mix(50*ms, 1500*ms, 0.9)}, steady(200), nil},
		"quick and slow calls in a pool": {server{workers: 20, cost: mix(5*ms, sec, 0.1)}, steady(130), nil},
		"twenty times the traffic":       {server{cost: longTail}, stepAt(8*sec, 30, 600), nil},
		"a server that turns slow":       {server{cost: during(3*sec, forever, around(1450*ms, 450*ms), takes(50*ms))}, steady(200), nil},
		"a burst on a slowed server":     {server{cost: during(sec, forever, takes(sec), takes(50*ms))}, steady(100), map[time.Duration]int{8 * sec: 1000}},
		"more and slower calls at once":  {server{cost: during(8*sec, forever, around(300*ms, 100*ms), takes(50*ms))}, stepAt(8*sec, 100, 1000), nil},
		"a tenant whose calls time out":  {server{cost: mix(10*ms, time.Minute, 0.1)}, steady(100), nil},
		"a slow server with few calls":   {server{cost: during(3*sec, forever, around(1800*ms, 100*ms), takes(50*ms))}, steady(4), nil},
		"a server near the timeout":      {server{cost: around(1750*ms, 300*ms)}, steady(50), nil},
	} {
		eachSeed(t, name, c.server, traffic{lasts: 10 * sec, perSecond: c.perSecond, bursts: c.bursts}, func(t *testing.T, s *simulation) {
			if refused := s.count(breaker.ErrFull, 0, forever); refused > 0 {
				t.Errorf("%d of %d calls were refused", refused, len(s.records))
			}
		})
	}
}

func TestOverloadKeepsTheCapacity(t *testing.T) {
	for name, srv := range map[string]server{
		"in order":          {workers: 4, cost: takes(50 * ms)},
		"uneven calls":      {workers: 4, cost: around(50*ms, 45*ms)},
		"in any order":      {workers: 4, cost: takes(50 * ms), anyOrder: true},
		"reconnecting":      {workers: 4, cost: takes(50 * ms), reconnects: 30 * ms},
		"abandoned work on": {workers: 4, cost: takes(50 * ms), finishes: true},
	} {
		for _, times := range []float64{1.1, 2, 10} {
			for _, hangUp := range []time.Duration{0, sec} {
				lasts := max(time.Duration(40/times*float64(sec)), 12*sec)
				load := traffic{lasts: lasts, perSecond: steady(80 * times), hangUp: hangUp}
				eachSeed(t, fmt.Sprintf("%s/%v times/hang up after %v", name, times, hangUp), srv, load, func(t *testing.T, s *simulation) {
					from := time.Duration(0)
					if srv.finishes { // It first works off what was admitted before the queue was seen.
						from = 7 * sec
					}
					s.wantGoodput(t, from, lasts, 72)
					s.wantClosed(t)
				})
			}
		}
	}
}

// Two calls in a row take the whole timeout, so there is next to no room for a queue.
func TestOverloadOfSlowCallsKeepsTheCapacity(t *testing.T) {
	reports := during(3*sec, forever, mix(2*ms, 1005*ms, 0.9), takes(2*ms))
	slower := func(cost time.Duration) server {
		return server{workers: 4, cost: during(3*sec, forever, around(cost, 15*ms), takes(2*ms)), reconnects: 30 * ms}
	}
	for name, c := range map[string]struct {
		server
		least float64
	}{
		"reconnecting":          {server{workers: 4, cost: reports, reconnects: 30 * ms}, 3.6},
		"in any order":          {server{workers: 4, cost: reports, anyOrder: true}, 3.6},
		"over half the timeout": {slower(1100 * ms), 0.9 * 4 / 1.1},
		// The fifth call, which is always admitted, is often lost here.
		"most of the timeout": {slower(1400 * ms), 0.7 * 4 / 1.4},
	} {
		eachSeed(t, name, c.server, traffic{lasts: 40 * sec, perSecond: stepAt(3*sec, 2, 24)}, func(t *testing.T, s *simulation) {
			s.wantGoodput(t, 10*sec, 40*sec, c.least)
			s.wantClosed(t)
		})
	}
}

func TestSheddingFollowsTheCapacity(t *testing.T) {
	cost := during(5*sec, 20*sec, takes(500*ms), takes(50*ms))
	for _, perSecond := range []float64{60, 160} {
		for _, hangUp := range []time.Duration{0, sec} {
			for _, anyOrder := range []bool{false, true} {
				name := fmt.Sprintf("%v a second/hang up after %v/in any order %v", perSecond, hangUp, anyOrder)
				load := traffic{lasts: 30 * sec, perSecond: steady(perSecond), hangUp: hangUp}
				eachSeed(t, name, server{workers: 4, cost: cost, anyOrder: anyOrder}, load, func(t *testing.T, s *simulation) {
					s.wantGoodput(t, 10*sec, 20*sec, 7.2)
					s.wantGoodput(t, 25*sec, 30*sec, 0.85*min(perSecond, 80))
					s.wantClosed(t)
					if refused := s.count(breaker.ErrFull, 25*sec, forever); perSecond < 80 && refused > 0 {
						t.Errorf("%d calls were refused after the capacity had returned", refused)
					}
				})
			}
		}
	}
}

func TestACallerWithMoreTimeIsAdmittedWhereOneWithLessIsRefused(t *testing.T) {
	load := traffic{lasts: 15 * sec, perSecond: steady(160), deadline: mixedDeadlines}
	eachSeed(t, "mixed deadlines", server{workers: 4, cost: takes(50 * ms)}, load, func(t *testing.T, s *simulation) {
		s.wantGoodput(t, 5*sec, 15*sec, 72)
		for _, r := range s.records {
			if r.began > 8*sec && r.deadline > 0 && r.err != nil && !errors.Is(r.err, breaker.ErrFull) {
				t.Fatalf("a call at %v waited for its deadline: %v", r.began, r.err)
			}
		}
	})
}

func mixedDeadlines(r *rand.Rand) time.Duration { return mix(0, 300*ms, 0.3)(0, r) }

func TestAnOutageOpensTheCircuitAsPromptlyAsWithoutShedding(t *testing.T) {
	for _, perSecond := range []float64{20, 70} {
		srv := server{workers: 4, cost: during(5*sec, forever, takes(time.Hour), takes(50*ms))}
		eachSeed(t, fmt.Sprint(perSecond, " a second"), srv, traffic{lasts: 9 * sec, perSecond: steady(perSecond)}, func(t *testing.T, s *simulation) {
			if len(s.openedAt) == 0 || s.openedAt[0] > 7500*ms {
				t.Errorf("opened at %v, want one timeout after the hang at 5s", s.openedAt)
			}
		})
	}
	srv := server{workers: 4, cost: during(5*sec, forever, takes(time.Hour), takes(50*ms))}
	eachSeed(t, "during an overload", srv, traffic{lasts: 12 * sec, perSecond: steady(160)}, func(t *testing.T, s *simulation) {
		if len(s.openedAt) == 0 || s.openedAt[0] > 9500*ms {
			t.Errorf("opened at %v, want two timeouts after the hang at 5s", s.openedAt)
		}
	})
}

func TestSheddingStopsWhereItDoesNotHelp(t *testing.T) {
	load := traffic{lasts: 30 * sec, perSecond: steady(100), hangUp: 300 * ms}
	eachSeed(t, "impatient callers", server{cost: around(320*ms, 100*ms)}, load, func(t *testing.T, s *simulation) {
		if refused := s.count(breaker.ErrFull, 8*sec, forever); refused > 0 {
			t.Errorf("%d calls were refused after 8s", refused)
		}
	})
}

func TestCallsThatHangForGoodAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		timeout time.Duration
		most    int
	}{"with a deadline": {0, 600}, "without": {-1, 1200}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := breaker.New("server", breaker.Config{Timeout: c.timeout})
				released := make(chan struct{})
				var calls sync.WaitGroup
				hung := make(chan struct{}, 3000)
				for range cap(hung) {
					calls.Go(func() {
						_ = b.Do(t.Context(), func(context.Context) error { hung <- struct{}{}; <-released; return nil })
					})
					time.Sleep(100 * ms)
				}
				if len(hung) > c.most {
					t.Errorf("%d calls hang, want at most %d", len(hung), c.most)
				}
				close(released)
				calls.Wait()
				if err := b.Do(t.Context(), func(context.Context) error { return nil }); err != nil {
					t.Errorf("once they have returned: %v", err)
				}
			})
		})
	}
}
