package httpdep

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

// A recorder reports one client's requests to its dependency. A nil one records nothing.
type recorder struct {
	calls  *deps.Calls
	server endpoint
	// anyHost is set for a client that was built for this dependency, until it has called the
	// endpoint's host: the check may have a host of its own.
	anyHost atomic.Bool

	bodies      openBodies
	replies     atomic.Uint64
	lastFailure atomic.Pointer[failure] // It is kept for a passive check only.
	// retireNext has the next request ask to close its connection, which takes an HTTP/2 one out of
	// use and ends nothing on it. A passive check has no request of its own for that.
	retireNext atomic.Bool
	idle       atomic.Pointer[idleness]
}

// idleness is since when the checks have found no reply beyond so many.
type idleness struct {
	since   time.Time
	replies uint64
}

type failure struct {
	err           error
	at            time.Time
	repliesBefore uint64
}

// attach puts a recorder above the client's transport, in the place of one that an earlier
// application has left there for the same endpoint.
func attach(client *http.Client, r *recorder) {
	next := client.Transport
	if earlier, ok := next.(*roundTripper); ok && earlier.recorder != nil && earlier.recorder.server.same(r.server) {
		next = earlier.next
	}
	client.Transport = &roundTripper{next: next, recorder: r}
}

// attached returns the layer that attach has put on client for server, or nil.
func attached(client *http.Client, server endpoint) *roundTripper {
	for layer, ok := client.Transport.(*roundTripper); ok; layer, ok = layer.next.(*roundTripper) {
		if layer.recorder != nil && layer.recorder.server.same(server) {
			return layer
		}
	}
	return nil
}

// covers reports whether a request for u is a call to the dependency. A client may also serve
// other hosts, which must be neither refused for this one's outage nor taken for its recovery.
func (r *recorder) covers(u *url.URL) bool {
	if u == nil || u.Host == "" {
		// With an empty address, the requests that the service builds from it have no host either.
		return u != nil && r.server.url.Host == ""
	}
	own, anyHost := r.server.serves(u), r.anyHost.Load()
	if own && anyHost {
		r.anyHost.Store(false)
	}
	return own || anyHost
}

// serves disregards the port, since a health route often has its own, except on this machine, where
// each port is another service. An SDK may put a name, such as a bucket's, before its endpoint's host.
func (e endpoint) serves(u *url.URL) bool {
	if u.Host == e.url.Host {
		return true
	}
	host, own := strings.ToLower(u.Hostname()), strings.ToLower(e.url.Hostname())
	if host != own && (!e.passive || !strings.HasSuffix(host, "."+own)) {
		return false
	}
	addr, _ := netip.ParseAddr(own)
	return own != "localhost" && !addr.IsLoopback() || portOf(u) == portOf(e.url)
}

func (r *recorder) takeRetirement() bool {
	return r != nil && r.retireNext.Load() && r.retireNext.Swap(false)
}

// idleFor reports true each time that only checks have used the pool for its idle limit. The check must
// then close its connection, as the pool would have: else the service never follows a change in DNS.
func (r *recorder) idleFor(limit time.Duration) bool {
	if r == nil || limit <= 0 {
		return false
	}
	idle, replies := r.idle.Load(), r.replies.Load()
	unused := idle != nil && idle.replies == replies
	if unused && time.Since(idle.since) < limit {
		return false
	}
	r.idle.Store(&idleness{time.Now(), replies})
	return unused
}

func (r *recorder) replyCount() uint64 {
	if r == nil {
		return 0
	}
	return r.replies.Load()
}

func (r *recorder) noteReply(ctx context.Context, began time.Time, status int) {
	if r == nil {
		return
	}
	var denial error
	if denies(status) {
		denial = watch.Denied(diagnose.Name(serverOf(r.server.url), &StatusError{StatusCode: status}))
	}
	r.replies.Add(1)
	r.calls.Record(ctx, began, denial)
}

// noteFailure is told whether the dependency counts the failure already, as that of a call it admitted.
func (r *recorder) noteFailure(ctx context.Context, began time.Time, err error, counted bool) {
	if r == nil {
		return
	}
	if !counted {
		r.calls.Record(ctx, began, diagnose.Name(serverOf(r.server.url), err))
	}
	// A passive check finds out for itself whether connecting works, and so when it works again.
	if network, ok := errs.As[*net.OpError](err); !r.server.passive || ok && (network.Op == "dial" || network.Op == "proxyconnect") {
		return
	}
	if outcome := admission.Judge(ctx, began, 0, false, nil, err); outcome == admission.Failed || outcome == admission.GivenUp {
		r.lastFailure.Store(&failure{err: err, at: time.Now(), repliesBefore: r.replies.Load()})
	}
}
