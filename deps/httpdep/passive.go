package httpdep

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

// failureLasts is how long a failed call decides the status if no other call follows. Without an end,
// a replica that gets no traffic because of its status would never recover.
const failureLasts = 30 * time.Second

// A passiveCheck judges a server by the service's calls since the last check.
type passiveCheck struct {
	mu       sync.Mutex
	replies  uint64   // The last check has seen this many.
	reported *failure // It has failed a check already.
}

func (p *passiveCheck) check(ctx context.Context, e endpoint, transport *http.Transport, calls *recorder) error {
	if p.answeredSinceLastCheck(calls) {
		return nil
	}
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	err := e.connect(ctx, transport)
	if calls == nil {
		return e.describe(err)
	}
	if err != nil {
		calls.lastFailure.Store(nil) // This explains it, so the outage is over once connecting works.
		return e.describe(err)
	}
	last := calls.lastFailure.Load()
	if last == nil || last.repliesBefore != calls.replyCount() || time.Since(last.at) > failureLasts {
		return nil
	}
	err = diagnose.Name(serverOf(e.url), fmt.Errorf("the last call failed: %w", last.err), secretsOf(e.url)...)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reported == last {
		return watch.Inconclusive(err) // One failure must not add up to an outage.
	}
	p.reported = last
	if statusOf(last.err) == 0 { // The call got no answer, though a new connection opens.
		transport.CloseIdleConnections()
		calls.retireNext.Store(true)
	}
	return err
}

func (p *passiveCheck) answeredSinceLastCheck(calls *recorder) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.replies
	p.replies = calls.replyCount()
	return p.replies != before
}

// connect opens a connection as the transport would, with its proxy and TLS, and sends no request.
func (e endpoint) connect(ctx context.Context, like *http.Transport) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var connected atomic.Bool
	req, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			connected.Store(true)
			cancel()
			info.Conn.Close() // The transport writes the request only after this returns.
		},
	}), http.MethodHead, e.url.String(), nil)
	if err != nil {
		return err
	}
	apart := apartFrom(like)
	defer apart.CloseIdleConnections()
	resp, err := apart.RoundTrip(req)
	if err == nil {
		resp.Body.Close()
	}
	if connected.Load() {
		return nil
	}
	return err
}
