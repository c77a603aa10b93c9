package watch

import (
	"context"
	"log/slog"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
)

// FlushAtStop is for a client that somebody else closes, perhaps with writes in its buffer.
// flush returns at once if there are none. Call it in Watch.
func (c *Calls) FlushAtStop(flush func(context.Context) error) { c.client.flush.Store(&flush) }

// Flush runs what the driver has given to FlushAtStop, the first time that it is called. The
// client's owner may yet flush or commit by itself, so it takes half of the time until the
// deadline at most, and a failure is only logged.
func (d *Dependency) Flush(ctx context.Context, deadline time.Time) {
	d.mu.Lock()
	s := d.session
	d.mu.Unlock()
	if s == nil {
		return
	}
	flush := s.client.flush.Swap(nil)
	if flush == nil {
		return
	}
	if err := bounded.Until(ctx, deadline.Add(-time.Until(deadline)/2), *flush, nil); err != nil {
		d.log(slog.LevelError, "a Provided client could not be flushed: its writes may be lost, unless its OnStop hook delivers them", err, d.attrs()...)
	}
}
