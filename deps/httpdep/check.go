package httpdep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"reflect"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

const (
	// maxCheckBody is how much of a body proves that it does not stall.
	maxCheckBody = 1 << 20
	// maxQueueing is how long a check waits for a place in the client's pool.
	maxQueueing = 50 * time.Millisecond
)

var errQueued = errors.New("no connection came free")

// checkKey marks a check's context. RoundTripper lets it by, so that a circuit and a check cannot
// sway each other.
type checkKey struct{}

// An endpoint is a check URL.
type endpoint struct{ url *url.URL }

// check goes through the client's own pool, which proves the service's path. If that is full, a
// separate connection decides.
func (e endpoint) check(ctx context.Context, client *http.Client, own *pool) error {
	ctx, cancel := driverkit.ForCheck(context.WithValue(ctx, checkKey{}, true))
	defer cancel()
	transport, hidden := transportOf(client, own)

	var seen progress
	pooled, giveUp := context.WithCancelCause(httptrace.WithClientTrace(ctx, seen.trace()))
	defer giveUp(nil)
	if transport != nil && canQueue(transport) {
		seen.patience = min(driverkit.Remaining(ctx)/4, maxQueueing)
		seen.onQueued = func() { giveUp(errQueued) }
	}
	err := e.get(pooled, *client)

	switch {
	case err != nil && errors.Is(context.Cause(pooled), errQueued):
		err = e.getApart(ctx, *client, transport)
		if hidden && healthyAnswer(err) {
			err = nil // the request lacked what the wrapper adds, such as credentials
		}
	case driverkit.IsTimeout(err) && seen.reused.Load():
		closeIdle(client, own) // if they are mute too, each would cost the service a call
	}
	return e.describe(err)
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
	return e.get(ctx, client)
}

func (e endpoint) get(ctx context.Context, client http.Client) error {
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url.String(), nil)
	if err != nil {
		return err
	}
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
	patience       time.Duration
	onQueued       func() // called if the request is neither dialling nor sent after patience
	queued, reused atomic.Bool
}

func (p *progress) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		GetConn: func(string) {
			if p.onQueued == nil {
				return
			}
			p.queued.Store(true)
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
	}
}
