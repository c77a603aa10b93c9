package grpcdep

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

// A lateProbe tells a slow server from a dead one, by waiting for an answer for longer than a check
// may. The zero value is ready.
type lateProbe struct {
	running atomic.Bool
	until   atomic.Pointer[time.Time] // The last answer counts until then.
}

// start calls ask in the background, unless the last call is still running. ctx is a check's, which
// had the given time.
func (p *lateProbe) start(ctx context.Context, checkTime time.Duration, ask func(context.Context) error) {
	if p.running.Swap(true) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithValue(watch.Lifetime(ctx), checkKey{}, true), 4*checkTime)
	go func() {
		defer p.running.Store(false)
		defer cancel()
		if ask(ctx) == nil {
			until := time.Now().Add(5 * checkTime)
			p.until.Store(&until)
		}
	}()
}

func (p *lateProbe) answered() bool {
	until := p.until.Load()
	return until != nil && time.Now().Before(*until)
}

func (p *lateProbe) forget() { p.until.Store(nil) }
