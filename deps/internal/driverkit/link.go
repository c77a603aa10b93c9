package driverkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// farewell is how long a close with nothing to flush waits for the server.
	farewell = 2 * time.Second
	// loginEvery is how many checks pass between two logins, which is a minute by default.
	loginEvery = 12
)

// ErrSlow is the Warning of a check that has had no answer from a server that shows signs of life.
var ErrSlow = watch.Warning(errors.New("it answers more slowly than a check waits: the link is slow or full, or the server is busy"))

// TimeToSend returns for how long so many bytes of messages may still be ahead of a ping.
func TimeToSend(bytes int64) time.Duration {
	const slowestLink = 32 << 10 // It is in bytes a second.
	return time.Duration(float64(bytes) / slowestLink * float64(time.Second))
}

// Link is the one socket of a client whose calls take no context, and whose server answers in order.
// It counts the traffic, to tell a slow server from a dead one and to know what a close may lose.
// Check works without a socket too. It is safe for concurrent use.
type Link struct {
	net.Conn
	// LongestSilence is after how long the library itself gives up a silent socket, if it ever does.
	LongestSilence time.Duration
	// Login opens another connection and closes it again, to find a server that refuses new ones, as
	// after a rotated password. It may be nil.
	Login func(context.Context) error

	reads       atomic.Uint64
	unconfirmed atomic.Int64 // It counts the bytes of messages that no answered ping has followed.

	mu         sync.Mutex // It is held for a whole Check, and guards the rest.
	ping       *Pending
	sent       time.Time
	ahead      int64 // So many unconfirmed bytes were written before the ping.
	readsSeen  uint64
	login      *Pending
	loginErr   error
	sinceLogin int // It counts checks.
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

// Open dials addr and runs the client's handshake. If that fails, or ctx ends first, the socket is
// closed. Each of the two has timeout, and the handshake must clear the socket's deadline. A custom
// dial, unless nil, sets its own limits.
func (l *Link) Open(ctx context.Context, addr string, timeout time.Duration, custom func(network, addr string) (net.Conn, error), handshake func() error) (err error) {
	if custom != nil {
		l.Conn, err = custom("tcp", addr)
	} else if l.Conn, err = (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", addr); err == nil {
		_ = l.SetDeadline(time.Now().Add(timeout)) // If it is closed, the handshake says so.
	}
	if err != nil {
		return err
	}
	keep := context.AfterFunc(ctx, func() { l.Close() })
	err = handshake()
	if !keep() {
		return ctx.Err()
	}
	if err != nil {
		l.Close()
	}
	return err
}

// Check returns the result of roundTrip, or a Warning if that works and the last Login has not. If
// its time is up first, it returns [ErrSlow] where the server shows signs of life, and otherwise a
// timeout. The round trip goes on, and the next Check waits for it.
func (l *Link) Check(ctx context.Context, roundTrip func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	wait, cancel := ForCheck(ctx)
	defer cancel()
	if err := l.awaitPing(wait, roundTrip); err != nil || l.Login == nil {
		return err
	}
	return l.followLogins(ctx)
}

func (l *Link) awaitPing(ctx context.Context, roundTrip func() error) error {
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
				return ErrSlow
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
	return l.readsSeen != before || l.LongestSilence > 0 && waited > l.LongestSilence || waited < TimeToSend(l.ahead)
}

// followLogins reports the last login if that has failed. Now and then it begins another, for which no check waits.
func (l *Link) followLogins(ctx context.Context) error {
	if l.login != nil && l.login.Ended() {
		l.login, l.loginErr = nil, l.login.Err()
	}
	lifetime := Lifetime(ctx)
	if l.sinceLogin++; l.login == nil && lifetime != ctx && (l.sinceLogin >= loginEvery || l.loginErr != nil) {
		l.sinceLogin, l.login = 0, Begin(func() error {
			if err := l.Login(lifetime); lifetime.Err() == nil {
				return err
			}
			return nil
		})
	}
	if l.loginErr == nil {
		return nil
	}
	// The cause is not wrapped, since its marks must not be the check's.
	return watch.Warning(fmt.Errorf("its open connection works, but a new one fails: %s", l.loginErr.Error()))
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
