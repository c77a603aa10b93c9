package driverkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// slowestLink is the bytes a second at which messages may still be ahead of a ping.
	slowestLink = 32 << 10
	// farewell is how long a close with nothing to flush waits for the server.
	farewell = 2 * time.Second
)

var errSlow = watch.Warning(errors.New("it answers more slowly than a check waits: the link is slow or full, or the server is busy"))

// Link is the one socket of a client whose calls take no context, and whose server answers in order.
// It counts the traffic, to tell a slow server from a dead one and to know what a close may lose.
// Ping works without a socket too. Ping must not overlap with itself; the rest is safe for concurrent use.
type Link struct {
	net.Conn
	// LongestSilence is after how long the library itself gives up a silent socket, if it ever does.
	LongestSilence time.Duration

	reads       atomic.Uint64
	unconfirmed atomic.Int64 // It counts the bytes of messages that no answered ping has followed.

	ping      *Pending
	sent      time.Time
	ahead     int64 // So many unconfirmed bytes were written before the ping.
	readsSeen uint64
}

func (l *Link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if n > 0 {
		l.reads.Add(1)
	}
	return n, err
}

// Published notes that so many bytes of the service's messages are being written.
func (l *Link) Published(bytes int) { l.unconfirmed.Add(int64(bytes)) }

// Open runs the client's handshake. If that fails, or ctx ends first, the socket is closed.
func (l *Link) Open(ctx context.Context, handshake func() error) error {
	keep := context.AfterFunc(ctx, func() { l.Close() })
	err := handshake()
	if !keep() {
		return ctx.Err()
	}
	if err != nil {
		l.Close()
	}
	return err
}

// Ping returns the result of roundTrip. If ctx ends first, it returns a Warning where the server shows
// signs of life, and otherwise the context's error. The round trip goes on, and the next Ping waits for it.
func (l *Link) Ping(ctx context.Context, roundTrip func() error) error {
	for answeredLate := false; ; answeredLate = true {
		isNew := l.ping == nil
		if isNew {
			l.sent, l.ahead, l.readsSeen = time.Now(), l.unconfirmed.Load(), l.reads.Load()
			l.ping = Begin(func() error {
				err := roundTrip()
				if err == nil {
					l.unconfirmed.Add(-l.ahead)
				}
				return err
			})
		}
		if !l.ping.Wait(ctx) {
			if l.seemsAlive() || answeredLate {
				return errSlow
			}
			return ctx.Err()
		}
		err := l.ping.Err()
		if l.ping = nil; isNew || err != nil {
			return err
		}
	}
}

func (l *Link) seemsAlive() bool {
	waited, before := time.Since(l.sent), l.readsSeen
	l.readsSeen = l.reads.Load()
	return l.readsSeen != before || l.LongestSilence > 0 && waited > l.LongestSilence || waited.Seconds() < float64(l.ahead)/slowestLink
}

// Finish runs the client's own close, which must wait for the server's answer, and closes the socket
// under it when the time is up. It fails only if messages may have been lost.
func (l *Link) Finish(ctx context.Context, closeClient func() error) error {
	defer l.Close()
	ctx, cancel := ForClose(ctx)
	defer cancel()
	unconfirmed := l.unconfirmed.Load()
	if unconfirmed == 0 {
		defer time.AfterFunc(farewell, cancel).Stop()
	}
	defer context.AfterFunc(ctx, func() { l.Close() })()
	if err := closeClient(); err != nil && unconfirmed > 0 {
		return fmt.Errorf("closed with %d bytes published since the last good check, so messages may be lost: %w", unconfirmed, cmp.Or(ctx.Err(), err))
	}
	return nil
}
