package httpdrain

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
)

// quietAfterDelay is how long no request must have come after the drain delay
// before the OnStop hooks may begin with the socket open.
const quietAfterDelay = 100 * time.Millisecond

// Owner is what a Port needs from the service that it belongs to.
type Owner struct {
	IsProbe func(*http.Request) bool
	Died    func(error) // It is called if the server ends before the drain.
	Log     func() *slog.Logger
}

// Port is a listening socket with two servers, which have it in turn.
//
// The first server must shut down at the end of the drain delay, to send GOAWAY
// and run the RegisterOnShutdown functions, and cannot serve afterwards. So a copy
// of it, the late server, answers the probes for the rest of the stop. A request
// for a route shows the late server that traffic is still being sent here, and it
// closes the socket: any balancer retries a refused connection, but few retry a 503.
//
// Only Addr is safe for concurrent use.
type Port struct {
	owner       Owner
	first, late *server

	sawTraffic chan struct{}      // It is closed by the first late request for a route.
	closing    chan struct{}      // It is closed at the end of the stop.
	lateDone   chan struct{}      // It is closed once the late server has shut down.
	abandon    context.CancelFunc // It is nil until the late server takes over.
}

// Serve serves on socket in the background, until [Finish] and [Port.Close].
func Serve(socket *net.TCPListener, configured *http.Server, owner Owner) *Port {
	p := &Port{owner: owner, sawTraffic: make(chan struct{}), closing: make(chan struct{}), lateDone: make(chan struct{})}
	late, routes := copyOfServer(configured), configured.Handler
	noteTraffic := sync.OnceFunc(func() { close(p.sawTraffic) })
	late.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !owner.IsProbe(r) {
			noteTraffic()
		}
		routes.ServeHTTP(w, r)
	})
	p.first, p.late = newServer(configured, socket, owner.Log), newServer(late, socket, owner.Log)
	go p.first.serve(owner.Died)
	return p
}

// Addr returns the socket's address.
func (p *Port) Addr() net.Addr { return p.first.listener.Addr() }

// copyOfServer takes each exported field, so also those that a later Go adds. It
// clones the two that serving changes.
func copyOfServer(first *http.Server) *http.Server {
	second := new(http.Server)
	from, to := reflect.ValueOf(first).Elem(), reflect.ValueOf(second).Elem()
	for i := range to.NumField() {
		if field := to.Field(i); field.CanSet() {
			field.Set(from.Field(i))
		}
	}
	second.TLSConfig, second.TLSNextProto = first.TLSConfig.Clone(), maps.Clone(first.TLSNextProto)
	return second
}

// AnswerLateProbes has the late server take the socket over when [Finish] shuts
// the first one down. Without it, the socket closes then. It is idempotent.
func (p *Port) AnswerLateProbes() {
	if p.abandon != nil {
		return
	}
	ctx, abandon := context.WithCancel(context.Background())
	p.abandon = abandon
	p.first.listener.keepOpen.Store(true)
	go func() {
		defer close(p.lateDone)
		select {
		case <-p.first.stopped:
		case <-ctx.Done():
		}
		go p.late.serve(func(err error) {
			p.owner.Log().Warn("probes are not answered for the rest of the stop", "error", redact.Error(err))
		})
		p.owner.Log().Debug("the drain delay is over, and new connections are for probes alone")
		select {
		case <-p.sawTraffic:
			p.owner.Log().Info("a request came after DrainDelay, so the listener closes: if the balancer sent it, raise DrainDelay")
		case <-p.closing:
		}
		p.late.stopAccepting(ctx)
		p.late.shutDown(ctx)
		p.late.conns.closeAll()
	}()
}

// finish shuts the first server down, and returns once no request is running or
// to be expected.
func (p *Port) finish(ctx context.Context, requests *Requests) {
	p.first.stopAccepting(ctx)
	quietUntil := time.Now()
	if requests.portWasUsed() {
		quietUntil = quietUntil.Add(quietAfterDelay)
	}
	p.first.shutDown(ctx)
	pollUntil(ctx, func() bool { return p.expectsNoMore(quietUntil) && requests.sealIfIdle() })
}

func (p *Port) expectsNoMore(quietUntil time.Time) bool {
	switch {
	case p.abandon == nil:
		return true
	case isClosed(p.sawTraffic):
		return isClosed(p.lateDone)
	}
	return time.Now().After(quietUntil)
}

// Close follows [Finish], as the last step of the stop. A probe that is under way
// gets a moment, if there is one left before deadline. It is idempotent.
func (p *Port) Close(deadline time.Time) {
	if p.abandon == nil || isClosed(p.closing) {
		return
	}
	close(p.closing)
	select {
	case <-p.lateDone:
	case <-time.After(min(time.Until(deadline), CutoffGrace)):
	}
	p.abandon()
	<-p.lateDone // Every wait of the late server ends with its context.
}
