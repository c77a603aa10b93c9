package httpdep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// maxCheckBody is how much of a body proves that it does not stall.
	maxCheckBody = 1 << 20
	// maxQueueing is how long a check waits for a place in the client's pool.
	maxQueueing = 50 * time.Millisecond
)

var (
	errQueued   = errors.New("every connection is in use, so the server cannot be checked: close response bodies, or raise MaxConnsPerHost")
	errNotAsked = errors.New("no second opinion was asked for")
)

// checkKey marks a check's context. RoundTripper lets it by, so that a circuit and a check cannot
// sway each other.
type checkKey struct{}

// An endpoint is a check URL or, if passive, the base URL of a server that has none.
type endpoint struct {
	url     *url.URL
	passive bool
}

func (e endpoint) same(other endpoint) bool {
	return e.passive == other.passive && e.url.String() == other.url.String()
}

// check goes through the client's own pool, which proves the service's path. If that is full, a
// separate connection decides. If it is silent, a separate connection tells whether it is to blame.
func (e endpoint) check(whole context.Context, client *http.Client, own *pool, calls *recorder) error {
	whole = context.WithValue(whole, checkKey{}, true)
	ctx, cancel := driverkit.ForCheck(whole)
	defer cancel()
	transport, hidden := transportOf(client, own)

	var seen progress
	pooled, giveUp := context.WithCancelCause(httptrace.WithClientTrace(ctx, seen.trace()))
	defer giveUp(nil)
	if transport != nil && canQueue(transport) {
		seen.patience = min(driverkit.Remaining(ctx)/4, maxQueueing)
		seen.onQueued = func() { giveUp(errQueued) }
	}
	repliesBefore := calls.replyCount()
	secondOpinion := driverkit.Hedge(ctx, errNotAsked, func(ctx context.Context) error {
		if transport == nil || !seen.reused.Load() {
			return errNotAsked
		}
		return e.getApart(ctx, *client, transport)
	})
	err := e.get(pooled, *client, transport != nil && calls.idleFor(transport.IdleConnTimeout))
	second := secondOpinion()

	switch {
	case err == nil:
	case errors.Is(context.Cause(pooled), errQueued):
		err = e.getApart(ctx, *client, transport)
		if hidden && healthyAnswer(err) {
			err = nil // The request lacked what the wrapper adds, such as credentials.
		}
	case driverkit.IsTimeout(err) && transport == nil && seen.queued.Load():
		return watch.Inconclusive(diagnose.Name(serverOf(e.url), errQueued))
	case driverkit.IsTimeout(err):
		// Any status shows that a new connection works.
		if (second == nil || statusOf(second) != 0) && !seen.answered.Load() && calls.replyCount() == repliesBefore {
			e.retireConnections(whole, client, own)
		}
	case sick(statusOf(err)) && transport != nil && e.getApart(ctx, *client, transport) == nil:
		return deps.Warn(fmt.Errorf("%w, but another backend is serving", e.describe(err)))
	}
	return e.describe(err)
}

// retireConnections has new requests leave the pool's connections, and ends none that is running.
// net/http takes an HTTP/2 connection out of use once a request on it has asked to close it.
func (e endpoint) retireConnections(ctx context.Context, client *http.Client, own *pool) {
	defer closeIdle(client, own)
	ctx, cancel := driverkit.Share(ctx, 0.5)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: cancel})
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url.String(), nil)
	if err != nil {
		return
	}
	req.Close = true
	if resp, err := client.Do(req); err == nil {
		resp.Body.Close()
	}
}

func canQueue(t *http.Transport) bool {
	if t.HTTP2 != nil {
		// The field is read by name because Go 1.25, which this module supports, lacks it.
		if strict := reflect.ValueOf(*t.HTTP2).FieldByName("StrictMaxConcurrentRequests"); strict.IsValid() && strict.Bool() {
			return true
		}
	}
	return t.MaxConnsPerHost > 0
}

func (e endpoint) getApart(ctx context.Context, client http.Client, like *http.Transport) error {
	apart := apartFrom(like)
	defer apart.CloseIdleConnections()
	client.Transport = apart
	return e.get(ctx, client, false)
}

func (e endpoint) get(ctx context.Context, client http.Client, thenClose bool) error {
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url.String(), nil)
	if err != nil {
		return err
	}
	req.Close = thenClose
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return &StatusError{StatusCode: resp.StatusCode}
	}
	if _, err := io.Copy(io.Discard, io.LimitReader(resp.Body, maxCheckBody)); err != nil {
		return fmt.Errorf("the body did not arrive in full: %w", err)
	}
	return nil
}

// progress follows a request through a transport.
type progress struct {
	patience time.Duration
	onQueued func() // It is called if the request is neither dialling nor sent after patience.

	queued, reused, answered atomic.Bool
}

func (p *progress) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		GetConn: func(string) {
			p.queued.Store(true)
			if p.onQueued == nil {
				return
			}
			time.AfterFunc(p.patience, func() {
				if p.queued.Load() {
					p.onQueued()
				}
			})
		},
		DNSStart:     func(httptrace.DNSStartInfo) { p.queued.Store(false) },
		ConnectStart: func(_, _ string) { p.queued.Store(false) },
		WroteHeaders: func() { p.queued.Store(false) },
		GotConn:      func(info httptrace.GotConnInfo) { p.reused.Store(info.Reused) },

		GotFirstResponseByte: func() { p.answered.Store(true) },
	}
}
