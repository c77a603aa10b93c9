package httpdrain

import (
	"context"
	"log"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// acceptQueueTime bounds the emptying of an accept queue that keeps filling.
	acceptQueueTime = 50 * time.Millisecond
	// keepAliveTime bounds the wait for running responses before Shutdown, since a
	// stream may be waiting for a RegisterOnShutdown function.
	keepAliveTime = 500 * time.Millisecond
)

// server is an http.Server whose connections the drain can see.
type server struct {
	http     *http.Server
	listener *listener
	conns    connSet
	streams  streams
	errorLog errorLog
	secure   bool
	stopped  chan struct{} // It is closed when the server accepts no more.
}

func newServer(configured *http.Server, socket *net.TCPListener, logger func() *slog.Logger) *server {
	s := &server{http: configured, listener: &listener{TCPListener: socket}, secure: configured.TLSConfig != nil, stopped: make(chan struct{})}
	s.errorLog.next, configured.ErrorLog = configured.ErrorLog, log.New(&s.errorLog, "", 0)
	s.listener.descriptors.conns, s.listener.descriptors.log = &s.conns, logger
	s.watchConns()
	return s
}

// serve blocks until the server accepts no more. It calls died if that is not
// the drain's doing.
func (s *server) serve(died func(error)) {
	defer close(s.stopped)
	defer s.listener.Close() // ServeTLS leaves it open if it refuses its configuration.
	var err error
	if s.secure {
		err = s.http.ServeTLS(s.listener, "", "")
	} else {
		err = s.http.Serve(s.listener)
	}
	if !s.listener.closing.Load() {
		died(err)
	}
}

// watchConns follows the connections, and keeps the user's own callbacks.
func (s *server) watchConns() {
	s.conns.open = make(map[*conn]struct{})
	handler, connState, connContext := s.http.Handler, s.http.ConnState, s.http.ConnContext
	s.http.ConnState = func(c net.Conn, state http.ConnState) {
		if connState != nil {
			connState(c, state)
		}
		if own, ok := transportOf(c).(*conn); ok {
			if state == http.StateNew {
				own.outer = c
			}
			s.conns.setState(own, state)
			if s.secure && state == http.StateNew {
				s.errorLog.byAddr.Store(c.RemoteAddr().String(), own)
			} else if s.secure && (state == http.StateClosed || state == http.StateHijacked) {
				s.errorLog.byAddr.CompareAndDelete(c.RemoteAddr().String(), own)
			}
		}
	}
	s.http.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		if connContext != nil {
			ctx = connContext(ctx, c)
		}
		return context.WithValue(ctx, connKey{}, transportOf(c))
	}
	s.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			s.listener.descriptors.endKeepAlive(w, r)
			handler.ServeHTTP(w, r)
			return
		}
		if c, ok := r.Context().Value(connKey{}).(*conn); ok {
			c.multiplexed.Store(true)
		}
		s.streams.serve(w, r, handler)
	})
}

// stopAccepting returns once the server takes no more connections.
func (s *server) stopAccepting(ctx context.Context) {
	s.listener.closeWhenEmpty()
	select {
	case <-s.stopped:
	case <-ctx.Done():
	case <-time.After(acceptQueueTime):
	}
	_ = s.listener.Close() // As a rule it is closed already.
}

// shutDown follows stopAccepting. It returns once the connections are closed, or
// ctx ends. Hijacked connections are not its concern.
func (s *server) shutDown(ctx context.Context) {
	pollUntil(ctx, func() bool { return isClosed(s.stopped) })

	// Shutdown drops any request whose header it has not read yet, so those go
	// first. So do running responses, which may have invited another request.
	began := time.Now()
	pollUntil(ctx, func() bool {
		arriving, answering := s.conns.closeQuiet()
		return !arriving && (!answering || time.Since(began) > keepAliveTime)
	})

	releaseStreams := s.streams.holdUntilQuiet(ctx, &s.conns)

	// With an ended context, Shutdown turns keep-alives off, sends GOAWAY and runs
	// the RegisterOnShutdown functions, and leaves the waiting to us.
	ended, cancel := context.WithCancel(ctx)
	cancel()
	_ = s.http.Shutdown(ended)
	releaseStreams()
	pollUntil(ctx, func() bool {
		s.conns.closeQuiet()
		return s.conns.empty()
	})
}
