package faultproxy

import (
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

const (
	toxicType = "faultproxy"
	// packet is how many bytes one connection sends on a narrow link before another has its turn.
	packet = 4096
	// inFlight is how many reads a connection takes ahead, so that their delays overlap.
	inFlight = 32
)

func init() { toxics.Register(toxicType, new(direction)) }

// direction is the toxic on each direction of each connection. The stock ones cannot tell old
// connections from new or share a link among them, and the timeout toxic closes its connections
// when it is removed.
type direction struct {
	proxy   *Proxy
	replies bool // It is set for the direction that carries the server's bytes.
}

// connection is what held when a connection opened.
type connection struct {
	failovers int
	loggedIn  time.Time
	refused   <-chan struct{}
}

// GetBufferSize implements toxics.BufferedToxic.
func (*direction) GetBufferSize() int { return inFlight }

// NewState implements toxics.StatefulToxic.
func (d *direction) NewState() any {
	p := d.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	return connection{failovers: p.failovers, loggedIn: time.Now().Add(p.link.login), refused: p.refused}
}

// Pipe ignores the stub's Interrupt, since the chain of toxics never changes.
func (d *direction) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	if !d.replies {
		defer d.count()()
	}
	conn := stub.State.(connection)
	for chunk := range stub.Input {
		halfOpen, cut := d.lossesOn(conn)
		link := d.hold(conn, chunk.Timestamp)
		if cut {
			stub.Close()
		}
		for rest := chunk.Data; len(rest) > 0 && !halfOpen && !stub.Closed(); {
			size, wait := d.reserve(link, len(rest))
			if wait > 0 {
				select {
				case <-time.After(wait):
				case <-conn.refused:
				}
				link = d.hold(conn, chunk.Timestamp)
			}
			select {
			case stub.Output <- &stream.StreamChunk{Data: rest[:size], Timestamp: chunk.Timestamp}:
				rest = rest[size:]
			case <-conn.refused: // toxiproxy stops reading Output when a write fails.
				rest = nil
			}
		}
	}
}

// hold waits until bytes that were sent at that time may pass, and returns the link as it is then.
func (d *direction) hold(conn connection, sent time.Time) link {
	for p := d.proxy; ; {
		p.mu.Lock()
		current, changed := p.link, p.changed
		p.mu.Unlock()
		wait := time.Until(sent.Add(current.oneWay))
		if current.login > 0 {
			wait = max(wait, time.Until(conn.loggedIn))
		}
		var due <-chan time.Time
		if !current.frozen {
			if wait <= 0 {
				return current
			}
			due = time.After(wait)
		}
		select {
		case <-due:
		case <-changed:
		case <-conn.refused:
			return link{}
		}
	}
}

// reserve returns how many of the waiting bytes may go next, and after how long.
func (d *direction) reserve(l link, waiting int) (size int, wait time.Duration) {
	limiter := l.requests
	if d.replies {
		limiter = l.replies
	}
	if limiter == nil {
		return waiting, 0
	}
	size = min(waiting, packet)
	return size, limiter.ReserveN(time.Now(), size).Delay()
}

func (d *direction) lossesOn(conn connection) (halfOpen, cut bool) {
	p := d.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if d.replies {
		cut, p.cutReply = p.cutReply, false
	}
	return conn.failovers < p.failovers, cut
}

// count counts a connection as open until closed is called.
func (d *direction) count() (closed func()) {
	p := d.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted++
	p.open++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open--
	}
}
