// Package logqueue keeps a blocked log handler, such as one that writes to a full
// pipe, from blocking the code that logs.
package logqueue

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// patience is how long a caller waits for its line to be written.
	patience = 100 * time.Millisecond
	// flushPatience is how long the end of a stop waits for a log that is behind.
	flushPatience = 500 * time.Millisecond
	// maxQueued is how many lines wait for a blocked handler. Later ones are dropped,
	// and a line says how many once the handler is back.
	maxQueued = 1024
)

// Queue hands lines to their handlers in order, on a goroutine that exists only
// while there are lines to write.
//
// A caller waits until its line is written, so that the last lines before an exit
// are not lost. Once one caller has waited in vain, none waits again until the
// handler has caught up. The zero value is ready, and safe for concurrent use.
type Queue struct {
	mu      sync.Mutex
	lines   []line
	last    chan struct{} // It is closed once the newest line is written.
	writing bool
	behind  bool
	dropped int
}

type line struct {
	ctx     context.Context
	handler slog.Handler
	record  slog.Record
	written chan struct{}
}

// Logger returns a logger that writes to next through the queue.
func (q *Queue) Logger(next *slog.Logger) *slog.Logger { return slog.New(handler{q, next.Handler()}) }

type handler struct {
	queue *Queue
	next  slog.Handler
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.queue, h.next.WithAttrs(attrs)}
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.queue, h.next.WithGroup(name)} }

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	h.queue.Post(ctx, h.next, record.Clone())()
	return nil
}

// Post queues a line, and calls nothing of the handler's, so it may be called under
// a lock. Call await after unlocking.
func (q *Queue) Post(ctx context.Context, to slog.Handler, record slog.Record) (await func()) {
	l := line{ctx: ctx, handler: to, record: record, written: make(chan struct{})}
	if wait := q.add(l); !wait {
		return func() {}
	}
	return func() {
		select {
		case <-l.written:
		case <-time.After(patience):
			q.mu.Lock()
			defer q.mu.Unlock()
			q.behind = q.writing
		}
	}
}

// Flush waits for the queued lines to be written, until deadline or for
// flushPatience, whichever is less.
func (q *Queue) Flush(deadline time.Time) {
	q.mu.Lock()
	last := q.last
	q.mu.Unlock()
	if last != nil {
		select {
		case <-last:
		case <-time.After(min(time.Until(deadline), flushPatience)):
		}
	}
}

func (q *Queue) add(l line) (wait bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.lines) >= maxQueued {
		q.dropped++
		return false
	}
	q.lines, q.last = append(q.lines, l), l.written
	if !q.writing {
		q.writing = true
		go q.write()
	}
	return !q.behind
}

func (q *Queue) write() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.lines) > 0 {
		l := q.lines[0]
		if q.lines = q.lines[1:]; len(q.lines) == 0 && q.dropped > 0 {
			record := slog.NewRecord(time.Now(), slog.LevelWarn, "the log was blocked, and lines were dropped", 0)
			record.AddAttrs(slog.Int("lines", q.dropped))
			q.lines, q.dropped = []line{{context.Background(), l.handler, record, make(chan struct{})}}, 0
		}
		q.mu.Unlock()
		if l.handler.Enabled(l.ctx, l.record.Level) {
			_ = l.handler.Handle(l.ctx, l.record) // slog.Logger ignores this error too.
		}
		close(l.written)
		q.mu.Lock()
	}
	q.lines, q.writing, q.behind = nil, false, false
}
