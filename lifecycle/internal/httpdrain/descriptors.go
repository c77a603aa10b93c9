package httpdrain

import (
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// Descriptors are short when less than one in reservedShare is left. Up to mostToFree
	// are then freed, so that twice as many are.
	reservedShare = 16
	mostToFree    = 1024
	// A client may be about to use a connection again, so one is closed only after this
	// much silence. Once none is left, new clients lose more than an idle one can.
	idleWhenShort     = 2 * time.Second
	idleWhenExhausted = 500 * time.Millisecond
	// freeEvery paces the searches for idle connections.
	freeEvery = 50 * time.Millisecond
	// After exhaustedRetries, Accept leaves the error to net/http, which logs it.
	exhaustedRetries   = 100
	shortageWarnsEvery = time.Minute
)

// descriptors keeps keep-alive connections from taking all the file descriptors of the
// process, without which no probe could be accepted and no dependency dialled.
type descriptors struct {
	conns *connSet
	log   func() *slog.Logger
	// owed is how many more were to be freed than there were idle connections.
	owed atomic.Int64

	// Only Accept uses these.
	searchedAt, warnedAt time.Time
}

// noteAccepted frees some if they are short. A new descriptor has the lowest number
// that is free, so it shows how many the whole process has left at most.
func (d *descriptors) noteAccepted(c *conn) {
	if number, limit := descriptorOf(c), descriptorLimit(); limit > 0 && limit-number <= limit/reservedShare {
		d.free(limit, limit-number-1, idleWhenShort)
	}
}

// noteExhausted frees some after Accept has found none. It waits for its turn to search.
func (d *descriptors) noteExhausted() {
	time.Sleep(freeEvery - time.Since(d.searchedAt))
	d.free(descriptorLimit(), 0, idleWhenExhausted)
}

func (d *descriptors) free(limit, left int, idleFor time.Duration) {
	now := time.Now()
	wanted := min(max(2*(limit/reservedShare)-left, 1), mostToFree)
	if now.Sub(d.searchedAt) >= freeEvery {
		d.searchedAt = now
		wanted -= d.conns.closeLongestIdle(wanted, idleFor)
	}
	d.owed.Store(int64(wanted))
	if now.Sub(d.warnedAt) >= shortageWarnsEvery {
		d.warnedAt = now
		d.log().Warn("file descriptors are running out, so keep-alive connections are closed: raise the limit (ulimit -n)", "limit", limit)
	}
}

// endKeepAlive frees what is owed from the connections that are too busy to be closed
// safely. A client that is told in a response loses no request.
func (d *descriptors) endKeepAlive(w http.ResponseWriter, r *http.Request) {
	if d.owed.Load() > 0 && !r.Close && !MayHijack(r) && d.owed.Add(-1) >= 0 {
		w.Header().Set("Connection", "close")
	}
}

// closeLongestIdle closes up to most connections that have been idle for idleFor, and
// returns how many.
func (s *connSet) closeLongestIdle(most int, idleFor time.Duration) (closed int) {
	type candidate struct {
		conn  *conn
		since time.Time
	}
	var candidates []candidate
	latest := time.Now().Add(-idleFor)
	s.mu.Lock()
	for c := range s.open {
		if since, idle := c.idleSince(); idle && since.Before(latest) {
			candidates = append(candidates, candidate{c, since})
		}
	}
	s.mu.Unlock()
	slices.SortFunc(candidates, func(a, b candidate) int { return a.since.Compare(b.since) })
	for _, c := range candidates {
		if closed < most && s.closeIfIdle(c.conn, latest) {
			closed++
		}
	}
	return closed
}

// closeIfIdle asks the kernel too, where a request may wait that nobody has had a turn to read.
func (s *connSet) closeIfIdle(c *conn, latest time.Time) bool {
	if hasUnread(c) {
		return false
	}
	s.mu.Lock()
	since, idle := c.idleSince()
	s.mu.Unlock()
	return idle && since.Before(latest) && c.Close() == nil
}

// idleSince returns when the connection was last in use, unless it has a request or a
// part of one. The caller holds connSet.mu.
func (c *conn) idleSince() (_ time.Time, idle bool) {
	lastRead := clockStart.Add(time.Duration(c.lastRead.Load()))
	switch {
	case c.state != http.StateNew && c.state != http.StateIdle:
		return time.Time{}, false
	case lastRead.Before(c.stateSince):
		return c.stateSince, c.state == http.StateIdle || c.reads.Load() == 0
	}
	return lastRead, c.multiplexed.Load() // HTTP/2 also reads between requests.
}
