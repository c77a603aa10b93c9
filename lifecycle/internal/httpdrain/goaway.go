package httpdrain

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// idleBeforeNotice is how long no handler must have run before the notice is sent.
	idleBeforeNotice = 25 * time.Millisecond
	// quietBeforeGoAway is how long the HTTP/2 connections must have been silent
	// after the notice before GOAWAY is sent on them.
	quietBeforeGoAway = 100 * time.Millisecond
	// goAwayHeadStart is how long GOAWAY gets to leave before the held responses do.
	goAwayHeadStart = 10 * time.Millisecond
)

// notice is a GOAWAY frame with the highest stream identifier and NO_ERROR. It tells a
// client to open no more streams, and drops none (RFC 9113, section 6.8).
var notice = []byte{0, 0, 8, 0x7, 0, 0, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff, 0, 0, 0, 0}

// streams prepares a server's HTTP/2 connections for GOAWAY.
//
// net/http sends a single GOAWAY, and drops the streams that cross it on the wire.
// A client cannot send those again if their bodies were streamed, as a proxy's are.
// So new streams are held unanswered, the clients are given notice, and the held
// streams are served once the clients are silent and GOAWAY has gone out.
type streams struct {
	running atomic.Int64                  // It counts the handlers that are not held.
	held    atomic.Pointer[chan struct{}] // New streams wait until the channel is closed.
}

func (s *streams) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	// It counts before it looks, so that no handler begins unseen once streams are held.
	s.running.Add(1)
	defer s.running.Add(-1)
	if release := s.held.Load(); release != nil {
		s.running.Add(-1)
		select {
		case <-*release:
		case <-r.Context().Done():
		}
		s.running.Add(1)
	}
	next.ServeHTTP(w, r)
}

// holdUntilQuiet holds new streams, and returns when the clients have stopped opening
// them, or that has been waited for long enough. Call release after Shutdown.
func (s *streams) holdUntilQuiet(ctx context.Context, conns *connSet) (release func()) {
	if _, found := conns.multiplexedReads(); !found {
		return func() {}
	}
	held := make(chan struct{})
	s.held.Store(&held)

	var reads int64
	hears := func() bool {
		before := reads
		reads, _ = conns.multiplexedReads()
		return reads != before
	}
	answers := func() bool { return s.running.Load() > 0 }

	// Silence is best even for the notice: Go's client fails a request that it is just
	// about to send when any GOAWAY arrives. But the notice is written past net/http, and
	// must not land inside one of its frames. While no handler runs, those are small, and
	// each is written at once.
	if awaitLull(ctx, conns, idleBeforeNotice, keepAliveTime, func() bool { return hears() || answers() }) ||
		awaitLull(ctx, conns, idleBeforeNotice, quietBeforeGoAway, answers) {
		conns.writeToMultiplexed(notice)
		awaitLull(ctx, conns, quietBeforeGoAway, keepAliveTime, hears)
	}
	return func() {
		defer close(held)
		select {
		case <-time.After(goAwayHeadStart):
		case <-ctx.Done():
		}
	}
}

// awaitLull reports whether busy was false for that length of time, and gives up if it is
// true after the limit. It ends early if no HTTP/2 connection is left, and never while an
// HTTP/1 request may be arriving, which Shutdown would drop.
func awaitLull(ctx context.Context, conns *connSet, length, limit time.Duration, busy func() bool) (lulled bool) {
	began := time.Now()
	lastBusy, looks := began, 0
	pollUntil(ctx, func() bool {
		if busy() {
			lastBusy, looks = time.Now(), 0
		} else if time.Since(lastBusy) > length {
			looks++
		}
		arriving, _ := conns.closeQuiet()
		_, found := conns.multiplexedReads()
		return !arriving && (!found || looks >= quietLooks || lastBusy.Sub(began) > limit)
	})
	return looks >= quietLooks && ctx.Err() == nil
}
