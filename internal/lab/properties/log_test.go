package properties

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing/synctest"
	"time"
)

const (
	// logLag is the most by which a log that blocks may delay anything before the end of
	// the stop. A line is waited for 100ms, and another may be logged meanwhile.
	logLag = 200 * ms
	// logFlush is how long the end of the stop waits for such a log.
	logFlush = time.Second
)

// A pipe is the application's log. It can block once, as a full pipe does.
type pipe struct {
	slog.Handler
	emptied chan struct{} // closed when it takes lines again

	mu      sync.Mutex
	text    strings.Builder
	full    bool
	stalled time.Time // when a line first had to wait
}

func newPipe(full bool) *pipe {
	p := &pipe{emptied: make(chan struct{}), full: full}
	p.Handler = slog.NewTextHandler(p, nil)
	return p
}

func (p *pipe) Handle(ctx context.Context, record slog.Record) error {
	p.mu.Lock()
	blocks := p.full && !isClosed(p.emptied)
	if blocks && p.stalled.IsZero() {
		p.stalled = time.Now()
	}
	p.mu.Unlock()
	if blocks {
		<-p.emptied
	}
	return p.Handler.Handle(ctx, record)
}

func (p *pipe) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(line)
}

func (p *pipe) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.String()
}

// fill makes the pipe block, unless it has been emptied.
func (p *pipe) fill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.full = true
}

// empty ends the blocking for good. Only the schedule's goroutine calls it.
func (p *pipe) empty() {
	if !isClosed(p.emptied) {
		close(p.emptied)
	}
}

func (p *pipe) stalledAt() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stalled
}

func (p *pipe) blocked() bool { return !p.stalledAt().IsZero() && !isClosed(p.emptied) }

// lag is by how much the log may have delayed what happened at a moment.
func (p *pipe) lag(at time.Time) time.Duration {
	if stalled := p.stalledAt(); stalled.IsZero() || at.Before(stalled) || at.Sub(stalled) > logLag {
		return 0
	}
	return logLag
}

// follows reports whether one event came at once after another, but for the log.
func (w *world) follows(event, cause time.Time) bool {
	return !event.Before(cause) && event.Sub(cause) <= w.log.lag(event)
}

// settle lets everything come to rest, including what waits for a log that has just blocked.
func (w *world) settle() {
	synctest.Wait()
	if w.log.lag(time.Now()) > 0 {
		time.Sleep(time.Until(w.log.stalledAt().Add(logLag)))
		synctest.Wait()
	}
}
