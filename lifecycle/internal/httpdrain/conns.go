package httpdrain

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A connection without a request must be silent for this long before the drain
// concludes that none is on the way.
const (
	quietAfterResponse = 100 * time.Millisecond
	quietAfterAccept   = 500 * time.Millisecond
	quietAfterBytes    = time.Second // The bytes may be half a header, or a TLS handshake.
)

// quietLooks is how many polls must find that this time has passed. After a pause of
// the whole process, a request may be there that nobody has had a turn to read.
const quietLooks = 5

type connKey struct{}

// clockStart lets an atomic hold a time of the monotonic clock.
var clockStart = time.Now()

// conn notices the first bytes of a request. To net/http, a connection is
// idle until the whole header is there.
type conn struct {
	*net.TCPConn
	outer       net.Conn // It is what the server uses: this one, or TLS on top of it.
	reads       atomic.Int64
	lastRead    atomic.Int64 // It is the time since clockStart.
	multiplexed atomic.Bool  // It has carried an HTTP/2 request.

	// The fields below are guarded by connSet.mu.
	state      http.ConnState
	stateSince time.Time
	readsSeen  int64
	quietUntil time.Time
	foundQuiet int
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if n > 0 {
		c.lastRead.Store(int64(time.Since(clockStart)))
		c.reads.Add(1)
	}
	return n, err
}

// connSet holds the connections that our server has not closed or handed over.
type connSet struct {
	mu   sync.Mutex
	open map[*conn]struct{}
}

func (s *connSet) setState(c *conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.state, c.stateSince, c.foundQuiet = state, time.Now(), 0
	switch state {
	case http.StateNew:
		s.open[c] = struct{}{}
		c.quietUntil = c.stateSince.Add(quietAfterAccept)
	case http.StateIdle:
		c.readsSeen = c.reads.Load()
		c.quietUntil = c.stateSince.Add(quietAfterResponse)
	case http.StateHijacked, http.StateClosed:
		delete(s.open, c)
	}
}

// closeQuiet closes the HTTP/1 connections that have gone silent between
// requests; HTTP/2 has GOAWAY for this. Of the others, it reports whether a
// request may be arriving on one, and whether one is being answered.
func (s *connSet) closeQuiet() (arriving, answering bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for c := range s.open {
		if c.multiplexed.Load() {
			continue
		}
		if c.state == http.StateActive {
			answering = true
			continue
		}
		if reads := c.reads.Load(); reads != c.readsSeen {
			c.readsSeen, c.quietUntil, c.foundQuiet = reads, now.Add(quietAfterBytes), 0
		}
		if now.After(c.quietUntil) {
			c.foundQuiet++
		}
		if c.foundQuiet < quietLooks {
			arriving = true
		} else {
			closeAtOnce(c)
		}
	}
	return arriving, answering
}

// multiplexedReads counts the reads on the HTTP/2 connections, and reports whether
// there are any such connections.
func (s *connSet) multiplexedReads() (reads int64, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		if c.multiplexed.Load() {
			reads, found = reads+c.reads.Load(), true
		}
	}
	return reads, found
}

// writeToMultiplexed sends frame on each HTTP/2 connection. A write that blocks ends
// when its connection closes, at the cutoff if no sooner.
func (s *connSet) writeToMultiplexed(frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		if c.multiplexed.Load() {
			go func() { _, _ = c.outer.Write(frame) }() // A connection that fails needs no notice.
		}
	}
}

func (s *connSet) empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open) == 0
}

func (s *connSet) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		closeAtOnce(c)
	}
}

// closeAtOnce skips TLS's closing alert, which can block for seconds.
func closeAtOnce(c net.Conn) { _ = transportOf(c).Close() }

func transportOf(c net.Conn) net.Conn {
	if secure, ok := c.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return c
}
