package main

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/alexliesenfeld/health"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

// A footprint is what a process holds on to.
type footprint struct{ heapKiB, stackKiB, goroutines float64 }

func currentFootprint() footprint {
	// The pause lets finished goroutines exit. The second collection empties sync.Pools.
	time.Sleep(50 * time.Millisecond)
	runtime.GC()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return footprint{float64(m.HeapAlloc) / 1024, float64(m.StackInuse) / 1024, float64(runtime.NumGoroutine())}
}

// idleCost returns what each of n dependencies adds to an application with none.
// Every application stays up until the section ends, so that none reuses
// another's stacks.
func idleCost(n int, start func(n int)) footprint {
	f0 := currentFootprint()
	start(0)
	f1 := currentFootprint()
	start(n)
	f2 := currentFootprint()
	each := func(before, none, all float64) float64 { return ((all - none) - (none - before)) / float64(n) }
	return footprint{
		each(f0.heapKiB, f1.heapKiB, f2.heapKiB),
		each(f0.stackKiB, f1.stackKiB, f2.stackKiB),
		math.Round(100*each(f0.goroutines, f1.goroutines, f2.goroutines)) / 100, // os/signal starts one, once.
	}
}

func measureIdle(l *lab) {
	keep := func(app *fx.App) {
		within(app.Start)
		l.cleanup(func() { within(app.Stop) })
	}
	peer := idleCost(l.most(), func(n int) {
		keep(newPlainApp(plain(pass).times(n)))
		checker := periodicChecker(n)
		l.cleanup(checker.Stop)
		await("the peer's checks", func() bool { return checker.Check(context.Background()).Status == health.StatusUp })
	})

	for _, c := range []struct {
		name   string
		wiring wiring
	}{{"critical", critical(driver(pass))}, {"optional", optional(driver(pass))}} {
		ours := idleCost(l.most(), func(n int) {
			var registry *deps.Registry
			keep(newApp("", admin.Module(admin.Config{}), c.wiring.times(n), fx.Populate(&registry)))
			await("all to be up", func() bool {
				return !slices.ContainsFunc(registry.Snapshot(), func(s deps.Status) bool { return s.State != deps.Up })
			})
		})
		each := " for each " + c.name + " dependency"
		l.amount("KiB of heap and stack"+each, ours.heapKiB+ours.stackKiB, peer.heapKiB+peer.stackKiB, under(32))
		l.amount("KiB of stack alone"+each, ours.stackKiB, peer.stackKiB, noTarget)
		l.amount("Goroutines"+each, ours.goroutines, peer.goroutines, atMost(2))
	}
}
