package httpdrain

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// listener can empty the kernel's accept queue before it closes, because closing
// resets the connections that wait there.
type listener struct {
	*net.TCPListener
	descriptors descriptors
	closing     atomic.Bool // Accept fails as soon as the queue is empty.
	keepOpen    atomic.Bool // Another server takes the socket over, so Close leaves it open.
	released    atomic.Bool // Close has been called, and has left the socket open.
}

func (l *listener) Close() error {
	if !l.keepOpen.Load() {
		return l.TCPListener.Close()
	}
	l.released.Store(true) // Accept is polling by now, and will see this.
	return nil
}

func (l *listener) Accept() (net.Conn, error) {
	for retries := 0; !l.released.Load(); {
		closing := l.closing.Load()
		if closing {
			_ = l.SetDeadline(time.Now().Add(pollEvery)) // If this fails, so does AcceptTCP.
		}
		accepted, err := l.AcceptTCP()
		switch {
		case err == nil:
			c := &conn{TCPConn: accepted}
			l.descriptors.noteAccepted(c)
			return c, nil
		case isOutOfDescriptors(err) && !closing && retries < exhaustedRetries:
			retries++
			l.descriptors.noteExhausted()
			continue
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return nil, err
		case closing:
			return nil, net.ErrClosed
		}
		_ = l.SetDeadline(time.Time{}) // The socket's previous server may have left a deadline.
	}
	return nil, net.ErrClosed
}

// closeWhenEmpty makes Accept fail once no connection is waiting.
func (l *listener) closeWhenEmpty() {
	l.closing.Store(true)
	_ = l.SetDeadline(time.Now().Add(pollEvery)) // This wakes Accept, unless it has ended.
}
