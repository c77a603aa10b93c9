package pgxdep

import (
	"context"
	"sync"
	"time"
)

// overtakenAfter is how much longer than a later login a dial must have run to be given up.
const overtakenAfter = time.Second

// dials holds a pool's logins in progress. pgx lets each run for two minutes, whatever becomes of
// its caller, so those that went into a black hole fill the pool long after the server is back.
type dials struct {
	mu      sync.Mutex
	running map[*dial]struct{}
}

type dial struct {
	context.Context
	cancel context.CancelFunc
	began  time.Time
	caller context.Context // It is nil if the pool dials for itself.
}

type dialKey struct{}

func (d *dial) Value(key any) any {
	if key == (dialKey{}) {
		return d
	}
	return d.Context.Value(key)
}

// begin returns the context for a login.
func (all *dials) begin(ctx context.Context) context.Context {
	d := &dial{began: time.Now()}
	d.Context, d.cancel = context.WithCancel(ctx)
	if acquiring, ok := ctx.Value(acquisitionKey{}).(*acquisition); ok {
		d.caller = acquiring
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.running == nil {
		all.running = make(map[*dial]struct{})
	}
	all.running[d] = struct{}{}
	return d
}

// end takes a context that derives from begin's.
func (all *dials) end(ctx context.Context) {
	if d, ok := ctx.Value(dialKey{}).(*dial); ok {
		d.cancel()
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.running, d)
	}
}

// endOvertaken is called when a login that began at began has worked. It cancels those that nobody
// waits for any more, and that have run for far longer.
func (all *dials) endOvertaken(began time.Time) {
	limit := 2*time.Since(began) + overtakenAfter
	all.mu.Lock()
	defer all.mu.Unlock()
	for d := range all.running {
		if time.Since(d.began) > limit && (d.caller == nil || d.caller.Err() != nil) {
			d.cancel()
		}
	}
}
