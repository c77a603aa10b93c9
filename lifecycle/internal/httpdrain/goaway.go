package httpdrain

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// quietBeforeGoAway is how long the HTTP/2 connections must have been silent
	// before GOAWAY is sent on them.
	quietBeforeGoAway = 25 * time.Millisecond
	// goAwayHeadStart is how long GOAWAY gets to leave before the held responses do.
	goAwayHeadStart = 10 * time.Millisecond
)

// streams picks the moment for GOAWAY on a server's HTTP/2 connections.
//
// net/http sends a single GOAWAY, and drops the streams that cross it on the wire.
// A client cannot send those again if their bodies were streamed, as a proxy's are.
// So new streams are first held unanswered, until the clients have nothing more to
// send, and are served once GOAWAY has gone out.
type streams struct {
	running atomic.Int64                  // It counts the handlers that are not held.
	held    atomic.Pointer[chan struct{}] // New streams wait until the channel is closed.
}

func (s *streams) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if release := s.held.Load(); release != nil {
		select {
		case <-*release:
		case <-r.Context().Done():
		}
	}
	s.running.Add(1)
	defer s.running.Add(-1)
	next.ServeHTTP(w, r)
}

// holdUntilQuiet holds new streams, and returns when the connections are quiet or
// keepAliveTime has passed. Call release after Shutdown.
func (s *streams) holdUntilQuiet(ctx context.Context, conns *connSet) (release func()) {
	reads, found := conns.multiplexedReads()
	if !found {
		return func() {}
	}
	held := make(chan struct{})
	s.held.Store(&held)
	began := time.Now()
	lastBusy, looks := began, 0
	pollUntil(ctx, func() bool {
		if now, _ := conns.multiplexedReads(); now != reads || s.running.Load() > 0 {
			reads, lastBusy, looks = now, time.Now(), 0
		} else if time.Since(lastBusy) > quietBeforeGoAway {
			looks++
		}
		arriving, _ := conns.closeQuiet()
		return !arriving && (looks >= quietLooks || time.Since(began) > keepAliveTime)
	})
	return func() {
		defer close(held)
		select {
		case <-time.After(goAwayHeadStart):
		case <-ctx.Done():
		}
	}
}
