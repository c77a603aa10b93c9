package breaker_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/breaker"
)

// legalChanges are the only changes of state that a circuit may make.
var legalChanges = []string{"closed>open", "open>half-open", "half-open>closed", "half-open>open"}

// A journal has no lock, so that the race detector sees overlapping calls of OnChange.
type journal struct {
	t       *testing.T
	last    breaker.State
	changes []string
}

func (j *journal) add(from, to breaker.State) {
	change := from.String() + ">" + to.String()
	if from != j.last || !slices.Contains(legalChanges, change) {
		j.t.Errorf("%s cannot follow %v", change, j.last)
	}
	j.last, j.changes = to, append(j.changes, change)
}

func (j *journal) want(changes ...string) {
	j.t.Helper()
	if !slices.Equal(j.changes, changes) {
		j.t.Errorf("changes are %v, want %v", j.changes, changes)
	}
}

func TestOnChange(t *testing.T) {
	bubble(t, "hears every transition, and none while idle", func(t *testing.T) {
		j := journal{t: t}
		b := halfOpen(t, breaker.Config{OnChange: j.add})
		time.Sleep(time.Hour)
		j.want("closed>open")
		repeat(t, b, 1, fail)
		time.Sleep(openFor)
		repeat(t, b, 2, succeed)
		j.want("closed>open", "open>half-open", "half-open>open", "open>half-open", "half-open>closed")
	})
	bubble(t, "may call the breaker", func(t *testing.T) {
		j := journal{t: t}
		var b *breaker.Breaker
		b = breaker.New("db", breaker.Config{Failures: 1, MaxConcurrent: 1, OnChange: func(from, to breaker.State) {
			if to == breaker.Open {
				wantState(t, b, breaker.Open)
				time.Sleep(openFor)
				repeat(t, b, 1, succeed)
			}
			j.add(from, to)
		}})
		repeat(t, b, 1, fail)
		j.want("closed>open", "open>half-open", "half-open>closed")
	})
	bubble(t, "may panic", func(t *testing.T) {
		j := journal{t: t}
		b := breaker.New("db", breaker.Config{Failures: 1, MaxConcurrent: 1, OnChange: func(from, to breaker.State) {
			j.add(from, to)
			panic(to.String())
		}})
		wantPanic(t, "open", func() { _ = b.Do(t.Context(), fail) })
		time.Sleep(openFor)
		wantPanic(t, "half-open", func() { _ = b.Do(t.Context(), succeed) })
		wantPanic(t, "closed", func() { _ = b.Do(t.Context(), succeed) })
		repeat(t, b, 1, succeed)
		j.want("closed>open", "open>half-open", "half-open>closed")
	})
	bubble(t, "a panic loses no waiting change", func(t *testing.T) {
		j := journal{t: t}
		var b *breaker.Breaker
		b = breaker.New("db", breaker.Config{Failures: 1, OnChange: func(from, to breaker.State) {
			j.add(from, to)
			if to == breaker.Open {
				time.Sleep(openFor)
				repeat(t, b, 1, succeed)
				panic("OnChange")
			}
		}})
		wantPanic(t, "OnChange", func() { _ = b.Do(t.Context(), fail) })
		j.want("closed>open", "open>half-open", "half-open>closed")
	})
	bubble(t, "a stuck one holds up no other caller, and its backlog is bounded", func(t *testing.T) {
		j := journal{t: t}
		release := make(chan struct{})
		b := breaker.New("db", breaker.Config{Failures: 1, OnChange: func(from, to breaker.State) {
			<-release
			j.add(from, to)
		}})
		go func() { _ = b.Do(t.Context(), fail) }()
		synctest.Wait()
		for range 1000 {
			time.Sleep(openFor)
			repeat(t, b, 1, succeed)
			repeat(t, b, 1, fail)
		}
		close(release)
		synctest.Wait()
		if len(j.changes) > 70 || j.last != breaker.Open {
			t.Errorf("%d changes, ending in %v", len(j.changes), j.last)
		}
	})
}

func TestConcurrentCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const places = 4
		j := journal{t: t}
		b := breaker.New("db", breaker.Config{Failures: 2, MaxConcurrent: places, OpenFor: 2 * time.Millisecond, OnChange: j.add})
		var running atomic.Int32
		var callers sync.WaitGroup
		for seed := range uint64(16) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 500 {
					ctx, cancel := context.WithCancel(t.Context())
					_ = b.Do(ctx, func(context.Context) error {
						if n := running.Add(1); n > places {
							t.Errorf("%d calls at once", n)
						}
						defer running.Add(-1)
						time.Sleep(time.Duration(random.IntN(4)) * time.Millisecond)
						if random.IntN(5) == 0 {
							cancel()
						}
						return []error{nil, errSick}[random.IntN(2)]
					})
					cancel()
					time.Sleep(time.Millisecond)
				}
			})
		}
		callers.Wait()

		time.Sleep(time.Second)
		repeat(t, b, 1, succeed)
		for range places {
			allow(t.Context(), t, b)
		}
		if j.last != breaker.Closed {
			t.Errorf("OnChange last heard %v", j.last)
		}
		for _, change := range legalChanges {
			if !slices.Contains(j.changes, change) {
				t.Errorf("%s never happened", change)
			}
		}
	})
}
