package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

func measureStart(l *lab) {
	takeAMillisecond := func(context.Context) error { time.Sleep(time.Millisecond); return nil }
	for _, c := range []struct {
		name    string
		connect func(context.Context) error
	}{{"at once", pass}, {"in 1 ms", takeAMillisecond}} {
		for _, n := range l.dependencies {
			l.cost(fmt.Sprintf("Time to ready, %d critical that connect %s, compared with plain fx", n, c.name), l.compare(l.rounds,
				timeToReady(func() *fx.App { return newApp("", critical(driver(c.connect)).times(n)) }),
				timeToReady(func() *fx.App { return newPlainApp(plain(c.connect).times(n)) })), noTarget)
		}
	}
	measureLag(l)

	ours := func(declarations fx.Option) *fx.App { return newApp("", declarations) }
	for _, c := range []struct {
		name   string
		wiring wiring
		build  func(fx.Option) *fx.App
		target target
	}{
		{"critical", critical(driver(pass)), ours, atMost(1.2)},
		{"critical with `Dial`", critical(dialler(pass)), ours, atMost(1.2)},
		{"optional", optional(driver(pass)), ours, atMost(1.2)},
		{"in plain fx", plain(pass), func(o fx.Option) *fx.App { return newPlainApp(o) }, noTarget},
	} {
		// Either turn builds as many dependencies and keeps them, so that the
		// collector has the same work in both.
		each := func(n int) turn {
			return func() float64 {
				apps := make([]*fx.App, l.most()/n)
				runtime.GC()
				began := time.Now()
				for i := range apps {
					apps[i] = c.build(c.wiring.times(n))
				}
				return float64(time.Since(began)) / float64(len(apps)*n)
			}
		}
		l.cost(fmt.Sprintf("`fx.New` for each of %d %s, compared with each of %d", l.most(), c.name, l.most()/10),
			l.compare(l.rounds, each(l.most()), each(l.most()/10)), c.target)
	}
}

// timeToReady runs from the first declaration to the end of Start.
func timeToReady(build func() *fx.App) turn {
	return func() float64 {
		runtime.GC()
		began := time.Now()
		app := build()
		within(app.Start)
		took := time.Since(began)
		within(app.Stop)
		return float64(took)
	}
}

// measureLag times from the slowest critical dependency's answer to readiness.
// It has no peer: plain fx would never start.
func measureLag(l *lab) {
	hang := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	lags := make([]float64, 3*l.rounds)
	for i := range lags {
		var answered atomic.Pointer[time.Time]
		var s *lifecycle.Service
		app := newApp("", fx.Populate(&s), optional(dialler(hang)).times(100),
			critical(dialler(pass))("cache"),
			deps.Critical("db", patience, driver(func(context.Context) error {
				time.Sleep(10 * time.Millisecond)
				answered.Store(new(time.Now()))
				return nil
			})))
		within(app.Start)
		l.expect(s.Ready(), "the service started, but is not ready")
		lags[i] = float64(time.Since(*answered.Load()))
		within(app.Stop)
	}
	l.checkAnswers()
	slices.Sort(lags)
	median := quantile(lags, 0.5)
	limit := atMost(5)
	limit.text += " ms"
	l.row("Ready after the slowest critical one, while 100 optional ones hang", duration(median), "",
		fmt.Sprintf("%s (worst %s)", duration(median), duration(slices.Max(lags))), median/float64(time.Millisecond), limit)
}
