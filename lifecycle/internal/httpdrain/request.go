package httpdrain

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// request is what the drain needs to cut off one running handler.
type request struct {
	cancel context.CancelCauseFunc
	onPort bool   // It came through a Port, and not through a server of the user's.
	place  *place // It is nil if there is no limit.
	// endless is set for such a stream until it has been taken to be cut off. Requests.mu guards it.
	endless bool

	mu     sync.Mutex
	writer http.ResponseWriter // It is nil once the handler has returned.
	conn   net.Conn            // It is nil where the connection is unknown, or must outlive the request.
	wasCut bool
}

func (r *request) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writer = nil
	r.cancel(nil)
}

func (r *request) ended() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writer == nil
}

func (r *request) connection() net.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.conn
}

func (r *request) hijacked(c net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conn = c
	if r.wasCut {
		closeAtOnce(c)
	}
}

// cutOff stops writes before it cancels the context, so that what a cancelled
// handler leaves behind cannot pass for an answer. It holds mu, since a writer
// must not be used once its handler has returned.
func (r *request) cutOff(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writer == nil {
		return
	}
	r.wasCut = true
	past := time.Unix(1, 0)
	if r.conn != nil {
		_ = transportOf(r.conn).SetWriteDeadline(past)
		r.cancel(cause)
		return
	}
	// Expired deadlines reset an HTTP/2 stream, and are all that another server lets us do
	// to a connection. Where its writer has none, the cancelled context must do.
	control := http.NewResponseController(r.writer)
	_ = control.SetWriteDeadline(past)
	r.cancel(cause)
	_ = control.SetReadDeadline(past)
}

// closeConn follows cutOff. The two are separate because closing an HTTP/2
// connection cancels all its requests, which must have been given the cause first.
func (r *request) closeConn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn != nil && r.wasCut {
		closeAtOnce(r.conn)
	}
}
