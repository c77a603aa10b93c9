package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

// The dependency is a pool of connections, each of which a query holds for queryTakes.
const (
	poolSize   = 4
	queryTakes = 50 * time.Millisecond
	capacity   = float64(poolSize * time.Second / queryTakes)
	// burstSize is a number of calls that the pool serves in well under callTimeout.
	burstSize = 100
)

// overloads are the loads, as multiples of the capacity.
var overloads = []float64{0.5, 1.1, 2, 5, 10}

// A caller is a way of waiting for an answer.
type caller struct {
	name string
	// hangsUp is when it cancels its call, which no deadline announces. Zero means never.
	hangsUp time.Duration
}

var callers = []caller{{"Callers wait 2 s", 0}, {"Callers hang up after 1 s", time.Second}}

func measureOverload(l *lab) {
	server := servers.Postgres(serverOwner{lab: l}, "max_connections=300")
	url := server.URL(server.Addr())

	var plots []plot
	for _, c := range callers {
		p := plot{title: c.name}
		for _, times := range overloads {
			goodput := l.offer(url, c, arrivals(times*capacity, l.overload), l.overload)
			for i := range goodput {
				goodput[i] /= l.overload.Seconds()
			}
			l.reportOverload(fmt.Sprintf("%s, %v× the capacity", c.name, times), goodput, tunedCap)
			p.goodput = append(p.goodput, goodput)
		}
		plots = append(plots, p)
	}
	served := l.offer(url, callers[0], make([]time.Duration, burstSize), callTimeout)
	l.reportOverload(fmt.Sprintf("Calls served of %d at once", burstSize), served, plainPool)
	if l.chart != "" {
		must(writeChart(l.chart, plots))
	}
}

// reportOverload compares the worse of readyfx's two figures with that of the best.
func (l *lab) reportOverload(what string, figures []float64, best int) {
	var others []string
	for i := plainPool; i < len(contenders); i++ {
		others = append(others, fmt.Sprintf("%s %.0f", contenders[i].name, figures[i]))
	}
	share := min(figures[onPgx], figures[onSQL]) / max(figures[best], 1)
	l.row(what, fmt.Sprintf("%.0f, %.0f", figures[onPgx], figures[onSQL]), strings.Join(others, ", "),
		fmt.Sprintf("%.2f× %s", share, contenders[best].name), share, atLeast(0.9))
}

// arrivals returns the times of calls that come at random, whatever became of earlier ones.
func arrivals(perSecond float64, lasts time.Duration) (times []time.Duration) {
	random := rand.New(rand.NewPCG(1, 2))
	for at := time.Duration(0); at < lasts; at += time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)) {
		times = append(times, at)
	}
	return times
}

// offer makes the same calls through a new one of each contender, side by side so that
// all get the same machine. It returns how many each has served within the window.
func (l *lab) offer(url string, c caller, times []time.Duration, window time.Duration) []float64 {
	run := &lab{effort: l.effort, report: l.report}
	defer run.cleanUp()
	queries := make([]query, len(contenders))
	for i, contender := range contenders {
		queries[i] = contender.open(run, url)
		warmUp(queries[i])
	}

	served := make([]atomic.Int64, len(queries))
	var calls sync.WaitGroup
	began := time.Now()
	for _, at := range times {
		time.Sleep(at - time.Since(began))
		for i, q := range queries {
			calls.Go(func() {
				if c.call(q) == nil && time.Since(began) <= window {
					served[i].Add(1)
				}
			})
		}
	}
	calls.Wait()
	counts := make([]float64, len(served))
	for i := range served {
		counts[i] = float64(served[i].Load())
	}
	return counts
}

// warmUp opens the pool's connections.
func warmUp(q query) {
	results := make(chan error, poolSize)
	for range poolSize {
		go func() { results <- q(context.Background()) }()
	}
	for range poolSize {
		must(<-results)
	}
}

func (c caller) call(q query) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if c.hangsUp > 0 {
		defer time.AfterFunc(c.hangsUp, cancel).Stop()
	}
	return q(ctx)
}
