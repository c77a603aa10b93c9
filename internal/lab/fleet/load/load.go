// Package load sends steady traffic to a fleet of replicas, and records what came of each request.
package load

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// A Route is a method and a path of the replica.
type Route string

// These are the replica's routes.
const (
	Catalog  Route = "GET /catalog"  // It needs nothing.
	Orders   Route = "POST /orders"  // It inserts a row, and publishes an event if it can.
	Checkout Route = "GET /checkout" // It reads a flag.
	Reports  Route = "GET /report"   // It holds a database connection for a second.
	Jobs     Route = "POST /jobs"    // It needs the replica's worker.
)

// A Lane is the load on one route. Its clients each have one request open at most, so they fall
// below the rate when answers are slow.
type Lane struct {
	Route              Route
	Clients, PerSecond int
}

// A Run is load in progress. It is safe for concurrent use.
type Run struct {
	began   time.Time
	cancel  context.CancelFunc
	clients sync.WaitGroup

	mu  sync.Mutex
	log Log
}

// Start sends the lanes' requests to addr, until Stop is called or ctx ends. The log grows for that long.
func Start(ctx context.Context, addr string, lanes ...Lane) *Run {
	r := &Run{began: time.Now()}
	ctx, r.cancel = context.WithCancel(ctx)
	for _, lane := range lanes {
		for range lane.Clients {
			r.clients.Go(func() { r.drive(ctx, addr, lane) })
		}
	}
	return r
}

// Elapsed returns the present time on the clock of [Answer.At].
func (r *Run) Elapsed() time.Duration { return time.Since(r.began) }

// Log returns the answers so far.
func (r *Run) Log() Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.log)
}

// Stop lets the open requests finish, and returns every answer.
func (r *Run) Stop() Log {
	r.cancel()
	r.clients.Wait()
	return r.Log()
}

func (r *Run) drive(ctx context.Context, addr string, lane Lane) {
	c := client{addr: addr}
	defer c.hangUp()
	every := time.Second * time.Duration(lane.Clients) / time.Duration(lane.PerSecond)
	for pause := rand.N(every); ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		began := time.Now()
		r.record(c.ask(lane.Route, "one"))
		// Without jitter, round robin would give each route the same few replicas.
		pause = every/2 + rand.N(every) - time.Since(began)
	}
}

func (r *Run) record(a Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a.At = r.Elapsed()
	r.log = append(r.log, a)
}
